// The arguments of kernels. One launch does a batch of independent jobs, each cut into tiles, which
// the thread blocks take in turn.
#pragma once

#include <cstdint>

#include "base/layout.h"
#include "base/reduction.h"

#ifdef __CUDACC__
#define RONDO_KERNEL_CODE __host__ __device__ __forceinline__
#define RONDO_UNROLL _Pragma("unroll")
#define RONDO_KEEP_ROLLED _Pragma("unroll 1")
#else
#define RONDO_KERNEL_CODE inline
#define RONDO_UNROLL
#define RONDO_KEEP_ROLLED
#endif

namespace rondo::kernels {

constexpr unsigned kThreads = 256;
constexpr unsigned kBlocksPerMultiprocessor = 4;
constexpr unsigned kPackBytes = 16;

// A copy has one source, so it needs more packs per thread to keep as many loads in flight.
RONDO_KERNEL_CODE constexpr unsigned packs_per_thread(Operator op) {
  return op == Operator::kCopy ? 4 : 2;
}
RONDO_KERNEL_CODE constexpr unsigned combine_tile_bytes(Operator op) {
  return kThreads * kPackBytes * packs_per_thread(op);
}
constexpr unsigned kWordsPerThread = 4;

// The last block to finish writes the ticket to host memory, which the host polls.
struct Completion {
  uint64_t finished_blocks;  // address of a device counter that is 0 between launches
  uint64_t flag;
  uint64_t ticket;  // 0: tell nobody
};

// Reduces contiguous sources, in order, into contiguous destinations. Each destination gets the
// whole result or, with `prefix`, the i-th gets that of the first i + 1 sources.
struct CombineJob {
  uint64_t bytes;
  uint32_t end_tile;
  uint8_t first_address;  // the sources, then the destinations
  uint8_t sources;
  uint8_t destinations;
  bool prefix : 1;
  bool aligned : 1;  // every address is a multiple of kPackBytes
};

struct CombineBatch {
  static constexpr unsigned kMaxJobs = 64;
  static constexpr unsigned kMaxAddresses = 192;

  Completion completion;
  uint32_t tiles;
  uint32_t job_count;
  CombineJob jobs[kMaxJobs];
  uint64_t addresses[kMaxAddresses];
};

// A position in a block's packed stream.
struct Cursor {
  uint64_t origin;
  uint64_t offset;
  Layout layout;
};

// Copies from one layout straight into another.
struct ReshapeJob {
  Cursor source;
  Cursor destination;
  uint64_t bytes;
  uint32_t end_tile;
  uint32_t word_bytes;  // no word of this size straddles two runs, and all are aligned
};

struct ReshapeBatch {
  static constexpr unsigned kMaxJobs = 19;

  Completion completion;
  uint32_t tiles;
  uint32_t job_count;
  ReshapeJob jobs[kMaxJobs];
};

static_assert(sizeof(CombineBatch) <= 4096 && sizeof(ReshapeBatch) <= 4096,
              "every GPU takes 4 KiB of kernel arguments");

// Calls body(job, tile within the job) for each tile of one thread block.
template <class Batch, class Body>
RONDO_KERNEL_CODE void for_each_tile(const Batch& batch, unsigned block, unsigned blocks,
                                     const Body& body) {
  unsigned job = 0;
  unsigned first_tile = 0;
  for (unsigned tile = block; tile < batch.tiles; tile += blocks) {
    while (tile >= batch.jobs[job].end_tile) first_tile = batch.jobs[job++].end_tile;
    body(batch.jobs[job], tile - first_tile);
  }
}

}  // namespace rondo::kernels

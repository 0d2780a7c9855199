// The arguments of kernels. One launch does a batch of independent jobs, each cut into tiles,
// which are dealt to the thread blocks. Only the used front of a batch is passed: 2 KiB more cost a
// microsecond.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/layout.h"
#include "base/reduction.h"
#include "base/tiles.h"

#ifdef __CUDACC__
#define RONDO_UNROLL _Pragma("unroll")
#define RONDO_KEEP_ROLLED _Pragma("unroll 1")
#else
#define RONDO_UNROLL
#define RONDO_KEEP_ROLLED
#endif

namespace rondo::kernels {

constexpr unsigned kThreads = 256;
// One pack for each thread of a grid as large as the job is faster than any loop.
constexpr unsigned kPackBytes = 16;
static_assert(kTileBytes == kThreads * kPackBytes);
constexpr unsigned kWordsPerThread = 4;

// In device memory, one for each stream.
struct TicketCounter {
  uint64_t last_ticket;
  uint32_t finished_blocks;  // 0 between launches
};

// The last block to finish writes the next ticket to host memory, which the host polls. The ticket
// is no argument, so that a call that repeats has the same arguments.
struct Completion {
  uint64_t counter;
  uint64_t flag;  // 0: tell nobody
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
  bool aligned : 1;     // every address is a multiple of kPackBytes
  bool in_words : 1;    // they and the length are multiples of 4
  bool plain_nans : 1;  // see with_plain_nans()
};

struct CombineBatch {
  static constexpr unsigned kMaxJobs = kMostJobsInALaunch;
  static constexpr unsigned kMaxAddresses = 192;

  Completion completion;
  uint32_t job_count;
  uint32_t tiles_each;  // 0 unless all jobs have the same number
  uint32_t tiles;
  uint32_t blocks;  // in the grid
  Stripes stripes;
  // The jobs, and right behind them their addresses.
  union {
    CombineJob job;
    uint64_t addresses[2];
  } entries[kMaxJobs + kMaxAddresses / 2];

  RONDO_KERNEL_CODE const CombineJob& job(unsigned index) const { return entries[index].job; }
  RONDO_KERNEL_CODE uint64_t address(const CombineJob& of, unsigned operand) const {
    const unsigned index = of.first_address + operand;
    return entries[job_count + index / 2].addresses[index % 2];
  }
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
  uint32_t job_count;
  uint32_t tiles_each;  // 0 unless all jobs have the same number
  uint32_t tiles;
  uint32_t blocks;  // in the grid
  Stripes stripes;
  ReshapeJob jobs[kMaxJobs];

  RONDO_KERNEL_CODE const ReshapeJob& job(unsigned index) const { return jobs[index]; }
};

static_assert(sizeof(CombineBatch) <= 4096 && sizeof(ReshapeBatch) <= 4096,
              "every GPU takes 4 KiB of kernel arguments");

// Calls body(job, tile within the job) for the tile at one place in the batch's order.
template <class Batch, class Body>
RONDO_KERNEL_CODE void with_tile(const Batch& batch, unsigned place, const Body& body) {
  const unsigned tile = batch.stripes.tile_at(place);
  // Each step of the search waits for a cache miss, which a small call notices.
  const bool even = batch.tiles_each != 0;
  unsigned index = even ? tile / batch.tiles_each : 0;
  unsigned first_tile = index * batch.tiles_each;
  for (unsigned count = even ? 0 : batch.job_count; count > 1;) {
    const unsigned half = count / 2;
    const unsigned end_tile = batch.job(index + half - 1).end_tile;
    if (end_tile <= tile) {
      index += half;
      first_tile = end_tile;
    }
    count -= half;
  }
  body(batch.job(index), tile - first_tile);
}

}  // namespace rondo::kernels

// The body of the reduction and copy kernels: every source is read once and every destination
// written once. A thread loads a source before it writes the destination that may alias it, which
// is what makes MPI_IN_PLACE safe.
#pragma once

#include "cuda/kernels/pack.h"

namespace rondo::kernels {

// Sources whose loads are all issued before the first is used.
constexpr unsigned kSourcesInFlight = 4;

// Combines kPacks packs, a block's width apart. kWhole: all are aligned and complete.
template <class Memory, Operator kOp, class T, unsigned kPacks, bool kWhole>
RONDO_KERNEL_CODE void combine_packs(const CombineBatch& batch, const CombineJob& job,
                                     uint64_t offset, unsigned bytes) {
  constexpr uint64_t kSpacing = uint64_t{kThreads} * kPackBytes;
  constexpr unsigned kGroup = kOp == Operator::kCopy ? 1 : kSourcesInFlight;
  const unsigned sources = kOp == Operator::kCopy ? 1 : job.sources;
  Pack result[kPacks] = {};
  const auto write_to = [&](unsigned destination) {
    const uint64_t address = batch.addresses[job.first_address + sources + destination] + offset;
    RONDO_UNROLL
    for (unsigned p = 0; p < kPacks; ++p) {
      store<Memory, T, kWhole>(address + p * kSpacing, bytes, result[p]);
    }
  };

  RONDO_KEEP_ROLLED
  for (unsigned first = 0; first < sources; first += kGroup) {
    Pack loaded[kGroup][kPacks] = {};
    RONDO_UNROLL
    for (unsigned s = 0; s < kGroup; ++s) {
      if (first + s >= sources) continue;
      const uint64_t address = batch.addresses[job.first_address + first + s] + offset;
      RONDO_UNROLL
      for (unsigned p = 0; p < kPacks; ++p) {
        loaded[s][p] = load<Memory, T, kWhole>(address + p * kSpacing, bytes);
      }
    }
    RONDO_UNROLL
    for (unsigned s = 0; s < kGroup; ++s) {
      if (first + s >= sources) continue;
      if (first + s == 0) {
        RONDO_UNROLL
        for (unsigned p = 0; p < kPacks; ++p) result[p] = loaded[s][p];
      } else if constexpr (kOp != Operator::kCopy) {
        // A prefix is written one source late: in an in-place Exscan it lands on that source.
        if (job.prefix) write_to(first + s - 1);
        RONDO_UNROLL
        for (unsigned p = 0; p < kPacks; ++p) {
          result[p] = apply_to_pack<kOp, T>(result[p], loaded[s][p]);
        }
      }
    }
  }
  RONDO_KEEP_ROLLED
  for (unsigned d = job.prefix ? sources - 1 : 0; d < job.destinations; ++d) write_to(d);
}

// One thread's part of one tile.
template <class Memory, Operator kOp, class T>
RONDO_KERNEL_CODE void combine(const CombineBatch& batch, const CombineJob& job, unsigned tile,
                               unsigned thread) {
  constexpr uint64_t kTileBytes = combine_tile_bytes(kOp);
  const uint64_t tile_end = (tile + uint64_t{1}) * kTileBytes;
  uint64_t offset = tile * kTileBytes + uint64_t{thread} * kPackBytes;
  if constexpr (!kPadded<T>) {
    if (job.aligned && tile_end <= job.bytes) {
      combine_packs<Memory, kOp, T, packs_per_thread(kOp), true>(batch, job, offset, kPackBytes);
      return;
    }
  }
  RONDO_KEEP_ROLLED
  for (; offset < tile_end && offset < job.bytes; offset += uint64_t{kThreads} * kPackBytes) {
    const uint64_t left = job.bytes - offset;
    const unsigned bytes = left < kPackBytes ? static_cast<unsigned>(left) : kPackBytes;
    combine_packs<Memory, kOp, T, 1, false>(batch, job, offset, bytes);
  }
}

}  // namespace rondo::kernels

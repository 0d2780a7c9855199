// The body of the reduction and copy kernels: every source is read once and every destination
// written once. A thread loads a source before it writes the destination that may alias it, which
// is what makes MPI_IN_PLACE safe.
#pragma once

#include "cuda/kernels/access.h"

namespace rondo::kernels {

template <Operator kOp, class T, class Access>
RONDO_KERNEL_CODE void combine_pack(const CombineBatch& batch, const CombineJob& job,
                                    uint64_t offset, const Access& access) {
  // Sources whose loads are all issued before the first is used.
  constexpr unsigned kGroup = kOp == Operator::kCopy ? 1 : Access::kSourcesInFlight;
  const unsigned sources = kOp == Operator::kCopy ? 1 : job.sources;
  Pack result{};
  [[maybe_unused]] FloatSums sums{};
  const auto write_to = [&](unsigned destination, const auto& offered) {
    access.store(batch.address(job, sources + destination) + offset, offered);
  };

  const auto settle = [&] {
    if constexpr (kSumsInFloat<kOp, T>) result = sums.rounded<T>();
    if constexpr (kMakesNans<kOp, T>) {
      if (job.plain_nans) make_nans_plain<T>(result);
    }
  };

  RONDO_KEEP_ROLLED
  for (unsigned first = 0; first < sources; first += kGroup) {
    typename Access::Fetched fetched[kGroup] = {};
    RONDO_UNROLL
    for (unsigned s = 0; s < kGroup; ++s) {
      if (first + s >= sources) continue;
      fetched[s] = access.fetch(batch.address(job, first + s) + offset);
    }
    RONDO_UNROLL
    for (unsigned s = 0; s < kGroup; ++s) {
      if (first + s >= sources) continue;
      const Pack loaded = Access::pack_of(fetched[s], batch.address(job, first + s));
      if (first + s == 0) {
        result = loaded;
        if constexpr (kSumsInFloat<kOp, T>) sums.set<T>(loaded);
      } else if constexpr (kOp != Operator::kCopy) {
        // A prefix is written one source late: in an in-place Exscan it lands on that source.
        if (job.prefix) {
          settle();
          write_to(first + s - 1, access.offer(result));
        }
        if constexpr (kSumsInFloat<kOp, T>) {
          // Reproducible mode rounds at every step, as the paths that see two inputs at a time do.
          if (job.plain_nans) sums.set<T>(sums.rounded<T>());
          sums.add<T>(loaded);
        } else {
          result = apply_to_pack<kOp, T>(result, loaded);
        }
      }
    }
  }
  settle();
  const auto offered = access.offer(result);
  RONDO_KEEP_ROLLED
  for (unsigned d = job.prefix ? sources - 1 : 0; d < job.destinations; ++d) write_to(d, offered);
}

// One thread's part of one tile.
template <class Memory, Operator kOp, class T>
RONDO_KERNEL_CODE void combine(const CombineBatch& batch, const CombineJob& job, unsigned tile,
                               unsigned thread) {
  const uint64_t offset = uint64_t{tile} * kTileBytes + thread * kPackBytes;
  if (offset >= job.bytes) return;
  const uint64_t left = job.bytes - offset;
  if constexpr (!kPadded<T>) {
    if (!job.aligned && tile != 0 && left + thread * kPackBytes >= kTileBytes + kPackBytes) {
      return combine_pack<kOp, T>(batch, job, offset, ShiftedAccess<Memory>{thread});
    }
  }
  if constexpr (std::is_same_v<T, ShortInt>) {
    if (job.aligned && left + thread * kPackBytes >= kTileBytes) {
      return combine_pack<kOp, T>(batch, job, offset, SpreadAccess<Memory>{{}, thread});
    }
  } else if (job.aligned && left >= kPackBytes + (kPaddedAtEnd<T> ? 1 : 0)) {
    return combine_pack<kOp, T>(batch, job, offset, WholeAccess<Memory, T>{});
  }
  const unsigned bytes = left < kPackBytes ? static_cast<unsigned>(left) : kPackBytes;
  if constexpr (!kPadded<T>) {
    // One more copy of the loop would make the narrow types' kernels spill registers.
    if ((sizeof(T) >= 4 || kOp == Operator::kCopy) && job.in_words && left < kPackBytes) {
      return combine_pack<kOp, T>(batch, job, offset, WordAccess<Memory>{{}, bytes});
    }
  }
  combine_pack<kOp, T>(batch, job, offset, AnyAccess<Memory, T>{{}, bytes});
}

}  // namespace rondo::kernels

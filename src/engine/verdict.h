// A launcher's word on whether it can do its part. Nothing is written to a user's buffer until
// every launcher has said so, which leaves all ranks free to fall back together.
#pragma once

#include <cstdint>
#include <cstring>

#include "base/error.h"

namespace rondo::engine {

struct Verdict {
  uint8_t given = 0;
  Fallback declined = Fallback::kNone;
  ErrorKind error = ErrorKind::kNone;
  // If set, the ranks post again, with their buffers in scratch.
  enum : uint8_t { kMapped, kUnmappableNow, kUnmappableForGood } mapping = kMapped;
  // What could not be mapped, in that case or if declined for IPC.
  int16_t unreachable_rank = 0;
  uint16_t region = 0;

  uint64_t word() const {
    uint64_t word = 0;
    std::memcpy(&word, this, sizeof(word));
    return word;
  }
  bool is_sound(int ranks) const {
    return declined < Fallback::kEnd && error < ErrorKind::kEnd && unreachable_rank >= 0 &&
           unreachable_rank < ranks;
  }
  static Verdict of(uint64_t word) {
    Verdict verdict;
    std::memcpy(static_cast<void*>(&verdict), &word, sizeof(word));
    return verdict;
  }
};

static_assert(sizeof(Verdict) == sizeof(uint64_t));

}  // namespace rondo::engine

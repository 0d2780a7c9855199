// What a rank says about a call in one round of the handshake. Statuses are combined by bitwise or,
// so the order in which they arrive does not matter, and every rank gets the same result.
#pragma once

#include <cstdint>

#include "base/error.h"
#include "base/reduction.h"

namespace rondo::engine {

// Sets of ranks are words too. In a large job several ranks share each bit.
constexpr int kRankBits = 64;
constexpr uint64_t bit_of_rank(int rank) { return uint64_t{1} << rank % kRankBits; }
constexpr bool is_first_among(int rank, uint64_t bits) {
  return (bits & -bits) == bit_of_rank(rank);
}

class Status {
 public:
  enum Flag : uint16_t {
    kPosted = 1,        // so that no status is 0
    kDeviceNow = 2,     // some rank has device buffers
    kDeviceLately = 4,  // now, or in a call that it has staged since the last ask
    kNeedsSetUp = 8,    // the back end must connect some ranks first
    kUnmappable = 16,   // one allocation could not be mapped
    kIpcFailed = 32,    // CUDA IPC does not work
    kHasNotice = 64,    // this rank has something to tell the user
    kNeedsFiles = 128,  // a launcher lacks the file descriptors for an allocation
    kDeclined = 256,    // the back end leaves this call to a later one, which is no fall-back
  };

  void add(Flag flag) { word |= flag; }
  void add(ErrorKind error) { add_number(kErrors, static_cast<unsigned>(error)); }
  void add(Fallback fallback) { add_number(kFallbacks, static_cast<unsigned>(fallback)); }
  // What a rank takes a user's operator for: three bits and their complements, so that any two
  // ranks which differ set both of some pair.
  void add_recognized(Reduction reduction) {
    const uint64_t bits =
        (static_cast<uint64_t>(reduction.op) & 3) | (reduction.element == Element::kHalf ? 4 : 0);
    word |= (bits | (~bits & 7) << 3) << kRecognized;
  }
  void add_backend(size_t index) { add_number(kBackends, static_cast<unsigned>(index) + 1); }
  // Takes in the word of one rank.
  void add_word(int rank, uint64_t other) {
    word |= other;
    if (field(other, kErrors) != 0) failed_ranks |= bit_of_rank(rank);
    if ((other & kHasNotice) != 0) notifying_ranks |= bit_of_rank(rank);
  }

  bool has(Flag flag) const { return (word & flag) != 0; }
  ErrorKind error() const {
    return field(word, kErrors) == 0 ? ErrorKind::kNone : error_kind_of(lowest(kErrors));
  }
  Fallback fallback() const {
    const bool operators_differ = (word >> kRecognized & word >> (kRecognized + 3) & 7) != 0;
    return operators_differ ? Fallback::k_operator : fallback_of(lowest(kFallbacks));
  }
  bool rules_out_kernels() const {
    return field(word, kErrors) != 0 || fallback() != Fallback::kNone;
  }
  // The last in the list that any rank has named, and whether all have named only that one.
  size_t last_backend() const {
    return static_cast<size_t>(62 - __builtin_clzll(field(word, kBackends) | 2));
  }
  bool agrees_on_backend() const { return __builtin_popcountll(field(word, kBackends)) == 1; }

  uint64_t word = kPosted;
  uint64_t failed_ranks = 0;
  uint64_t notifying_ranks = 0;

 private:
  static constexpr unsigned kRecognized = 9;  // above the flags
  // Each field has 16 bits, one for each number but 0.
  enum Field : unsigned { kErrors = 16, kFallbacks = 32, kBackends = 48 };
  static_assert(static_cast<unsigned>(Fallback::kEnd) <= 16);

  static uint64_t field(uint64_t bits, Field which) { return bits >> which & 0xfffe; }
  void add_number(Field which, unsigned number) {
    if (number != 0) word |= uint64_t{1} << (which + number);
  }
  uint64_t lowest(Field which) const {
    const uint64_t bits = field(word, which);
    return bits == 0 ? 0 : static_cast<uint64_t>(__builtin_ctzll(bits));
  }
};

}  // namespace rondo::engine

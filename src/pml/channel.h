// The shared memory of one sender and one receiver. It lies in the receiver's inbox, so the sender
// alone finds out whether they can share any, and the two need not agree on that.
#pragma once

#include "pml/ring.h"

namespace rondo::pml {

struct Channel {
  using Notes = Ring<64 << 10>;
  using Replies = Ring<8 << 10>;
  static constexpr size_t kTallies = 64;
  static constexpr size_t kClaims = 1024;

  static size_t tally_of(int tag) { return static_cast<size_t>(tag) % kTallies; }
  std::atomic<uint64_t>& claim_of(uint64_t id) { return claims[id % kClaims]; }

  // Whoever clears a message's id here has it: the receiver to read, or the sender to withdraw.
  bool take_claim(uint64_t id) { return claim_of(id).compare_exchange_strong(id, 0); }

  // By these two a receiver foresees a match: the messages of any other length than a marker's that
  // have been sent, by tag, and the id of the last message whose marker has been sent.
  alignas(64) std::atomic<uint64_t> tallies[kTallies];
  alignas(64) std::atomic<uint64_t> last_marked;
  Notes notes;
  Replies replies;
  std::atomic<uint64_t> claims[kClaims];
};

}  // namespace rondo::pml

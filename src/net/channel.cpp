#include "net/channel.h"

#include <algorithm>
#include <cstring>

namespace rondo::net {

// An odd number of lines, so that the slots which a rank polls do not compete for one cache set.
size_t Channel::slot_bytes_for(size_t message_capacity) {
  return (divide_up(sizeof(Slot) + message_capacity, kLine) | 1) * kLine;
}

size_t Channel::bytes_for(int ranks, size_t message_capacity) {
  return static_cast<size_t>(ranks) * (sizeof(Retired) + kDepth * slot_bytes_for(message_capacity));
}

Channel::Channel(std::byte* memory, int rank, int ranks, size_t message_capacity)
    : rank_(rank),
      ranks_(ranks),
      slot_bytes_(slot_bytes_for(message_capacity)),
      retired_(reinterpret_cast<Retired*>(memory)),
      slots_(memory + static_cast<size_t>(ranks) * sizeof(Retired)) {}

bool Channel::can_post(Sequence call) {
  if (call >= kRound) {
    for (int rank = 0; rank < ranks_; ++rank) {
      if (slot(rank, call).left.load(std::memory_order_acquire) != call - kRound + 1) return false;
    }
    return true;
  }
  if (call < retired_by_all_ + kDepth) return true;
  retired_by_all_ = retired_here_;
  for (int rank = 0; rank < ranks_; ++rank) {
    // Acquire: that rank's reads of the slot are over before it is written again.
    retired_by_all_ =
        std::min(retired_by_all_, retired_[rank].calls.load(std::memory_order_acquire));
  }
  return call < retired_by_all_ + kDepth;
}

void Channel::post(Sequence call, Span<const std::byte> message, uint64_t tick) {
  Slot& own = slot(rank_, call);
  // Programs repeat their calls. Writing only what changed leaves the rest in the readers' caches.
  auto* const posted = reinterpret_cast<std::byte*>(&own + 1);
  for (size_t at = 0; at < message.size(); at += kLine) {
    const size_t bytes = std::min(kLine, message.size() - at);
    if (std::memcmp(posted + at, &message[at], bytes) != 0) {
      std::memcpy(posted + at, &message[at], bytes);
    }
  }
  own.status.store(0, std::memory_order_relaxed);
  own.tick.store(tick, std::memory_order_relaxed);
  own.posted.store(call + 1, std::memory_order_release);
}

bool Channel::all_posted(Sequence call) const {
  // No early exit, so that the cache misses overlap.
  bool all = true;
  for (int rank = 0; rank < ranks_; ++rank) all &= has_posted(rank, call);
  return all;
}

void Channel::retire(Sequence call) {
  retired_early_ |= 1U << (call - retired_here_);
  for (; (retired_early_ & 1) != 0; retired_early_ >>= 1) ++retired_here_;
  retired_[rank_].calls.store(retired_here_, std::memory_order_release);
}

}  // namespace rondo::net

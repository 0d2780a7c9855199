// Where the ranks of a node meet. Calls are numbered in the order that all ranks make them, and a
// call may take several rounds. In each, every rank posts one message and then raises two words,
// its status and its tick; every rank may read them all. Each word has one writer, so nothing is
// locked.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/span.h"

namespace rondo::net {

using Sequence = uint64_t;

class Channel {
 public:
  // Calls that may be under way at once; later ones wait for a slot.
  static constexpr unsigned kDepth = 8;
  static constexpr size_t kLine = 128;

  static size_t bytes_for(int ranks, size_t message_capacity);

  // `memory` starts out zero.
  Channel(std::byte* memory, int rank, int ranks, size_t message_capacity);

  int ranks() const { return ranks_; }
  Sequence reserve() { return next_++; }
  // Whether every rank is done with the call, or round, that last used this one's slot.
  bool can_post(Sequence call);
  void post(Sequence call, Span<const std::byte> message, uint64_t tick = 0);
  bool has_posted(int rank, Sequence call) const {
    return slot(rank, call).posted.load(std::memory_order_acquire) == call + 1;
  }
  bool all_posted(Sequence call) const;
  // Returns the number of the call's next round. This rank will not look at the last one again.
  Sequence leave(Sequence call) {
    slot(rank_, call).left.store(call + 1, std::memory_order_release);
    return call + kRound;
  }
  // This rank will not look at the call again. Calls may retire in any order.
  void retire(Sequence call);

  // These hold from all_posted() to retire(). A release store and an acquire load make whatever the
  // writer did first, its kernels' writes included, visible to whoever sees the word.
  const std::byte* message(int rank, Sequence call) const {
    return reinterpret_cast<const std::byte*>(&slot(rank, call) + 1);
  }
  uint64_t status(int rank, Sequence call) const {
    return slot(rank, call).status.load(std::memory_order_acquire);
  }
  uint64_t tick(int rank, Sequence call) const {
    return slot(rank, call).tick.load(std::memory_order_acquire);
  }
  void set_status(Sequence call, uint64_t status) {
    slot(rank_, call).status.store(status, std::memory_order_release);
  }
  void set_tick(Sequence call, uint64_t tick) {
    slot(rank_, call).tick.store(tick, std::memory_order_release);
  }

 private:
  // A number's top byte counts the rounds.
  static constexpr Sequence kRound = Sequence{1} << 56;

  struct alignas(kLine) Retired {
    std::atomic<Sequence> calls;  // all before this one
  };
  // The message follows.
  struct alignas(kLine) Slot {
    std::atomic<Sequence> posted;  // the call's number + 1
    std::atomic<uint64_t> status;
    std::atomic<uint64_t> tick;
    std::atomic<Sequence> left;  // as `posted`, for the last round that the rank has left
  };

  static size_t slot_bytes_for(size_t message_capacity);
  Slot& slot(int rank, Sequence call) const {
    const size_t index = call % kDepth * static_cast<size_t>(ranks_) + static_cast<size_t>(rank);
    return *reinterpret_cast<Slot*>(slots_ + index * slot_bytes_);
  }

  int rank_;
  int ranks_;
  size_t slot_bytes_;
  Retired* retired_;
  std::byte* slots_;
  Sequence next_ = 0;
  Sequence retired_by_all_ = 0;
  Sequence retired_here_ = 0;
  unsigned retired_early_ = 0;  // bit i: call retired_here_ + i
};

}  // namespace rondo::net

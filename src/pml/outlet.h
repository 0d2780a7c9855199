// The sender's end of a channel.
#pragma once

#include "net/segment.h"
#include "pml/beneath.h"
#include "pml/channel.h"
#include "pml/notes.h"

namespace rondo::pml {

class Outlet {
 public:
  // `inbox` is null from a process to itself.
  Outlet(std::unique_ptr<net::Segment> inbox, Channel& channel)
      : notes(channel.notes), inbox_(std::move(inbox)), channel_(channel) {}

  bool is_to_self() const { return !inbox_; }
  Channel& channel() const { return channel_; }

  // Due before a message of any other length than a marker's is sent. These two need no lock.
  void tally(int tag) {
    std::atomic<uint64_t>& tally = channel_.tallies[Channel::tally_of(tag)];
    if (beneath.has_threads) {
      ++tally;
    } else {
      tally.store(tally.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }
  }
  // For a request whose starts Rondo will not see. The receiver's count never again agrees.
  void spoil_tally(int tag) { channel_.tallies[Channel::tally_of(tag)] |= uint64_t{1} << 63; }

  // After the receiver could not reach this rank's GPU, it is spared the next offers.
  void note_unreachable() { offers_to_skip_ = 4096; }
  bool skips_offer() { return offers_to_skip_ != 0 && offers_to_skip_-- != 0; }

  RingWriter<Channel::Notes> notes;
  std::optional<uint64_t> proven_context;

 private:
  std::unique_ptr<net::Segment> inbox_;
  Channel& channel_;
  unsigned offers_to_skip_ = 0;
};

}  // namespace rondo::pml

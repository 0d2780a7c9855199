// The receiver's end of a channel.
#pragma once

#include <array>

#include "pml/arrival.h"
#include "pml/channel.h"
#include "pml/proofs.h"

namespace rondo::pml {

class Inlet {
 public:
  Inlet(Channel& channel, int process, bool is_from_self)
      : proofs(process),
        replies(channel.replies),
        channel_(channel),
        process_(process),
        self_(is_from_self) {}

  bool is_from_self() const { return self_; }
  Channel& channel() const { return channel_; }

  // Files what has come under its message.
  void read_notes();
  // Further notes on that message are dropped.
  void close(const Arrival& arrival) { open_.erase(arrival.announcement.id); }

  // Due once a message of any other length than a marker's has been received. Callers take turns.
  void tally(int tag) {
    std::atomic<uint64_t>& tally = tallies_[Channel::tally_of(tag)];
    tally.store(tally.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  // Whether its marker has been sent, and no other message with its tag can be ahead of that.
  bool has_clear_way(const Arrival& arrival) const;

  Unpaired unpaired;
  Proofs proofs;
  RingWriter<Channel::Replies> replies;

 private:
  void read(NoteKind kind, Span<const std::byte> bytes);
  Arrival* arrival_of(uint64_t id) const;

  Channel& channel_;
  int process_;
  bool self_;
  ByMessageId<std::shared_ptr<Arrival>> open_;
  std::array<std::atomic<uint64_t>, Channel::kTallies> tallies_{};
};

}  // namespace rondo::pml

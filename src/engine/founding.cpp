#include "engine/founding.h"

#include "base/log.h"
#include "engine/lock.h"

namespace rondo::engine {
namespace {

constexpr int kWordBits = 64;

}  // namespace

void Founding::start(Peers& peers, int rank, int ranks, bool saw_device, bool blocking) {
  peers_ = &peers;
  rank_ = rank;
  ranks_ = ranks;
  blocking_ = blocking;
  trouble_.clear();
  exchange(Round::kDevice, {saw_device ? 1U : 0U, 0, 0});
}

bool Founding::advance() {
  while (peers_->test_or()) {
    switch (round_) {
      case Round::kDevice:
        device_anywhere_ = words_[0] != 0;
        if (!device_anywhere_) return true;
        create();
        break;
      case Round::kAddress: attach(); break;
      case Round::kFailures: conclude(); return true;
    }
  }
  return false;
}

void Founding::exchange(Round round, const net::SegmentAddress& contribution) {
  round_ = round;
  words_ = {contribution.process, contribution.descriptor, contribution.token};
  const Unlocked unlocked(blocking_);
  peers_->start_or(words_, blocking_);
}

void Founding::create() {
  try {
    if (rank_ == 0) segment_ = std::make_unique<net::Segment>(Team::bytes_for(ranks_));
  } catch (const Declined& declined) {
    trouble_ = declined.what();
  }
  exchange(Round::kAddress, segment_ ? segment_->address() : net::SegmentAddress{});
}

void Founding::attach() {
  try {
    const net::SegmentAddress address{words_[0], words_[1], words_[2]};
    if (rank_ != 0 && address.process != 0) {
      segment_ = std::make_unique<net::Segment>(address, Team::bytes_for(ranks_));
    }
  } catch (const Declined& declined) {
    trouble_ = declined.what();
  }
  exchange(Round::kFailures, {trouble_.empty() ? 0 : uint64_t{1} << rank_ % kWordBits, 0, 0});
}

void Founding::conclude() {
  const uint64_t failures = words_[0];
  if (failures == 0) {
    segment_->close_to_newcomers();
    team_ = std::make_unique<Team>(std::move(segment_), rank_, ranks_);
    if (verbose(1) && rank_ == 0) say("set up a team of " + std::to_string(ranks_) + " ranks");
    return;
  }
  segment_.reset();
  const bool first_to_fail = !trouble_.empty() && rank_ % kWordBits == __builtin_ctzll(failures);
  if (first_to_fail) notice(Fallback::k_shared_memory, trouble_);
}

}  // namespace rondo::engine

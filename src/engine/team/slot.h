// This rank's part in one call on its team's channel. In each round it posts a message and then a
// status. Once the call runs, it raises its tick: to 0 when its buffers are ready, and then as its
// plan says.
#pragma once

#include "engine/team/team.h"
#include "plan/plan.h"

namespace rondo::engine {

class Slot {
 public:
  // All ranks of the team take their slots in the same order.
  explicit Slot(std::shared_ptr<Team> team)
      : team_(std::move(team)), channel_(team_->channel()), number_(channel_.reserve()) {}
  ~Slot() { channel_.retire(number_); }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;

  Team& team() const { return *team_; }
  const std::shared_ptr<Team>& shared_team() const { return team_; }
  net::Sequence number() const { return number_; }

  // False while some rank still needs what was last posted in this place.
  bool try_post(Span<const std::byte> message, bool buffers_are_ready) {
    if (!channel_.can_post(round_)) return false;
    channel_.post(round_, message, buffers_are_ready ? stored(0) : 0);
    return true;
  }
  bool has_posted(int rank) const { return channel_.has_posted(rank, round_); }
  bool is_posted() const { return has_posted(team_->rank()); }
  bool all_posted() const { return channel_.all_posted(round_); }
  const std::byte* message(int rank) const { return channel_.message(rank, round_); }
  // A status is never 0, which stands for none yet.
  void post_status(uint64_t status) { channel_.set_status(round_, status); }
  uint64_t status(int rank) const { return channel_.status(rank, round_); }
  void start_next_round() { round_ = channel_.leave(round_); }

  void raise(plan::Tick tick) { channel_.set_tick(round_, stored(tick)); }
  // Throws Error if that rank has failed.
  bool has_reached(int rank, plan::Tick tick) const {
    const uint64_t word = word_of(rank);
    if (word < kFailed) return word >= stored(tick);
    throw Error(error_kind_of(word - kFailed), "the call failed on " + team_->name_of(rank));
  }
  bool is_ready(int rank) const { return word_of(rank) != 0; }
  bool is_ready() const { return is_ready(team_->rank()); }
  // Says that this rank's buffers are ready, and returns whether all are.
  bool meet_when_ready() {
    if (!is_ready()) raise(0);
    return holds_for_all([&](int rank) { return has_reached(rank, 0); });
  }

  void fail(ErrorKind error) { channel_.set_tick(round_, kFailed + static_cast<uint64_t>(error)); }
  // Whether every rank has finished or failed, and so touches no buffer any more.
  bool all_ended() const {
    return holds_for_all([&](int rank) { return word_of(rank) >= stored(plan::kFinished); });
  }

 private:
  static constexpr uint64_t kFailed = plan::kFinished << 1;

  static constexpr uint64_t stored(plan::Tick tick) { return tick + 1; }
  uint64_t word_of(int rank) const { return has_posted(rank) ? channel_.tick(rank, round_) : 0; }
  template <class Predicate>
  bool holds_for_all(const Predicate& predicate) const {
    for (int rank = 0; rank < team_->size(); ++rank) {
      if (!predicate(rank)) return false;
    }
    return true;
  }

  std::shared_ptr<Team> team_;
  net::Channel& channel_;
  net::Sequence number_;
  net::Sequence round_ = number_;
};

}  // namespace rondo::engine

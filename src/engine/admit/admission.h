// The first part of a call: whether the ranks meet to ask where their buffers are. Every rank comes
// to the same answer by itself. It also holds the call's position in the communicator's order.
#pragma once

#include "engine/call_state.h"

namespace rondo::engine {

class Admission {
 public:
  explicit Admission(const CallState& state);

  // True once it is known whether the call asks.
  bool advance();
  bool asks() const { return !fallback_; }
  // Why a call that does not ask is staged; kNone if it has only host buffers.
  Fallback fallback() const { return state_.on_device() ? *fallback_ : Fallback::kNone; }
  // Whether this rank has staged device buffers since the last ask.
  bool remembers_device() const { return remembers_device_; }

  // Only the oldest unsettled call may use the communicator's peers, or Open MPI's collectives.
  bool is_oldest() const { return !position_ || state_.communicator.order.is_oldest(*position_); }
  // Each of these takes effect once.
  void admit_next();
  void answer(bool device_anywhere);
  void settle();

 private:
  bool skip(Fallback reason);

  const CallState& state_;
  std::optional<CallOrder::Position> position_;  // until the call is settled
  bool holds_up_next_ = false;
  AskSchedule* schedule_ = nullptr;  // while an answer is owed to it
  bool remembers_device_ = false;
  std::optional<Fallback> fallback_;
};

}  // namespace rondo::engine

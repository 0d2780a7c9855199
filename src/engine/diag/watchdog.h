// Tells the user, once, about a call that has waited for coll_rondo_hang_timeout.
//
// A rank whose time is up calls the roll, and names those that do not answer. Every rank that waits
// on the communicator answers, and leaves the telling to the caller. Higher ranks give it a little
// longer, so that a large job has few callers.
#pragma once

#include "base/clock.h"
#include "engine/call_state.h"

namespace rondo::engine {

struct Waiting {
  const CallState& state;
  bool for_own_gpu;
  bool staged;
};

class Watchdog {
 public:
  // How often look() is due.
  static constexpr std::chrono::milliseconds kPeriod{100};

  void look(const Waiting& waiting, Clock::time_point now);

 private:
  enum class State : uint8_t { kFresh, kWaiting, kListening, kCalling, kSilent };

  void answer_callers(Communicator& communicator);
  void call_roll(Communicator& communicator);
  void tell(const Waiting& waiting, Clock::duration waited);

  State state_ = State::kFresh;
  Clock::time_point since_;
  Clock::time_point roll_ends_;
};

// "0, 2-4, 7", from ascending ranks. A long list is cut short.
std::string list_of(const std::vector<int>& ranks);

}  // namespace rondo::engine

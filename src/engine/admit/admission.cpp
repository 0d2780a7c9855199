#include "engine/admit/admission.h"

#include "base/counters.h"

namespace rondo::engine {

Admission::Admission(const CallState& state) : state_(state) {
  if (state.call.blocking() || state.call.out_of_order) return;
  position_ = state.communicator.order.take();
  holds_up_next_ = true;
}

bool Admission::advance() {
  Communicator& communicator = state_.communicator;
  const Call& call = state_.call;
  if (position_ && !communicator.order.may_admit(*position_)) return false;
  if (const auto reason = communicator.never_asks(call)) return skip(*reason);
  // It has nobody to ask, and so nothing to save by not asking.
  if (call.signature.collective == Collective::kReduceLocal) return true;

  if (!call.persistent() && !parameters.ask_always && !call.open_mpi_errs) {
    AskSchedule& schedule = communicator.schedules.of(call.signature);
    if (!schedule.decided()) return false;
    if (schedule.skips_next()) {
      schedule.skip();
      if (state_.on_device()) schedule.remember_device();
      return skip(Fallback::k_dormant);
    }
    schedule_ = &schedule;
    remembers_device_ = schedule.ask();
  }
  counters.asks.add();
  return true;
}

bool Admission::skip(Fallback reason) {
  fallback_ = reason;
  admit_next();
  return true;
}

void Admission::admit_next() {
  if (std::exchange(holds_up_next_, false)) state_.communicator.order.admit();
}

void Admission::answer(bool device_anywhere) {
  if (schedule_ == nullptr) return;
  std::exchange(schedule_, nullptr)
      ->answer(device_anywhere, AskSchedules::longest_interval(state_.call.signature));
}

void Admission::settle() {
  if (schedule_ != nullptr) std::exchange(schedule_, nullptr)->withdraw();
  admit_next();
  if (std::exchange(position_, std::nullopt)) state_.communicator.order.settle();
}

}  // namespace rondo::engine

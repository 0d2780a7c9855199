// What admission, negotiation and execution share while they work on one call. It is made afresh
// for each, so nothing in it can be left over from another.
#pragma once

#include "cuda/fence.h"
#include "engine/communicator.h"
#include "engine/diag/trace.h"
#include "engine/memory/residency.h"
#include "engine/team/slot.h"

namespace rondo::engine {

struct CallState {
  static inline uint64_t calls_so_far = 0;

  const Call call;
  Communicator& communicator;
  Previous& previous;
  Residency residency = Residency();
  // Behind the work on the call's stream. None without device buffers.
  std::optional<cuda::Fence> fence = {};
  // While the ranks of the node meet for the call, and while it runs on kernels.
  std::optional<Slot> slot = {};
  Trace trace = {};
  // Trouble that only this rank knows of is kept here until its peers can be told.
  ErrorKind error = ErrorKind::kNone;
  bool launches_behind = false;  // while the executor that does so exists
  // Numbers this process's calls.
  const uint64_t serial = ++calls_so_far;
  // If the call is staged, Rondo does its arithmetic on the host. It is the same on all ranks.
  bool reduces_itself = call.ordered;

  bool on_device() const { return residency.presence() == Presence::kDevice; }

  // The first error is printed and kept.
  void note(const std::exception& trouble) {
    if (error == ErrorKind::kNone) error = report_error(call.traits().name, trouble);
  }

  void mark_stream() {
    try {
      if (!on_device() || residency.context() == nullptr) return;
      fence.emplace(*residency.context(), call.stream);
      // While a blocking call runs, its thread queues nothing, so the mark can wait for its need.
      if (!call.blocking()) fence->set();
    } catch (const std::exception& trouble) {
      note(trouble);
    }
  }

  // Once a process has launched a kernel, the driver takes 1.6 us to say that a stream is ready,
  // and answers the ranks of a GPU one after another. So an executor whose kernel is the only one
  // to touch this rank's buffers queues it behind the stream's work, and nobody asks.
  bool may_launch_behind() const {
    return call.blocking() && fence && fence->has_stand_in() && residency.uniform() &&
           !residency.has_managed_memory();
  }
  // Whether the call may go on to its buffers.
  bool stream_is_ready() {
    if (launches_behind) return true;
    const bool may_turn_out_so =
        may_launch_behind() && slot && !slot->is_posted() &&
        std::exchange(residency.context()->streams().launched_behind, false);
    return !may_turn_out_so && stream_has_finished();
  }
  // Whether the work before the mark has. Also true if asking fails, which sets the error.
  bool stream_has_finished() {
    try {
      return !fence || fence->passed();
    } catch (const std::exception& trouble) {
      note(trouble);
      return true;
    }
  }
};

// For an executor that launches behind the call's stream, if it is `wanted` and possible.
class LaunchingBehind {
 public:
  LaunchingBehind(CallState& state, bool wanted)
      : state_(state), is_so_(wanted && state.may_launch_behind()) {
    if (is_so_) state.launches_behind = state.residency.context()->streams().launched_behind = true;
  }
  ~LaunchingBehind() { state_.launches_behind &= !is_so_; }
  LaunchingBehind(const LaunchingBehind&) = delete;
  LaunchingBehind& operator=(const LaunchingBehind&) = delete;

  explicit operator bool() const { return is_so_; }

 private:
  CallState& state_;
  bool is_so_;
};

}  // namespace rondo::engine

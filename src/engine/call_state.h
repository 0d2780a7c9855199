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
      if (on_device()) fence.emplace(*residency.context(), call.stream);
    } catch (const std::exception& trouble) {
      note(trouble);
    }
  }
  // Whether the work before the mark has finished. Also true if asking fails, which sets the error.
  bool stream_is_ready() {
    try {
      return !fence || fence->passed();
    } catch (const std::exception& trouble) {
      note(trouble);
      return true;
    }
  }
};

}  // namespace rondo::engine

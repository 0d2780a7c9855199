// The start of a call on a device buffer, and its wait for the work that the program queued before.
#pragma once

#include "cuda/fence.h"

namespace rondo::pml {

class Gate {
 public:
  // Open from the start.
  Gate() = default;
  // Loads the kernels if it can, and marks the legacy default stream. Throws Error.
  explicit Gate(cuda::Context& context);

  // Throws Error.
  bool is_open() {
    if (mark_ && mark_->fence.passed()) mark_.reset();
    return !mark_;
  }

  struct Mark {
    explicit Mark(cuda::Context& its_context)
        : context(its_context.shared_from_this()), fence(its_context, CU_STREAM_LEGACY) {}

    std::shared_ptr<cuda::Context> context;
    cuda::Fence fence;
  };

 private:
  std::shared_ptr<Mark> mark_;
};

// Spans each call that may make a Gate, with its lock, whose time must not count as a pause.
//
// Marking the stream costs more than all the rest of a call, since the driver takes over a
// microsecond to answer any query in a context that has had work. An exchange is many calls in a
// row, so a thread that is back sooner than it could have queued any work shares its last mark.
class Visit {
 public:
  Visit();
  ~Visit();
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
};

}  // namespace rondo::pml

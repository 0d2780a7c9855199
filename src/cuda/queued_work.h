// The work that a program had queued on the legacy default stream when it made a call. Programs
// rely on it finishing first, as it does under Open MPI's own synchronous copies.
#pragma once

#include "cuda/context.h"

namespace rondo::cuda {

// If the driver will not tell whether the work has finished, these wait for it. They throw Error if
// that fails too.
class QueuedWork {
 public:
  // Marks the end of that work with an event, so that what is queued later does not delay the call.
  void mark(const Context& context) {
    context_ = &context;
    const Scope scope(context);
    if (driver().cuStreamQuery(CU_STREAM_LEGACY) == CUDA_SUCCESS) return;
    CUevent event = nullptr;
    if (driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return wait();
    end_ = {context, event, driver().cuEventDestroy};
    if (driver().cuEventRecord(event, CU_STREAM_LEGACY) != CUDA_SUCCESS) wait();
  }

  bool finished() {
    if (!end_) return true;
    const CUresult result = driver().cuEventQuery(end_.get());
    if (result == CUDA_ERROR_NOT_READY) return false;
    forget();
    if (result != CUDA_SUCCESS) wait();
    return true;
  }

  // As far as finished() last knew.
  bool pending() const { return static_cast<bool>(end_); }
  void forget() { end_ = {}; }

 private:
  void wait() {
    forget();
    const Scope scope(*context_);
    RONDO_CUDA(cuStreamSynchronize, CU_STREAM_LEGACY);
  }

  const Context* context_ = nullptr;
  Owned<CUevent> end_;
};

}  // namespace rondo::cuda

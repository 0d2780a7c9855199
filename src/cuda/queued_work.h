// The work that a program had queued on the legacy default stream when it made a call. Programs
// rely on it finishing first, as it does under Open MPI's own synchronous copies.
#pragma once

#include "cuda/context.h"

namespace rondo::cuda {

class QueuedWork {
 public:
  // Marks the end of that work with an event, so that what is queued later does not delay the call.
  void mark(const Context& context) {
    const Scope scope(context);
    if (!pending(driver().cuStreamQuery(CU_STREAM_LEGACY), "cuStreamQuery")) return;
    CUevent event = nullptr;
    RONDO_CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    end_ = {context, event, driver().cuEventDestroy};
    RONDO_CUDA(cuEventRecord, event, CU_STREAM_LEGACY);
  }

  bool finished() {
    if (end_ && pending(driver().cuEventQuery(end_.get()), "cuEventQuery")) return false;
    forget();
    return true;
  }

  void forget() { end_ = {}; }

 private:
  static bool pending(CUresult result, const char* function) {
    if (result == CUDA_ERROR_NOT_READY) return true;
    check(result, function);
    return false;
  }

  Owned<CUevent> end_;
};

}  // namespace rondo::cuda

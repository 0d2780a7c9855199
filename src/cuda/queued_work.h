// The work that a program had queued on the legacy default stream when it made a call. Programs
// rely on it finishing first, as it does under Open MPI's own synchronous copies.
#pragma once

#include "base/parameters.h"
#include "cuda/streams.h"

namespace rondo::cuda {

// If the driver will not tell whether the work has finished, these wait for it. They throw Error if
// that fails too.
class QueuedWork {
 public:
  // Marks the end of that work with an event, so that what is queued later does not delay the call.
  void mark(Context& context) {
    context_ = &context;
    const Scope scope(context);
    try {
      Streams& streams = context.streams();
      end_ = streams.take_event();
      RONDO_CUDA(
          cuEventRecord, end_.get(),
          parameters.wait_blocking_streams ? CU_STREAM_LEGACY : streams.get(Stream::kFences));
    } catch (const std::runtime_error&) {
      return wait();
    }
    query();
  }

  bool finished() {
    if (!end_) return true;
    const Scope scope(*context_);
    query();
    return !end_;
  }

  // As far as finished() last knew.
  bool pending() const { return static_cast<bool>(end_); }

 private:
  void query() {
    const CUresult result = driver().cuEventQuery(end_.get());
    if (result == CUDA_SUCCESS) return context_->streams().give_back(std::move(end_));
    if (result != CUDA_ERROR_NOT_READY) wait();
  }

  void wait() {
    end_ = {};
    RONDO_CUDA(cuStreamSynchronize, CU_STREAM_LEGACY);
  }

  Context* context_ = nullptr;
  Owned<CUevent> end_;
};

}  // namespace rondo::cuda

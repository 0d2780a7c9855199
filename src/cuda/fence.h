// Marks the end of the work that is queued on one of the program's streams, so that what is queued
// later does not delay a call. Programs rely on the legacy default stream's work finishing first,
// as it does under Open MPI's own synchronous copies.
#pragma once

#include "base/parameters.h"
#include "cuda/streams.h"

namespace rondo::cuda {

// If the driver will not tell whether the work has finished, these wait for it. They throw Error if
// that fails too.
class Fence {
 public:
  Fence(Context& context, CUstream stream) : context_(context), stream_(stream) {
    const Scope scope(context);
    try {
      end_ = context.streams().take_event();
      RONDO_CUDA(cuEventRecord, end_.get(),
                 has_stand_in() ? context.streams().get(Stream::kAfterLegacy) : stream);
    } catch (const std::runtime_error&) {
      wait();
    }
  }
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() {
    if (end_) context_.streams().give_back(std::move(end_));
  }

  // Whether work on Stream::kAfterLegacy comes behind this fence by itself.
  bool has_stand_in() const {
    return stream_ == CU_STREAM_LEGACY && !parameters.wait_blocking_streams;
  }

  bool passed() {
    if (!end_) return true;
    const Scope scope(context_);
    query();
    return !end_;
  }

 private:
  void query() {
    const CUresult result = driver().cuEventQuery(end_.get());
    if (result == CUDA_SUCCESS) return context_.streams().give_back(std::move(end_));
    if (result != CUDA_ERROR_NOT_READY) wait();
  }

  void wait() {
    end_ = {};
    RONDO_CUDA(cuStreamSynchronize, stream_);
  }

  Context& context_;
  CUstream stream_;
  Owned<CUevent> end_;
};

}  // namespace rondo::cuda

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
  Fence(Context& context, CUstream stream) : context_(context), stream_(stream) {}
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() {
    if (end_) context_.streams().give_back(std::move(end_));
  }

  // Whether work on Stream::kAfterLegacy comes behind this fence by itself.
  bool has_stand_in() const {
    return stream_ == CU_STREAM_LEGACY && !parameters.wait_blocking_streams;
  }

  // The first call of either sets the mark.
  void set() {
    if (std::exchange(is_set_, true)) return;
    const Scope scope(context_);
    try {
      end_ = context_.streams().take_event();
      RONDO_CUDA(cuEventRecord, end_.get(),
                 has_stand_in() ? context_.streams().get(Stream::kAfterLegacy) : stream_);
    } catch (const std::runtime_error&) {
      wait();
    }
  }
  bool passed() {
    set();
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
  bool is_set_ = false;
  Owned<CUevent> end_;
};

}  // namespace rondo::cuda

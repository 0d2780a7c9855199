// Contexts and streams, as the memory map and the scheduler see them.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <memory>

#include "error.h"

namespace simcuda {

// One life of a context. A primary context keeps its handle over a reset and gets a new Context.
struct Context {
  uint64_t id;
  CUcontext handle;
  CUdevice device;
  CUresult sticky_error = CUDA_SUCCESS;
};

// Of fixed size, because exit handlers use the main thread's after its destructors have run.
class ContextStack {
 public:
  CUcontext top() const { return depth_ == 0 ? nullptr : handles_[depth_ - 1]; }

  void push(CUcontext handle) {
    if (depth_ == handles_.size()) throw Error{CUDA_ERROR_OUT_OF_MEMORY, "pushes are not popped"};
    handles_[depth_++] = handle;
  }

  void pop() {
    if (depth_ > 0) --depth_;
  }

 private:
  std::array<CUcontext, 64> handles_{};
  size_t depth_ = 0;
};

enum class Ordering : uint8_t { kLegacy, kBlocking, kNonBlocking };

// Only a name for a queue: the work belongs to the scheduler, and outlives cuStreamDestroy.
struct Stream {
  std::shared_ptr<Context> context;
  uint64_t id;
  Ordering ordering;
};

}  // namespace simcuda

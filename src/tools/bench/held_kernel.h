// A kernel that stands for one of a program's that cannot end before an MPI call has returned.
#pragma once

#include <cuda.h>

#include <functional>

#include "tools/bench/gpu.h"

namespace rondo::bench {

class HeldKernel {
 public:
  // It gives up after `seconds`, so that a call which waits for it fails and does not hang.
  explicit HeldKernel(double seconds);
  ~HeldKernel();
  HeldKernel(const HeldKernel&) = delete;
  HeldKernel& operator=(const HeldKernel&) = delete;

  // Keeps the kernel running, on a non-blocking stream of its own, until `calls` has returned.
  // The result is false if the kernel gave up before that.
  bool outlasts(const std::function<void()>& calls) const;

 private:
  struct Flags;

  double seconds_;
  Memory pinned_;
  Flags* flags_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  CUstream stream_ = nullptr;
};

}  // namespace rondo::bench

// A kernel that stands for a program's own computing: it fills the GPU with many short blocks of
// arithmetic, and touches no memory.
#pragma once

#include <cuda.h>

#include "tools/bench/gpu.h"
#include "tools/bench/sampler.h"

namespace rondo::bench {

class ComputeKernel {
 public:
  // Loading waits for all the GPU's work, so it must not happen during a call.
  explicit ComputeKernel(const Gpu& gpu);
  ~ComputeKernel();
  ComputeKernel(const ComputeKernel&) = delete;
  ComputeKernel& operator=(const ComputeKernel&) = delete;

  // Collective. Sizes the grid so that the last rank's kernel ends `seconds` after all ranks have
  // launched theirs, and returns the time that it really takes.
  double calibrate(double seconds, const Sampler& sampler);

  // On a non-blocking stream of its own.
  void launch() const;
  void wait() const;

 private:
  double time_together(const Sampler& sampler) const;

  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  CUstream stream_ = nullptr;
  double blocks_per_wave_;  // As many as the GPU holds at once.
  double waves_ = 1;
};

}  // namespace rondo::bench

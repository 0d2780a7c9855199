// A kernel that runs until it is released, by which a test tells whether a call waits.
#pragma once

#include <cuda.h>

#include <chrono>

#include "../test_kernels.h"

class HeldKernel {
 public:
  // The context must be idle, since this loads the kernel first.
  explicit HeldKernel(CUstream stream, std::chrono::milliseconds limit = std::chrono::seconds(2));
  ~HeldKernel();
  HeldKernel(const HeldKernel&) = delete;
  HeldKernel& operator=(const HeldKernel&) = delete;

  // Makes no driver call.
  bool timed_out() const { return flags_->timed_out != 0; }

  // Ends the kernel and waits for it. False if its time had run out.
  bool release();

 private:
  CUstream stream_;
  CUmodule module_;
  simcuda::HostFlags* flags_ = nullptr;
};

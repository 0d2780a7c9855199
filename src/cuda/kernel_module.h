// Rondo's kernels in a context, each loaded when it is first needed.
#pragma once

#include "base/reduction.h"
#include "cuda/context.h"

namespace rondo::cuda {

class KernelModule {
 public:
  explicit KernelModule(const Context& context) : context_(context) {}

  // Needs the context to be current. Throws Declined.
  void load(Kernel kernel) {
    CUfunction& function = functions_[static_cast<size_t>(kernel)];
    if (function != nullptr) return;
    if (!module_) {
      CUmodule module = nullptr;
      RONDO_CUDA_OR_DECLINE(kernels, cuModuleLoadData, &module, rondo_kernel_image);
      module_ = {context_, module, driver().cuModuleUnload};
    }
    RONDO_CUDA_OR_DECLINE(kernels, cuModuleGetFunction, &function, module_.get(), name_of(kernel));
  }

  CUfunction function(Kernel kernel) const { return functions_[static_cast<size_t>(kernel)]; }

 private:
  const Context& context_;
  Owned<CUmodule> module_;
  std::array<CUfunction, static_cast<size_t>(Kernel::kNone)> functions_{};
};

}  // namespace rondo::cuda

#include "cuda/kernel_module.h"

namespace rondo::cuda {

bool KernelModule::try_to_load() {
  if (loaded_) return true;
  if (!context_.idle()) return false;
  try {
    load();
  } catch (const NeedsFallback& trouble) {
    failure_ = trouble.reason();
    trouble_ = trouble.what();
  }
  return true;
}

// It is the code that counts and not the GPU, which may be running that of an older one.
bool KernelModule::may_launch_scripts_early() const {
  const Scope scope(context_);
  int architecture = 0;
  int version = 0;
  RONDO_CUDA(cuFuncGetAttribute, &architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION,
             function(Kernel::kFlagsWords));
  RONDO_CUDA(cuDriverGetVersion, &version);
  return architecture >= 90 && version >= 12030;
}

void KernelModule::load() {
  const Scope scope(context_);
  if (!module_) {
    CUmodule module = nullptr;
    RONDO_CUDA_OR_FALL_BACK(kernels, cuModuleLoadData, &module, rondo_kernel_image);
    module_ = {context_, module, driver().cuModuleUnload};
  }
  for (size_t kernel = 0; kernel < functions_.size(); ++kernel) {
    RONDO_CUDA_OR_FALL_BACK(kernels, cuModuleGetFunction, &functions_[kernel], module_.get(),
                            name_of(static_cast<Kernel>(kernel)));
  }
  // Until the context has been synchronised, the driver takes three times as long to say that a
  // stream is idle.
  driver().cuCtxSynchronize();
  loaded_ = true;
}

Clock::time_point KernelModule::next_deadline() {
  constexpr Clock::duration kLongestWait = std::chrono::milliseconds(128);
  constexpr Clock::duration kLongestPatience = 64 * kLongestWait;
  constexpr int kTimeBetweenWaits = 10;
  const Clock::time_point now = Clock::now();
  if (now < next_wait_) return now;
  const Clock::duration wait = std::min(patience_, kLongestWait);
  next_wait_ = now + kTimeBetweenWaits * patience_;
  patience_ = std::min(2 * patience_, kLongestPatience);
  return now + wait;
}

}  // namespace rondo::cuda

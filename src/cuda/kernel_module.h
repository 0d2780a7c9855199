// Rondo's kernels in a context. Loading one waits for all the program's kernels, so all are loaded
// together, by the first device call that finds the context idle.
#pragma once

#include "base/reduction.h"
#include "cuda/context.h"

namespace rondo::cuda {

class KernelModule {
 public:
  explicit KernelModule(Context& context) : context_(context) {}

  bool loaded() const { return loaded_; }
  // False if the context is busy. Any other failure is kept for require() to report.
  bool try_to_load();
  // For a caller that may wait for the program's kernels. Throws NeedsFallback.
  void load_now() {
    if (!loaded_) load();
  }
  // Until when the caller should go on trying. A GPU that is busy at every call falls idle only if
  // a call waits for that, but its kernel may be waiting for the call. So the waits are bounded,
  // grow from one to the next, and take a small share of the program's time.
  Clock::time_point next_deadline();

  // Throws NeedsFallback unless the kernels are loaded.
  void require() const {
    if (!loaded_) throw NeedsFallback(failure_, trouble_);
  }
  CUfunction function(Kernel kernel) const { return functions_[static_cast<size_t>(kernel)]; }
  // Whether a script's kernel waits by itself for the one before it on its stream, so that it may
  // be launched before that has ended, also in a graph. Throws Error.
  bool may_launch_scripts_early() const;

 private:
  void load();

  Context& context_;
  Owned<CUmodule> module_;
  std::array<CUfunction, static_cast<size_t>(Kernel::kNone)> functions_{};
  bool loaded_ = false;
  Fallback failure_ = Fallback::k_busy;
  std::string trouble_;
  Clock::duration patience_ = std::chrono::milliseconds(1);
  Clock::time_point next_wait_;
};

}  // namespace rondo::cuda

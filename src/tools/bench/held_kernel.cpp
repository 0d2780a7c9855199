#include "tools/bench/held_kernel.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <new>

#include "cuda/driver.h"

namespace rondo::bench {
namespace {

// The simulated driver knows a kernel with this name and these parameters: the address of the
// flags, and the time limit in nanoseconds.
constexpr char kHeldPtx[] = R"(
.version 7.0
.target sm_60
.address_size 64

.visible .entry wait_for_host(.param .align 8 .b8 parameters[16]) {
  .reg .u64 %flags, %limit, %start, %elapsed;
  .reg .u32 %released;
  .reg .pred %free, %in_time;
  ld.param.u64 %flags, [parameters];
  ld.param.u64 %limit, [parameters+8];
  mov.u64 %start, %globaltimer;
poll:
  mov.u64 %elapsed, %globaltimer;
  ld.volatile.u32 %released, [%flags];
  setp.ne.u32 %free, %released, 0;
  @%free ret;
  sub.u64 %elapsed, %elapsed, %start;
  setp.lt.s64 %in_time, %elapsed, %limit;
  @%in_time bra poll;
  st.volatile.u32 [%flags+4], 1;
  membar.sys;
  ret;
}
)";

}  // namespace

struct HeldKernel::Flags {
  std::atomic<uint32_t> released = 0;  // Set by the host.
  std::atomic<uint32_t> gave_up = 0;   // Set by the kernel.
};

// A kernel is loaded at its first launch, which holds up other streams, so that is made here.
HeldKernel::HeldKernel(double seconds)
    : seconds_(seconds),
      pinned_(Gpu::allocate_pinned(sizeof(Flags))),
      flags_(new (pinned_.get()) Flags) {
  RONDO_CUDA(cuModuleLoadData, &module_, kHeldPtx);
  RONDO_CUDA(cuModuleGetFunction, &function_, module_, "wait_for_host");
  RONDO_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  outlasts([] {});
}

HeldKernel::~HeldKernel() {
  cuda::driver().cuStreamDestroy(stream_);
  cuda::driver().cuModuleUnload(module_);
}

bool HeldKernel::outlasts(const std::function<void()>& calls) const {
  flags_->released = 0;
  flags_->gave_up = 0;
  std::array<uint64_t, 2> parameters = {reinterpret_cast<uintptr_t>(flags_),
                                        static_cast<uint64_t>(seconds_ * 1e9)};
  void* parameter = parameters.data();
  RONDO_CUDA(cuLaunchKernel, function_, 1, 1, 1, 1, 1, 1, 0, stream_, &parameter, nullptr);
  try {
    calls();
  } catch (...) {
    flags_->released = 1;  // Freeing the buffers would otherwise wait for the time limit.
    throw;
  }
  flags_->released = 1;
  RONDO_CUDA(cuStreamSynchronize, stream_);
  return flags_->gave_up == 0;
}

}  // namespace rondo::bench

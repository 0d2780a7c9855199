#include "held_kernel.h"

#include <new>

#include "../driver/os.h"
#include "../harness/shorthand.h"

HeldKernel::HeldKernel(CUstream stream, std::chrono::milliseconds limit)
    : stream_(stream), module_(load_test_module()) {
  void* pinned = nullptr;
  EXPECT_OK(cuMemAllocHost(&pinned, sizeof *flags_));
  flags_ = new (pinned) simcuda::HostFlags;
  simcuda::WaitForHost wait{simcuda::address_of(flags_),
                            static_cast<uint64_t>(std::chrono::nanoseconds(limit).count())};
  void* parameter = &wait;
  EXPECT_OK(cuLaunchKernel(function_of(module_, "wait_for_host"), 1, 1, 1, 1, 1, 1, 0, stream,
                           &parameter, nullptr));
}

HeldKernel::~HeldKernel() {
  release();
  EXPECT_OK(cuMemFreeHost(flags_));
  EXPECT_OK(cuModuleUnload(module_));
}

bool HeldKernel::release() {
  flags_->released = 1;
  EXPECT_OK(cuStreamSynchronize(stream_));
  return !timed_out();
}

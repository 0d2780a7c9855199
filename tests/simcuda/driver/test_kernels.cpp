// The simulated driver's versions of the kernels in test_kernels.h.
#include "../test_kernels.h"

#include <chrono>
#include <string_view>
#include <thread>

#include "../kernel_table.h"

namespace simcuda {
namespace {

void copy_word(const void* parameter, unsigned /*blocks*/, unsigned /*threads*/) {
  const auto& copy = *static_cast<const CopyWord*>(parameter);
  const auto* from = static_cast<const unsigned*>(resolve(copy.from, sizeof(unsigned)));
  auto* to = static_cast<unsigned*>(resolve(copy.to, sizeof(unsigned)));
  __atomic_store_n(to, *from, __ATOMIC_RELEASE);
}

void wait_for_host(const void* parameter, unsigned /*blocks*/, unsigned /*threads*/) {
  const auto& wait = *static_cast<const WaitForHost*>(parameter);
  auto& flags = *static_cast<HostFlags*>(resolve(wait.flags, sizeof(HostFlags)));
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::nanoseconds(wait.nanoseconds);
  while (flags.released == 0) {
    if (std::chrono::steady_clock::now() >= deadline) {
      flags.timed_out = 1;
      return;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace

const Kernel* find_test_kernel(const char* name) {
  static constexpr Kernel kCopyWord{sizeof(CopyWord), copy_word};
  static constexpr Kernel kWaitForHost{sizeof(WaitForHost), wait_for_host, /*may_block=*/true};
  if (std::string_view(name) == "copy_word") return &kCopyWord;
  return std::string_view(name) == "wait_for_host" ? &kWaitForHost : nullptr;
}

}  // namespace simcuda

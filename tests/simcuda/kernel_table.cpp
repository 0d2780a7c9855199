// The kernels that the simulated driver can launch.
#include "kernel_table.h"

#include <string_view>

namespace simcuda {

const Kernel* find_kernel(const char* name) {
  static constexpr Kernel kEmpty{0, [](const void*, unsigned, unsigned) {}};
  return std::string_view(name) == "rondo_empty" ? &kEmpty : nullptr;
}

}  // namespace simcuda

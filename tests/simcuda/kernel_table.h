// Where the simulated driver meets the product's kernels, compiled for the host.
#pragma once

#include <cstddef>
#include <cstdint>

namespace simcuda {

// A kernel has one by-value parameter, or none when parameter_bytes is 0.
struct Kernel {
  size_t parameter_bytes;
  void (*run)(const void* parameter, unsigned blocks, unsigned threads);
  // It waits for the host or for another kernel, and so must run on a thread of its own.
  bool may_block = false;
};

// Null if the name is unknown. Defined in kernel_table.cpp.
const Kernel* find_kernel(const char* name);

// The same for the kernels of test_kernels.h alone. Defined by the driver.
const Kernel* find_test_kernel(const char* name);

// For use inside Kernel::run: an accessible alias of device, mapped, managed or registered host
// memory of the launching context. Throws on any other range, which ends the kernel and makes
// CUDA_ERROR_ILLEGAL_ADDRESS the context's sticky error. Defined by the driver.
void* resolve(uint64_t address, size_t bytes);

}  // namespace simcuda

// What kind of memory an address is. Asking never initialises CUDA.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>

namespace rondo::cuda {

// Managed memory counts as device memory, pinned memory as host memory.
struct Allocation {
  bool on_device = false;
  bool exportable = false;      // through legacy CUDA IPC
  CUcontext context = nullptr;  // none for pool and virtual memory
  int ordinal = 0;
  uint64_t id = 0;  // never reused, unlike the address
  uint64_t base = 0;
  uint64_t size = 0;

  bool contains(uint64_t address) const { return address - base < size; }
};

// Throws Error if the driver fails to say, and the memory is not the host's.
Allocation locate(uint64_t address);

// Where the current context's kernels find this range of host memory, if all of it is pinned.
std::optional<uint64_t> pinned_address(uint64_t address, uint64_t bytes);

// False once it has been freed, alone or with its context.
bool still_exists(const Allocation& allocation);

// Cheaper than locate(), and nearly free for the main stack and heap. True if in doubt.
bool on_device(uint64_t address);

// False if this process cannot have device memory yet.
bool initialised();

}  // namespace rondo::cuda

// What kind of memory an address is. Asking never initialises CUDA.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace rondo::cuda {

// How another process can map an allocation. The last two need file descriptors from its owner.
enum class Sharing : uint8_t { kNone, kLegacyIpc, kChunks, kPool };

// Managed memory counts as device memory, pinned memory as host memory.
struct Allocation {
  bool on_device = false;
  bool managed = false;
  Sharing sharing = Sharing::kNone;
  CUcontext context = nullptr;  // none for pool and virtual memory
  int ordinal = 0;
  uint64_t id = 0;  // never reused, unlike the address
  uint64_t base = 0;
  uint64_t size = 0;

  bool contains(uint64_t address) const { return address - base < size; }
};

// Throws Error if the driver fails to say, and the memory is not the host's.
Allocation locate(uint64_t address);

// Virtual memory is a reserved range into which chunks are mapped, and locate() gives the range.
// This gives the run of chunks from `first` to `last` as one allocation, whose id changes when any
// is remapped. It has no sharing if one of them cannot be exported, or if they are too many.
Allocation chunks_between(uint64_t first, uint64_t last, std::vector<uint64_t>* sizes = nullptr);

// Whether all pages of this range of managed memory are on the host at the moment.
bool resides_on_host(uint64_t address, uint64_t bytes);

// Where the current context's kernels find this range of host memory, if all of it is pinned.
std::optional<uint64_t> pinned_address(uint64_t address, uint64_t bytes);

// The id of the allocation there, or 0.
uint64_t id_at(uint64_t address);

// False once it has been freed, alone or with its context.
bool still_exists(const Allocation& allocation);

// Cheaper than locate(), and nearly free for the main stack and heap. True if in doubt.
bool on_device(uint64_t address);

// It takes several system calls, but no word of the driver's.
bool host_can_read(uint64_t address);

// False if this process cannot have device memory yet.
bool initialised();

}  // namespace rondo::cuda

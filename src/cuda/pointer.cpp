#include "cuda/pointer.h"

#include <fcntl.h>
#include <unistd.h>

#include <iterator>

#include "cuda/driver.h"
#include "cuda/host_ranges.h"

namespace rondo::cuda {
namespace {

const Driver* driver_to_ask(uint64_t address) {
  return rondo_on_heap_or_stack(address) ? nullptr : find_driver();
}

// A process whose GPU has faulted may still make calls on host buffers, as to report that.
bool is_surely_host(uint64_t address, CUresult failure) {
  if (failure == CUDA_ERROR_NOT_INITIALIZED || failure == CUDA_ERROR_DEINITIALIZED) return true;
  // The kernel refuses to read device memory, where this process would crash.
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  const bool readable = write(ends[1], reinterpret_cast<const void*>(address), 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return readable;
}

}  // namespace

bool on_device(uint64_t address) {
  const Driver* cuda = driver_to_ask(address);
  if (cuda == nullptr) return false;
  unsigned type = 0;
  unsigned managed = 0;
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void* values[] = {&type, &managed};
  const CUresult result = cuda->cuPointerGetAttributes(std::size(names), names, values, address);
  if (result != CUDA_SUCCESS) return !is_surely_host(address, result);
  return type == CU_MEMORYTYPE_DEVICE || managed != 0;
}

Allocation locate(uint64_t address) {
  const Driver* cuda = driver_to_ask(address);
  if (cuda == nullptr) return {};
  Allocation found;
  unsigned type = 0;
  unsigned managed = 0;
  unsigned exportable = 0;
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                 CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                 CU_POINTER_ATTRIBUTE_CONTEXT,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                 CU_POINTER_ATTRIBUTE_BUFFER_ID,
                                 CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                 CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* values[] = {&type,          &managed,  &exportable, &found.context,
                    &found.ordinal, &found.id, &found.base, &found.size};
  const CUresult result = cuda->cuPointerGetAttributes(std::size(names), names, values, address);
  if (result != CUDA_SUCCESS && is_surely_host(address, result)) return {};
  check(result, "cuPointerGetAttributes");
  if (type != CU_MEMORYTYPE_DEVICE && managed == 0) return {};
  found.on_device = true;
  found.exportable = exportable != 0 && managed == 0;
  return found;
}

std::optional<uint64_t> pinned_address(uint64_t address, uint64_t bytes) {
  struct Place {
    uint64_t address = 0;
    uint64_t id = 0;
  };
  const auto place_of = [](uint64_t byte) {
    Place place;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                   CU_POINTER_ATTRIBUTE_BUFFER_ID};
    void* values[] = {&place.address, &place.id};
    const CUresult result = driver().cuPointerGetAttributes(std::size(names), names, values, byte);
    return result == CUDA_SUCCESS ? place : Place();
  };
  const Place first = place_of(address);
  if (first.address == 0 || first.id == 0 || place_of(address + bytes - 1).id != first.id)
    return std::nullopt;
  return first.address;
}

bool still_exists(const Allocation& allocation) {
  uint64_t id = 0;
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  void* value = &id;
  const auto ask = [&] {
    return driver().cuPointerGetAttributes(1, &name, &value, allocation.base) == CUDA_SUCCESS;
  };
  // To take a living context for dead would leak all that Rondo has in it.
  for (int tries = 0; tries < 2 && !ask(); ++tries) id = 0;
  return id == allocation.id;
}

bool initialised() {
  if (find_driver() == nullptr) return false;
  CUcontext current = nullptr;
  const CUresult result = driver().cuCtxGetCurrent(&current);
  return result != CUDA_ERROR_NOT_INITIALIZED && result != CUDA_ERROR_DEINITIALIZED &&
         result != CUDA_ERROR_STUB_LIBRARY;
}

}  // namespace rondo::cuda

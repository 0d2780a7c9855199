#include "cuda/pointer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "base/random.h"
#include "base/span.h"
#include "cuda/driver.h"
#include "cuda/host_ranges.h"
#include "net/mailbox.h"

namespace rondo::cuda {
namespace {

const Driver* driver_to_ask(uint64_t address) {
  return rondo_on_heap_or_stack(address) ? nullptr : find_driver();
}

// A process whose GPU has faulted may still make calls on host buffers, as to report that.
bool is_surely_host(uint64_t address, CUresult failure) {
  return failure == CUDA_ERROR_NOT_INITIALIZED || failure == CUDA_ERROR_DEINITIALIZED ||
         host_can_read(address);
}

}  // namespace

bool host_can_read(uint64_t address) {
  // The kernel refuses to read device memory, where this process would crash.
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  const bool readable = write(ends[1], reinterpret_cast<const void*>(address), 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return readable;
}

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
  uint64_t handle_types = 0;
  CUmemoryPool pool = nullptr;
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                 CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                 CU_POINTER_ATTRIBUTE_CONTEXT,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                 CU_POINTER_ATTRIBUTE_BUFFER_ID,
                                 CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                 CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                                 CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES,
                                 CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  void* values[] = {&type,     &managed,    &exportable, &found.context, &found.ordinal,
                    &found.id, &found.base, &found.size, &handle_types,  &pool};
  const CUresult result = cuda->cuPointerGetAttributes(std::size(names), names, values, address);
  if (result != CUDA_SUCCESS && is_surely_host(address, result)) return {};
  check(result, "cuPointerGetAttributes");
  if (type != CU_MEMORYTYPE_DEVICE && managed == 0) return {};
  found.on_device = true;
  found.managed = managed != 0;
  if (found.managed) return found;
  if (exportable != 0) {
    found.sharing = Sharing::kLegacyIpc;
  } else if ((handle_types & CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) != 0) {
    found.sharing = pool != nullptr ? Sharing::kPool : Sharing::kChunks;
  }
  return found;
}

Allocation chunks_between(uint64_t first, uint64_t last, std::vector<uint64_t>* sizes) {
  Allocation run;
  run.on_device = true;
  for (size_t count = 0; count < net::Letter::kMostFiles; ++count) {
    Allocation chunk;
    uint64_t handle_types = 0;
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_BUFFER_ID, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
        CU_POINTER_ATTRIBUTE_MAPPING_SIZE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES};
    void* values[] = {&chunk.id, &chunk.base, &chunk.size, &chunk.ordinal, &handle_types};
    const uint64_t address = count == 0 ? first : run.base + run.size;
    if (driver().cuPointerGetAttributes(std::size(names), names, values, address) != CUDA_SUCCESS ||
        (handle_types & CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) == 0 ||
        (count != 0 && chunk.ordinal != run.ordinal)) {
      break;
    }
    if (count == 0) run.base = chunk.base;
    run.ordinal = chunk.ordinal;
    run.size += chunk.size;
    // The top bit keeps it apart from the driver's own ids, and from addresses.
    run.id = digest_of({run.id, chunk.id}) | uint64_t{1} << 63;
    if (sizes != nullptr) sizes->push_back(chunk.size);
    if (!run.contains(last)) continue;
    run.sharing = Sharing::kChunks;
    break;
  }
  return run;
}

// The driver does not tell, but it maps a page into the process only while that is on the host.
bool resides_on_host(uint64_t address, uint64_t bytes) {
  static const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t start = round_down(address, page);
  std::vector<unsigned char> pages(divide_up(address + bytes - start, page));
  return mincore(reinterpret_cast<void*>(start), address + bytes - start, pages.data()) == 0 &&
         std::all_of(pages.begin(), pages.end(),
                     [](unsigned char state) { return (state & 1) != 0; });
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

uint64_t id_at(uint64_t address) {
  uint64_t id = 0;
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  void* value = &id;
  const auto ask = [&] {
    return driver().cuPointerGetAttributes(1, &name, &value, address) == CUDA_SUCCESS;
  };
  // To take a living context for dead would leak all that Rondo has in it.
  for (int tries = 0; tries < 2 && !ask(); ++tries) id = 0;
  return id;
}

bool still_exists(const Allocation& allocation) {
  if (allocation.sharing != Sharing::kChunks) return id_at(allocation.base) == allocation.id;
  return chunks_between(allocation.base, allocation.base + allocation.size - 1).id == allocation.id;
}

bool initialised() {
  if (find_driver() == nullptr) return false;
  CUcontext current = nullptr;
  const CUresult result = driver().cuCtxGetCurrent(&current);
  return result != CUDA_ERROR_NOT_INITIALIZED && result != CUDA_ERROR_DEINITIALIZED &&
         result != CUDA_ERROR_STUB_LIBRARY;
}

}  // namespace rondo::cuda

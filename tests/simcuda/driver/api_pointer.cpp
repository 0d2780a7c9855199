// Pointer queries. Attributes need no current context.
#include <cstring>

#include "driver.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::Kind;
using simcuda::Region;
using simcuda::require;

namespace {

// Each field has the type that its attribute is returned in. All are zero for an unknown pointer.
struct Attributes {
  uint64_t context = 0;
  unsigned memory_type = 0;
  CUdeviceptr device_pointer = 0;
  uint64_t host_pointer = 0;
  unsigned long long buffer_id = 0;
  unsigned is_managed = 0;
  int device = 0;
  unsigned is_exportable = 0;
  CUdeviceptr range_start = 0;
  size_t range_bytes = 0;
  CUdeviceptr mapping_start = 0;
  size_t mapping_bytes = 0;
  uint64_t handle_types = 0;
  CUmemoryPool pool = nullptr;
};

Attributes attributes_of(const Region& region, CUdeviceptr address) {
  Attributes known;
  known.context = region.context ? simcuda::address_of(region.context->handle) : 0;
  known.memory_type = in_host_memory(region) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  known.device_pointer = address;
  known.host_pointer = host_can_access(region) ? address : 0;
  known.buffer_id = region.buffer_id;
  known.is_managed = region.kind == Kind::kManaged ? 1 : 0;
  known.device = region.device;
  known.is_exportable = region.kind == Kind::kDevice ? 1 : 0;
  // For virtual memory the documented range is the reservation, mapped or not.
  known.range_start = region.reservation ? region.reservation->address : region.address;
  known.range_bytes = region.reservation ? region.reservation->bytes : region.bytes;
  known.mapping_start = region.address;
  known.mapping_bytes = region.bytes;
  known.pool = region.pool;
  if (region.pool != nullptr || (region.chunk && region.chunk->exportable))
    known.handle_types = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  return known;
}

void store(const Attributes& known, CUpointer_attribute attribute, void* result) {
  require(result != nullptr);
  const auto give = [result](auto value) { std::memcpy(result, &value, sizeof value); };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return give(known.context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return give(known.memory_type);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return give(known.device_pointer);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return give(known.host_pointer);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return give(known.buffer_id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give(known.is_managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(known.device);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: return give(known.is_exportable);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(known.range_start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(known.range_bytes);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return give(known.mapping_start);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return give(known.mapping_bytes);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: return give(known.handle_types);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return give(simcuda::address_of(known.pool));
    default:
      throw simcuda::Error{CUDA_ERROR_NOT_SUPPORTED,
                           "attribute " + std::to_string(attribute) + " is not simulated"};
  }
}

}  // namespace

CUresult cuPointerGetAttribute(void* result, CUpointer_attribute attribute, CUdeviceptr address) {
  return entry(__func__, [&](Driver& driver) {
    const auto region = driver.memory.containing(address);
    require(region && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || host_can_access(*region)));
    store(attributes_of(*region, address), attribute, result);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** results,
                                CUdeviceptr address) {
  return entry(__func__, [&](Driver& driver) {
    require(attributes != nullptr && results != nullptr);
    const auto region = driver.memory.containing(address);
    const Attributes known = region ? attributes_of(*region, address) : Attributes();
    for (unsigned i = 0; i < count; ++i) store(known, attributes[i], results[i]);
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  return entry(__func__, [&](Driver& driver) {
    driver.current_context();
    const auto region = driver.memory.containing(address);
    require(region != nullptr, CUDA_ERROR_NOT_FOUND);
    if (start != nullptr) *start = region->address;
    if (bytes != nullptr) *bytes = region->bytes;
  });
}

// Calls that Rondo never makes, and that a CUDA-aware Open MPI or UCX needs.
#include <string_view>

#include "driver.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::out;
using simcuda::require;

namespace {

// UCX asks for copies to be more synchronous. To leave them as they are is the stricter test.
CUresult set_context_flags(unsigned /*flags*/) {
  return entry("cuCtxSetFlags", [](Driver& driver) { driver.current_context(); });
}

CUresult unsupported(const char* function) {
  return entry(function, [](Driver&) { require(false, CUDA_ERROR_NOT_SUPPORTED); });
}

}  // namespace

CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  return entry(__func__, [&](Driver& driver) {
    require(value != nullptr && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS &&
            driver.memory.containing(address));
  });
}

CUresult cuGetProcAddress(const char* name, void** function, int /*version*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
  return entry(__func__, [&](Driver&) {
    const bool known = name == std::string_view("cuCtxSetFlags");
    out(function) = known ? reinterpret_cast<void*>(set_context_flags) : nullptr;
    if (status != nullptr)
      *status = known ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  });
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned* version) {
  return entry(__func__, [&](Driver& driver) {
    require(driver.contexts.count(context) != 0, CUDA_ERROR_INVALID_CONTEXT);
    out(version) = 3020;
  });
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return entry(__func__, [&](Driver& driver) {
    const auto chunk = driver.chunks.find(handle);
    require(chunk != driver.chunks.end());
    out(properties) = {};
    properties->type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties->location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties->location.id = chunk->second->device;
  });
}

CUresult cuMemRangeGetAttribute(void* /*value*/, size_t /*value_bytes*/,
                                CUmem_range_attribute /*attribute*/, CUdeviceptr /*address*/,
                                size_t /*bytes*/) {
  return unsupported(__func__);
}

CUresult cuStreamAddCallback(CUstream /*stream*/, CUstreamCallback /*callback*/, void* /*argument*/,
                             unsigned /*flags*/) {
  return unsupported(__func__);
}

#ifdef cuDeviceGetUuid
// Its name in libraries that were built with CUDA 12.
#undef cuDeviceGetUuid
extern "C" CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device);

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) { return cuDeviceGetUuid_v2(uuid, device); }
#define cuDeviceGetUuid cuDeviceGetUuid_v2
#endif

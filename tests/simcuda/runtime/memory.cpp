// Allocation, copies, pointer queries and IPC.
#include <array>
#include <cstring>

#include "../driver/os.h"
#include "runtime.h"

using simcuda::address_of;
using simcuda::pointer_to;
using simcuda::runtime::forward;
using simcuda::runtime::with_context;
using simcuda::runtime::with_driver;

namespace {

// For driver functions whose first argument receives a device address.
template <class Function, class... Arguments>
cudaError_t get_pointer(Function function, void** pointer, Arguments... arguments) {
  return with_context([&] {
    if (pointer == nullptr) return CUDA_ERROR_INVALID_VALUE;
    CUdeviceptr address = 0;
    const CUresult result = function(&address, arguments...);
    *pointer = pointer_to(address);
    return result;
  });
}

// Unlike the driver, the runtime answers a request for no bytes with a null pointer.
CUresult allocate_nothing(CUdeviceptr* /*address*/) { return CUDA_SUCCESS; }

}  // namespace

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return forward(cuMemGetInfo, free_bytes, total_bytes);
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  if (bytes == 0) return get_pointer(allocate_nothing, pointer);
  return get_pointer(cuMemAlloc, pointer, bytes);
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  if (bytes == 0) return get_pointer(allocate_nothing, pointer);
  return get_pointer(cuMemAllocManaged, pointer, bytes, flags);
}

cudaError_t cudaFree(void* pointer) { return forward(cuMemFree, address_of(pointer)); }

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return get_pointer(cuMemAllocAsync, pointer, bytes, stream);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return forward(cuMemFreeAsync, address_of(pointer), stream);
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return forward(cuMemAllocHost, pointer, bytes);
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return forward(cuMemHostAlloc, pointer, bytes, flags);
}

cudaError_t cudaFreeHost(void* pointer) { return forward(cuMemFreeHost, pointer); }

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return forward(cuMemHostRegister, pointer, bytes, flags);
}

cudaError_t cudaHostUnregister(void* pointer) { return forward(cuMemHostUnregister, pointer); }

cudaError_t cudaHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags) {
  return get_pointer(cuMemHostGetDevicePointer, device_pointer, host_pointer, flags);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  switch (kind) {
    case cudaMemcpyHostToDevice: return forward(cuMemcpyHtoD, address_of(to), from, bytes);
    case cudaMemcpyDeviceToHost: return forward(cuMemcpyDtoH, to, address_of(from), bytes);
    case cudaMemcpyDeviceToDevice:
      return forward(cuMemcpyDtoD, address_of(to), address_of(from), bytes);
    default: return forward(cuMemcpy, address_of(to), address_of(from), bytes);
  }
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  switch (kind) {
    case cudaMemcpyHostToDevice:
      return forward(cuMemcpyHtoDAsync, address_of(to), from, bytes, stream);
    case cudaMemcpyDeviceToHost:
      return forward(cuMemcpyDtoHAsync, to, address_of(from), bytes, stream);
    case cudaMemcpyDeviceToDevice:
      return forward(cuMemcpyDtoDAsync, address_of(to), address_of(from), bytes, stream);
    default: return forward(cuMemcpyAsync, address_of(to), address_of(from), bytes, stream);
  }
}

cudaError_t cudaMemset(void* pointer, int value, size_t bytes) {
  return forward(cuMemsetD8, address_of(pointer), static_cast<unsigned char>(value), bytes);
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t bytes, cudaStream_t stream) {
  return forward(cuMemsetD8Async, address_of(pointer), static_cast<unsigned char>(value), bytes,
                 stream);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return with_driver([&] {
    if (attributes == nullptr) return CUDA_ERROR_INVALID_VALUE;
    *attributes = {};
    unsigned is_managed = 0;
    std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                     CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                     CU_POINTER_ATTRIBUTE_IS_MANAGED};
    // The two APIs number unknown, host and device memory alike.
    std::array<void*, names.size()> results{
        &attributes->type, &attributes->device, static_cast<void*>(&attributes->devicePointer),
        static_cast<void*>(&attributes->hostPointer), &is_managed};
    const CUresult result =
        cuPointerGetAttributes(names.size(), names.data(), results.data(), address_of(pointer));
    if (is_managed != 0) attributes->type = cudaMemoryTypeManaged;
    if (attributes->type == cudaMemoryTypeUnregistered) attributes->device = cudaInvalidDeviceId;
    return result;
  });
}

static_assert(sizeof(cudaIpcMemHandle_t) == sizeof(CUipcMemHandle));

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  return forward(cuIpcGetMemHandle, reinterpret_cast<CUipcMemHandle*>(handle), address_of(pointer));
}

cudaError_t cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned flags) {
  CUipcMemHandle driver_handle;
  std::memcpy(driver_handle.reserved, handle.reserved, sizeof handle.reserved);
  return get_pointer(cuIpcOpenMemHandle, pointer, driver_handle, flags);
}

cudaError_t cudaIpcCloseMemHandle(void* pointer) {
  return forward(cuIpcCloseMemHandle, address_of(pointer));
}

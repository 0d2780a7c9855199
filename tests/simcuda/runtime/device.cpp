// Device selection, and the primary contexts that the runtime holds.
#include <mutex>

#include "../driver/settings.h"
#include "runtime.h"

using simcuda::runtime::forward;
using simcuda::runtime::with_driver;

namespace {

thread_local int selected_device = 0;

// The runtime holds one reference to each primary context that it has used.
std::mutex references_mutex;
std::bitset<simcuda::kMaxGpus> referenced;

CUresult bind_primary(int device) {
  const std::lock_guard lock(references_mutex);
  CUcontext context = nullptr;
  const CUresult result = cuDevicePrimaryCtxRetain(&context, device);
  if (result != CUDA_SUCCESS) return result;
  if (referenced[static_cast<size_t>(device)]) cuDevicePrimaryCtxRelease(device);
  referenced.set(static_cast<size_t>(device));
  selected_device = device;
  return cuCtxSetCurrent(context);
}

int current_device() {
  CUdevice device = 0;
  return cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : selected_device;
}

}  // namespace

CUresult simcuda::runtime::bind_context() {
  return cuCtxGetDevice(&selected_device) == CUDA_SUCCESS ? CUDA_SUCCESS
                                                          : bind_primary(selected_device);
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (count != nullptr) *count = 0;
  return with_driver([&] { return cuDeviceGetCount(count); });
}

cudaError_t cudaSetDevice(int device) {
  return with_driver([&] { return bind_primary(device); });
}

cudaError_t cudaGetDevice(int* device) {
  return with_driver([&] { return cuDeviceGet(device, current_device()); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return with_driver([&] {
    return cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device);
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return with_driver([&] {
    if (properties == nullptr) return CUDA_ERROR_INVALID_VALUE;
    *properties = {};
    cuDeviceGetName(properties->name, sizeof properties->name, device);
    cuDeviceGetUuid(&properties->uuid, device);
    cuDeviceGetAttribute(&properties->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuDeviceGetAttribute(&properties->multiProcessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                         device);
    return cuDeviceTotalMem(&properties->totalGlobalMem, device);
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  return with_driver([&] { return cuDeviceGetPCIBusId(id, length, device); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return with_driver([&] { return cuDeviceCanAccessPeer(can_access, device, peer); });
}

cudaError_t cudaDeviceSynchronize() { return forward(cuCtxSynchronize); }

cudaError_t cudaDeviceReset() {
  return with_driver([] {
    selected_device = current_device();
    return cuDevicePrimaryCtxReset(selected_device);
  });
}

#include "harness/driver.h"

#include <dlfcn.h>

#include <map>
#include <string>
#include <utility>

#include "harness/job.h"

// Expands `function` first, since cuda.h turns many names into versioned ones.
#define QUOTED(text) #text
#define ENTRY(function) reinterpret_cast<decltype(&(function))>(entry_named(QUOTED(function)))
#define DRIVER(function, ...) must_succeed(ENTRY(function)(__VA_ARGS__), #function)

namespace rondo::test {
namespace {

constexpr const char* kDriver = "libcuda.so.1";

void* entry_named(const char* name) {
  static void* const library = dlopen(kDriver, RTLD_NOW);
  void* entry = library == nullptr ? nullptr : dlsym(library, name);
  if (entry == nullptr) abort_job(std::string("the CUDA driver has no ") + name);
  return entry;
}

void must_succeed(CUresult result, const char* what) {
  if (result != CUDA_SUCCESS) abort_job(std::string(what) + " returned " + std::to_string(result));
}

std::map<int, CUmemoryPool>& exportable_pools() {
  thread_local std::map<int, CUmemoryPool> pools;
  return pools;
}

}  // namespace

void must(cudaError_t result, const char* what) {
  if (result != cudaSuccess) abort_job(std::string(what) + ": " + cudaGetErrorString(result));
}

int visible_gpus() {
  int count = 0;
  return !host_only() && cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

void select_gpu(int shift) {
  if (host_only()) return;
  if (visible_gpus() == 0) abort_job("this rank has no GPU");
  must(cudaSetDevice((world_rank() + shift) % visible_gpus()), "cudaSetDevice");
  must(cudaFree(nullptr), "creating the primary context");
}

int current_gpu() {
  int device = 0;
  must(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

bool under_mps() {
  // CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which the first headers and drivers of CUDA 12 lack.
  constexpr auto kMpsEnabled = static_cast<CUdevice_attribute>(133);
  int enabled = 0;
  if (visible_gpus() != 0) ENTRY(cuDeviceGetAttribute)(&enabled, kMpsEnabled, 0);
  return enabled != 0;
}

bool cuda_is_initialized() {
  int count = 0;
  return dlopen(kDriver, RTLD_NOW | RTLD_NOLOAD) != nullptr &&
         ENTRY(cuDeviceGetCount)(&count) != CUDA_ERROR_NOT_INITIALIZED;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent, &context);
  return context;
}

bool has_primary_context(int device) {
  unsigned flags = 0;
  int active = 0;
  DRIVER(cuDevicePrimaryCtxGetState, device, &flags, &active);
  return active != 0;
}

PrivateContext::PrivateContext() {
#if CUDA_VERSION >= 13000
  DRIVER(cuCtxCreate, &context_, nullptr, 0, current_gpu());
#else
  DRIVER(cuCtxCreate, &context_, 0, current_gpu());
#endif
}

PrivateContext::~PrivateContext() { DRIVER(cuCtxDestroy, context_); }

void* allocate_from_exportable_pool(std::size_t bytes) {
  CUmemoryPool& pool = exportable_pools()[current_gpu()];
  if (pool == nullptr) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.handleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, current_gpu()};
    DRIVER(cuMemPoolCreate, &pool, &properties);
  }
  CUdeviceptr address = 0;
  DRIVER(cuMemAllocFromPoolAsync, &address, bytes, pool, nullptr);
  return reinterpret_cast<void*>(address);
}

void destroy_exportable_pools() {
  for (const auto& [gpu, pool] : std::exchange(exportable_pools(), {}))
    DRIVER(cuMemPoolDestroy, pool);
}

VirtualRange::VirtualRange(std::size_t bytes, bool exportable) {
  if (exportable) properties_.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties_.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties_.location.id = current_gpu();
  std::size_t granule = 0;
  DRIVER(cuMemGetAllocationGranularity, &granule, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  chunk_ = ((bytes / granule) + 1) * granule;
  DRIVER(cuMemAddressReserve, &base_, 2 * chunk_, 0, 0, 0);
  map_chunk(base_);
  map_chunk(base_ + chunk_);
}

VirtualRange::~VirtualRange() {
  DRIVER(cuMemUnmap, base_, chunk_);
  DRIVER(cuMemUnmap, base_ + chunk_, chunk_);
  DRIVER(cuMemAddressFree, base_, 2 * chunk_);
}

char* VirtualRange::seam() const { return reinterpret_cast<char*>(base_ + chunk_); }

void VirtualRange::replace_second_chunk() {
  DRIVER(cuMemUnmap, base_ + chunk_, chunk_);
  map_chunk(base_ + chunk_);
}

void VirtualRange::map_chunk(CUdeviceptr address) {
  CUmemGenericAllocationHandle memory = 0;
  DRIVER(cuMemCreate, &memory, chunk_, &properties_, 0);
  DRIVER(cuMemMap, address, chunk_, 0, memory, 0);
  DRIVER(cuMemRelease, memory);
  const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  DRIVER(cuMemSetAccess, address, chunk_, &access, 1);
}

}  // namespace rondo::test

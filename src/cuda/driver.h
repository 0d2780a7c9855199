// The CUDA driver API, loaded at run time so that Rondo also loads where there is no driver.
#pragma once

#include <cuda.h>

#include "base/error.h"

// The fatbin of src/cuda/kernels.
extern "C" const unsigned char rondo_kernel_image[];

namespace rondo::cuda {

#define RONDO_DRIVER_FUNCTIONS(X)       \
  X(cuInit)                             \
  X(cuGetErrorName)                     \
  X(cuDeviceGet)                        \
  X(cuDeviceGetCount)                   \
  X(cuDeviceGetName)                    \
  X(cuDeviceGetUuid)                    \
  X(cuDeviceGetAttribute)               \
  X(cuDeviceGetPCIBusId)                \
  X(cuDeviceCanAccessPeer)              \
  X(cuDeviceGetP2PAttribute)            \
  X(cuCtxEnablePeerAccess)              \
  X(cuDriverGetVersion)                 \
  X(cuDeviceTotalMem)                   \
  X(cuDevicePrimaryCtxRetain)           \
  X(cuDevicePrimaryCtxRelease)          \
  X(cuDevicePrimaryCtxGetState)         \
  X(cuCtxGetCurrent)                    \
  X(cuCtxSetCurrent)                    \
  X(cuCtxPushCurrent)                   \
  X(cuCtxPopCurrent)                    \
  X(cuCtxGetDevice)                     \
  X(cuCtxSynchronize)                   \
  X(cuCtxGetId)                         \
  X(cuCtxGetStreamPriorityRange)        \
  X(cuPointerGetAttributes)             \
  X(cuMemGetInfo)                       \
  X(cuMemAlloc)                         \
  X(cuMemAllocAsync)                    \
  X(cuMemAllocManaged)                  \
  X(cuMemGetAllocationGranularity)      \
  X(cuMemAddressReserve)                \
  X(cuMemAddressFree)                   \
  X(cuMemCreate)                        \
  X(cuMemRelease)                       \
  X(cuMemMap)                           \
  X(cuMemUnmap)                         \
  X(cuMemRetainAllocationHandle)        \
  X(cuMemExportToShareableHandle)       \
  X(cuMemImportFromShareableHandle)     \
  X(cuMemPoolExportToShareableHandle)   \
  X(cuMemPoolImportFromShareableHandle) \
  X(cuMemPoolExportPointer)             \
  X(cuMemPoolImportPointer)             \
  X(cuMemPoolSetAccess)                 \
  X(cuMemPoolDestroy)                   \
  X(cuMemSetAccess)                     \
  X(cuMemFree)                          \
  X(cuMemAllocHost)                     \
  X(cuMemFreeHost)                      \
  X(cuMemHostRegister)                  \
  X(cuMemHostUnregister)                \
  X(cuMemHostGetDevicePointer)          \
  X(cuMemcpyHtoD)                       \
  X(cuMemcpyDtoH)                       \
  X(cuMemcpyHtoDAsync)                  \
  X(cuMemcpyDtoHAsync)                  \
  X(cuMemcpyDtoDAsync)                  \
  X(cuMemsetD8Async)                    \
  X(cuStreamCreate)                     \
  X(cuStreamCreateWithPriority)         \
  X(cuStreamDestroy)                    \
  X(cuStreamGetCtx)                     \
  X(cuStreamQuery)                      \
  X(cuStreamSynchronize)                \
  X(cuStreamBeginCapture)               \
  X(cuStreamEndCapture)                 \
  X(cuStreamIsCapturing)                \
  X(cuThreadExchangeStreamCaptureMode)  \
  X(cuEventCreate)                      \
  X(cuEventRecord)                      \
  X(cuEventQuery)                       \
  X(cuEventDestroy)                     \
  X(cuModuleLoadData)                   \
  X(cuModuleGetFunction)                \
  X(cuFuncGetAttribute)                 \
  X(cuModuleUnload)                     \
  X(cuGraphCreate)                      \
  X(cuGraphAddKernelNode)               \
  X(cuGraphDestroy)                     \
  X(cuGraphDebugDotPrint)               \
  X(cuGraphInstantiateWithFlags)        \
  X(cuGraphLaunch)                      \
  X(cuGraphExecDestroy)                 \
  X(cuLaunchKernel)                     \
  X(cuLaunchKernelEx)                   \
  X(cuIpcGetMemHandle)                  \
  X(cuIpcOpenMemHandle)                 \
  X(cuIpcCloseMemHandle)

// cuda.h's macros give each member, and the symbol that it is loaded from, its versioned name.
struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define RONDO_MEMBER(function) decltype(&::function) function;
  RONDO_DRIVER_FUNCTIONS(RONDO_MEMBER)
#undef RONDO_MEMBER
  // Null before CUDA 12.5.
  CUresult (*cuCtxRecordEvent)(CUcontext, CUevent);
  // The first function that this driver is too old to have, or null.
  const char* missing;
};

// Loads the library on first use, without initialising CUDA. Null if it is not installed.
const Driver* find_driver();

// For code that runs only once the driver is known to be there.
inline const Driver& driver() { return *find_driver(); }

// Whether a function that releases a resource first waits for every kernel in the context.
bool waits_for_kernels(const void* release);

// CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which the first headers and drivers of CUDA 12 lack.
constexpr auto kMpsEnabled = static_cast<CUdevice_attribute>(133);

// "cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY"
std::string describe(const char* function, CUresult result);

inline void check(CUresult result, const char* function) {
  if (result != CUDA_SUCCESS) throw Error(ErrorKind::kDevice, describe(function, result));
}

// For set-up calls, whose failure leaves other paths open.
inline void require(CUresult result, const char* function, Fallback reason) {
  if (result == CUDA_SUCCESS) return;
  throw NeedsFallback(result == CUDA_ERROR_OUT_OF_MEMORY ? Fallback::k_memory : reason,
                      describe(function, result));
}

}  // namespace rondo::cuda

// Calls a driver function and throws Error if it fails.
#define RONDO_CUDA(function, ...) \
  ::rondo::cuda::check(::rondo::cuda::driver().function(__VA_ARGS__), #function)

// Calls a driver function and throws NeedsFallback if it fails.
#define RONDO_CUDA_OR_FALL_BACK(reason, function, ...)                             \
  ::rondo::cuda::require(::rondo::cuda::driver().function(__VA_ARGS__), #function, \
                         ::rondo::Fallback::k_##reason)

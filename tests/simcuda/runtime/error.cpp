// The thread's last error, and the runtime's names for errors.
#include <utility>

#include "runtime.h"

namespace {

thread_local cudaError_t last_error = cudaSuccess;

constexpr const char* kUnrecognized = "unrecognized error code";

}  // namespace

cudaError_t simcuda::runtime::conclude(CUresult result) {
  const auto error = static_cast<cudaError_t>(result);
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorString(cudaError_t error) {
  const char* text = nullptr;
  cuGetErrorString(static_cast<CUresult>(error), &text);
  return text != nullptr ? text : kUnrecognized;
}

#define NAME(error) \
  case error: return #error

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    NAME(cudaSuccess);
    NAME(cudaErrorInvalidValue);
    NAME(cudaErrorMemoryAllocation);
    NAME(cudaErrorInitializationError);
    NAME(cudaErrorNoDevice);
    NAME(cudaErrorInvalidDevice);
    NAME(cudaErrorDeviceUninitialized);
    NAME(cudaErrorAlreadyMapped);
    NAME(cudaErrorPeerAccessUnsupported);
    NAME(cudaErrorOperatingSystem);
    NAME(cudaErrorInvalidResourceHandle);
    NAME(cudaErrorNotReady);
    NAME(cudaErrorIllegalAddress);
    NAME(cudaErrorContextIsDestroyed);
    NAME(cudaErrorHostMemoryAlreadyRegistered);
    NAME(cudaErrorHostMemoryNotRegistered);
    NAME(cudaErrorNotPermitted);
    NAME(cudaErrorNotSupported);
    NAME(cudaErrorIllegalState);
    NAME(cudaErrorStreamCaptureUnsupported);
    NAME(cudaErrorStreamCaptureInvalidated);
    NAME(cudaErrorStreamCaptureImplicit);
    NAME(cudaErrorStreamCaptureWrongThread);
    NAME(cudaErrorUnknown);
    default: return kUnrecognized;
  }
}

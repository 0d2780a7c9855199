#include "error.h"

#include <cstdio>

namespace simcuda {
namespace {

struct KnownError {
  CUresult code;
  const char* name;
  const char* text;
};

#define KNOWN_ERROR(name, text) \
  { CUDA_ERROR_##name, "CUDA_ERROR_" #name, text }

// What the simulator returns, and what is worth injecting.
constexpr KnownError kKnownErrors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    KNOWN_ERROR(INVALID_VALUE, "invalid argument"),
    KNOWN_ERROR(OUT_OF_MEMORY, "out of memory"),
    KNOWN_ERROR(NOT_INITIALIZED, "initialization error"),
    KNOWN_ERROR(DEINITIALIZED, "driver shutting down"),
    KNOWN_ERROR(NO_DEVICE, "no CUDA-capable device is detected"),
    KNOWN_ERROR(INVALID_DEVICE, "invalid device ordinal"),
    KNOWN_ERROR(INVALID_IMAGE, "device kernel image is invalid"),
    KNOWN_ERROR(INVALID_CONTEXT, "invalid device context"),
    KNOWN_ERROR(MAP_FAILED, "mapping of buffer object failed"),
    KNOWN_ERROR(ALREADY_MAPPED, "resource already mapped"),
    KNOWN_ERROR(NO_BINARY_FOR_GPU, "no kernel image is available for this device"),
    KNOWN_ERROR(ECC_UNCORRECTABLE, "uncorrectable ECC error"),
    KNOWN_ERROR(PEER_ACCESS_UNSUPPORTED, "peer access is not supported between these devices"),
    KNOWN_ERROR(UNSUPPORTED_PTX_VERSION, "the PTX is too new for this driver"),
    KNOWN_ERROR(OPERATING_SYSTEM, "an operating system call failed"),
    KNOWN_ERROR(INVALID_HANDLE, "invalid resource handle"),
    KNOWN_ERROR(ILLEGAL_STATE, "not possible in the present state"),
    KNOWN_ERROR(NOT_FOUND, "named symbol not found"),
    KNOWN_ERROR(NOT_READY, "device not ready"),
    KNOWN_ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    KNOWN_ERROR(LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    KNOWN_ERROR(CONTEXT_IS_DESTROYED, "context is destroyed"),
    KNOWN_ERROR(TOO_MANY_PEERS, "peer mapping resources exhausted"),
    KNOWN_ERROR(HOST_MEMORY_ALREADY_REGISTERED, "part of the range is already registered"),
    KNOWN_ERROR(HOST_MEMORY_NOT_REGISTERED, "the pointer is not registered"),
    KNOWN_ERROR(LAUNCH_FAILED, "unspecified launch failure"),
    KNOWN_ERROR(NOT_PERMITTED, "operation not permitted"),
    KNOWN_ERROR(NOT_SUPPORTED, "operation not supported"),
    KNOWN_ERROR(STREAM_CAPTURE_UNSUPPORTED, "not permitted while a stream is capturing"),
    KNOWN_ERROR(STREAM_CAPTURE_INVALIDATED, "an earlier error invalidated the capture"),
    KNOWN_ERROR(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream"),
    KNOWN_ERROR(STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture"),
    KNOWN_ERROR(UNKNOWN, "unknown error"),
};

CUresult describe(CUresult code, const char* KnownError::*field, const char** result) {
  if (result == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *result = nullptr;
  for (const KnownError& known : kKnownErrors) {
    if (known.code == code) *result = known.*field;
  }
  return *result != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

std::optional<CUresult> error_named(std::string_view name) {
  const std::string prefixed = "CUDA_ERROR_" + std::string(name);
  for (const KnownError& known : kKnownErrors) {
    if (known.code == CUDA_SUCCESS) continue;
    if (known.name == name || known.name == prefixed) return known.code;
  }
  return std::nullopt;
}

void complain(const std::string& message) {
  static_cast<void>(std::fprintf(stderr, "simcuda: %s\n", message.c_str()));
}

}  // namespace simcuda

CUresult cuGetErrorName(CUresult error, const char** name) {
  return simcuda::describe(error, &simcuda::KnownError::name, name);
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return simcuda::describe(error, &simcuda::KnownError::text, text);
}

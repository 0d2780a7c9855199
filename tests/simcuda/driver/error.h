// Driver errors: exceptions inside the simulator, CUresult at its boundary.
#pragma once

#include <cuda.h>

#include <optional>
#include <string>
#include <string_view>

namespace simcuda {

struct Error {
  CUresult code;
  // Printed if not empty: for misuse that a real driver may answer with a crash, which a caller
  // that ignores the code would otherwise never notice.
  std::string complaint = {};
};

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Error{otherwise};
}

// The caller's variable for a result.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

// Takes a name with or without its CUDA_ERROR_ prefix.
std::optional<CUresult> error_named(std::string_view name);

void complain(const std::string& message);

}  // namespace simcuda

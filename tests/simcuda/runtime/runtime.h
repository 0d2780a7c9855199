// The runtime API as a layer on the driver double: implicit contexts and the last error.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "../runtime_hook.h"

namespace simcuda::runtime {

// Makes the selected device's primary context current, unless the thread has a live context.
CUresult bind_context();

// Records a failure as the thread's last error. The two APIs number their errors alike.
cudaError_t conclude(CUresult result);

// Runs driver calls that need no context.
template <class Body>
cudaError_t with_driver(const Body& body) {
  simcuda_set_in_runtime(true);
  CUresult result = cuInit(0);
  if (result == CUDA_SUCCESS) result = body();
  simcuda_set_in_runtime(false);
  return conclude(result);
}

template <class Body>
cudaError_t with_context(const Body& body) {
  return with_driver([&] {
    const CUresult result = bind_context();
    return result == CUDA_SUCCESS ? body() : result;
  });
}

// Most of the runtime: one driver function with the same arguments.
template <class Function, class... Arguments>
cudaError_t forward(Function function, Arguments... arguments) {
  return with_context([&] { return function(arguments...); });
}

}  // namespace simcuda::runtime

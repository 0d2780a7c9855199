// A kernel as it runs on the worker thread.
#pragma once

#include "driver.h"

namespace simcuda {

// Call without the lock. Throws CUDA_ERROR_ILLEGAL_ADDRESS if the kernel strays.
void run_kernel(Driver& driver, const Function& function, const void* parameter, unsigned blocks,
                unsigned threads);

}  // namespace simcuda

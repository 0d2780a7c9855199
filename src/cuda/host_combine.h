// The kernels' operators on host memory, with the bits that they give in reproducible mode.
#pragma once

#include <cstddef>

#include "base/reduction.h"

namespace rondo::cuda {

// out = left (op) right or, if `right` is null, out = left. Any of them may be the same memory, and
// none need be aligned. There must be a kernel for the reduction.
void combine_on_host(Reduction reduction, const void* left, const void* right, void* out,
                     size_t count);

}  // namespace rondo::cuda

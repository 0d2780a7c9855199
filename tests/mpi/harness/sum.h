// An Allreduce of integers on memory that the test provides, for tests about that memory.
#pragma once

#include "harness/communicator.h"

namespace rondo::test {

struct SumBuffers {
  void* send;
  void* receive;
  long bytes;
};

// Fills the input with values that depend on `round`, sums, and fails unless the result is right.
void check_sum(const Communicator& communicator, const SumBuffers& buffers, int round);

}  // namespace rondo::test

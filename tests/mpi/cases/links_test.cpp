// The algorithms that follow from the kinds of link between a node's GPUs.

#include <gtest/gtest.h>

#include "harness/check.h"

namespace rondo::test {
namespace {

// 4 MiB, from which slow links are spared.
constexpr int kCountForARing = 1 << 20;

void expect_algorithm(const char* collective, int count, Memory memory, const char* counter) {
  Call call(collective, Form::kBlocking, count);
  call.choices = {all_in(memory)};
  SCOPED_TRACE(collective);
  expect_count(check_data(call, Communicator::everyone()), counter, 1);
}

// For a job with a GPU for each rank, of which some pairs have slower links than others.
TEST(UnevenLinks, LargeCallsTakeARing) {
  for (const Memory memory : {Memory::kDevice, Memory::kAsync}) {
    for (const char* name : {"Allreduce", "Bcast", "Reduce"})
      expect_algorithm(name, kCountForARing + 3, memory, "algorithm_ring");
    for (const char* name : {"Allgather", "Reduce_scatter_block"})
      expect_algorithm(name, kCountForARing / 4 + 3, memory, "algorithm_ring");
  }
}

// The same, with equal links.
TEST(EvenLinks, ALargeBcastIsScatteredAndGathered) {
  for (const Memory memory : {Memory::kDevice, Memory::kAsync}) {
    for (const char* name : {"Allreduce", "Bcast"})
      expect_algorithm(name, kCountForARing + 3, memory, "algorithm_two_shot");
  }
}

}  // namespace
}  // namespace rondo::test

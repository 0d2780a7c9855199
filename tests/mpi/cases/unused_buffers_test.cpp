// Device buffers that a call names and does not use. Open MPI 5.0.7, with its CUDA support on, pops
// the thread's context if it is shown memory that belongs to none.

#include <gtest/gtest.h>

#include "harness/job.h"
#include "harness/memory.h"

namespace rondo::test {
namespace {

class UnusedBuffers : public testing::Test {
 protected:
  // The CUDA runtime would put the context back, so nothing may come between the call and the look.
  template <class Body>
  static void for_each_unused(const Body& body) {
    for (const Memory kind : {Memory::kAsync, Memory::kVirtual}) {
      const Allocation unused(kKiB, kind);
      for (int repeat = 0; repeat < 3; ++repeat) {
        must(cudaFree(nullptr));
        CUcontext before = current_context();
        body(unused.data());
        EXPECT_EQ(current_context(), before);
      }
    }
  }
};

TEST_F(UnusedBuffers, OfAReduceAwayFromItsRoot) {
  for_each_unused([](char* unused) {
    const int own = world_rank() + 1;
    int sum = 0;
    void* const result = world_rank() == 0 ? static_cast<void*>(&sum) : unused;
    must(MPI_Reduce(&own, result, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD));
    EXPECT_EQ(sum, world_rank() == 0 ? world_size() * (world_size() + 1) / 2 : 0);
  });
}

// Rank 1 sends one number to rank 0, and all other blocks are empty.
TEST_F(UnusedBuffers, OfAnExchangeAlongARing) {
  const int size = world_size();
  const int periodic = 1;
  MPI_Comm ring = MPI_COMM_NULL;
  must(MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &ring));
  const std::array send_counts{world_rank() == 1 ? 1 : 0, 0};
  const std::array receive_counts{0, world_rank() == 0 ? 1 : 0};
  const std::array places{0, 0};
  for (const bool blocks : {true, false}) {
    for_each_unused([&](char* unused) {
      const int sent = 7;
      int received = 0;
      const auto call = [&](auto function, auto... request) {
        must(function(world_rank() == 1 ? static_cast<const void*>(&sent) : unused,
                      send_counts.data(), places.data(), MPI_INT,
                      world_rank() == 0 ? static_cast<void*>(&received) : unused + 64,
                      receive_counts.data(), places.data(), MPI_INT, ring, request...));
      };
      MPI_Request request = MPI_REQUEST_NULL;
      blocks ? call(MPI_Neighbor_alltoallv) : call(MPI_Ineighbor_alltoallv, &request);
      must(MPI_Wait(&request, MPI_STATUS_IGNORE));
      EXPECT_EQ(received, world_rank() == 0 ? 7 : 0);
    });
  }
  must(MPI_Comm_free(&ring));
}

}  // namespace
}  // namespace rondo::test

// Memory that peers map through file descriptors, and managed memory that should stay where it is.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "harness/check.h"
#include "harness/sum.h"
#include "harness/usage.h"

namespace rondo::test {
namespace {

constexpr std::array kExportable{Memory::kExportableVirtual, Memory::kExportablePool};

// Returns how many of two calls went through scratch.
long sum_twice(const Communicator& communicator, const SumBuffers& buffers, int round) {
  const Meter meter;
  check_sum(communicator, buffers, round);
  const Meter second;
  check_sum(communicator, buffers, round + 1);
  expect_count(second, "calls_scratch", 0);
  expect_kernel_calls(meter, 2);
  return meter["calls_scratch"];
}

TEST(Exportable, IsMappedFromItsSecondCallInEveryCollective) {
  const Communicator plain = Communicator::everyone();
  const Communicator graph = irregular_graph();
  int turn = 0;
  for (Call call : all_calls()) {
    if (call.in_place) continue;
    call.choices = {all_in(kExportable[turn % 2]),
                    {{kExportable[turn / 2 % 2]}, {Memory::kDevice}}};
    if (++turn % 3 == 0 && !call.collective->reduces()) use_derived_shapes(call, turn);
    const Communicator& communicator = suitable(*call.collective, plain, graph);
    check(call, communicator);
    expect_count(check(call, communicator), "calls_scratch", 0);
  }
}

TEST(Exportable, AChunkIsRemappedOnOneRankBetweenCalls) {
  constexpr long kBytes = 128 * kKiB;
  const Communicator communicator = Communicator::everyone();
  VirtualRange send(kBytes, true);
  VirtualRange receive(kBytes, true);
  for (int round = 0; round < 4; ++round) {
    EXPECT_EQ(
        sum_twice(communicator, {send.seam() - kKiB, receive.seam() - kKiB, kBytes}, 2 * round), 1);
    if (world_rank() == world_size() - 1) (round % 2 == 0 ? send : receive).replace_second_chunk();
  }
}

// As the tensors of one expandable segment do.
TEST(Exportable, BuffersThatShareAChunkAreMappedOnce) {
  constexpr long kBytes = 4 * kKiB;
  const Communicator communicator = Communicator::everyone();
  const VirtualRange range(kBytes, true);
  const std::array<SumBuffers, 2> uses{{{range.seam() - kKiB, range.seam() + kMiB, kBytes},
                                        {range.seam() - kMiB, range.seam() - (2 * kKiB), kBytes}}};
  for (const SumBuffers& buffers : uses) sum_twice(communicator, buffers, 0);
  const Meter meter;
  for (const SumBuffers& buffers : uses) EXPECT_EQ(sum_twice(communicator, buffers, 2), 0);
  expect_count(meter, "mappings_opened", 0);
}

// The sizes differ, so that new allocations overlap old ones in every way.
TEST(Exportable, MemoryComesAndGoesAndDescriptorsStayFew) {
  const Communicator communicator = Communicator::everyone();
  const auto cycle = [&](int round) {
    const long bytes = (1 + (round * 7 % 5)) * 300 * kKiB;
    const Allocation spacer(1 + (round % 3 * kMiB), Memory::kExportablePool);
    const Allocation send(bytes, Memory::kExportablePool);
    const Allocation receive(bytes, kExportable[round % 2]);
    EXPECT_EQ(sum_twice(communicator, {send.data(), receive.data(), bytes}, round), 1);
  };
  cycle(0);
  const long descriptors = open_descriptors();
  for (int round = 1; round < 12; ++round) cycle(round);
  // The simulated driver holds one for each chunk that is mapped.
  EXPECT_LE(open_descriptors(), descriptors + (on_simulator() ? 12 * world_size() : 2));
}

// Moving the pages shows only on a real GPU.
TEST(Managed, ASmallBufferThatTheHostTouchesStaysThere) {
  const Communicator communicator = Communicator::everyone();
  const Allocation memory(8 * kKiB, Memory::kManagedOnHost);
  auto* const numbers = reinterpret_cast<int*>(memory.data());
  for (int round = 0; round < 3; ++round) {
    numbers[0] = world_rank() + round;
    const Meter meter;
    must(MPI_Allreduce(MPI_IN_PLACE, numbers, 1, MPI_INT, MPI_SUM, communicator.handle()));
    unsigned char resident = 0;
    const auto page = reinterpret_cast<std::uintptr_t>(numbers) / 4096 * 4096;
    ASSERT_EQ(mincore(reinterpret_cast<void*>(page), 1, &resident), 0);
    EXPECT_EQ(resident & 1, 1);
    EXPECT_EQ(numbers[0], (world_size() * (world_size() - 1) / 2) + (world_size() * round));
    expect_kernel_calls(meter, 1);
    expect_count(meter, "bytes_bounced", 2 * sizeof(int));
  }
}

TEST(Managed, ABufferThatIsNotOnTheHostIsLeftToTheKernels) {
  const Communicator communicator = Communicator::everyone();
  const Allocation memory(4 * kMiB, Memory::kManaged);
  char* const untouched = memory.data() + (3 * kMiB);
  const Meter meter;
  must(MPI_Allreduce(MPI_IN_PLACE, untouched, 1, MPI_INT, MPI_BOR, communicator.handle()));
  expect_kernel_calls(meter, 1);
  expect_count(meter, "bytes_bounced", 0);
}

}  // namespace
}  // namespace rondo::test

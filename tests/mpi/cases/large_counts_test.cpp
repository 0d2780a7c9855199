// Counts and displacements that no int holds, for a job of two ranks. The other tests call the
// large-count functions too, but with small numbers.

#include <gtest/gtest.h>

#include <array>

#include "harness/check.h"
#include "model/random.h"

#if MPI_VERSION >= 4

namespace rondo::test {
namespace {

constexpr MPI_Count kMany = (2 * kGiB) + 4099;
constexpr long kSample = 8 * kKiB;

// Only some stretches of a buffer are written and read: the rest would take long and show no more.
// The last straddles the 2 GiB mark, and is followed by a guard.
constexpr std::array<long, 3> kSampled{0, kGiB + 5, kMany - kSample};
constexpr std::uint8_t kGuard = 0xa5;

std::vector<std::uint8_t> sample(long start, int factor) {
  std::vector<std::uint8_t> bytes(kSample);
  for (long i = 0; i < kSample; ++i)
    bytes[i] = static_cast<std::uint8_t>(factor * mix(0, start + i));
  return bytes;
}

void fill_samples(char* buffer, int factor) {
  for (const long start : kSampled) upload(buffer + start, sample(start, factor));
  upload(buffer + kMany, std::vector{kGuard});
}

void expect_filled(const char* buffer, int factor) {
  for (const long start : kSampled) {
    if (download<std::uint8_t>(buffer + start, kSample) == sample(start, factor)) continue;
    fail("the bytes from " + std::to_string(start) + " on are wrong");
  }
  if (download<std::uint8_t>(buffer + kMany, 1)[0] != kGuard) fail("the guard was overwritten");
}

class LargeCounts : public testing::Test {
 protected:
  LargeCounts() {
    if (world_size() != 2) abort_job("these tests are for two ranks");
  }

  // Each rank sends a sample to each, between blocks that lie far apart.
  void exchange_far_blocks(char* input, char* output) const {
    const std::array<MPI_Count, 2> counts{kSample, kSample};
    const std::array<MPI_Aint, 2> places{kMany, 3};
    for (const int peer : {0, 1}) upload(input + places[peer], sample(peer, mine_));
    MPI_Request request = MPI_REQUEST_NULL;
    must(MPI_Ialltoallv_c(input, counts.data(), places.data(), MPI_UINT8_T, output, counts.data(),
                          places.data(), MPI_UINT8_T, communicator_.handle(), &request));
    must(MPI_Wait(&request, MPI_STATUS_IGNORE));
    for (const int peer : {0, 1}) {
      if (download<std::uint8_t>(output + places[peer], kSample) == sample(rank_, peer + 1))
        continue;
      fail("the block from rank " + std::to_string(peer) + " is wrong");
    }
  }

  const int rank_ = world_rank();
  const int mine_ = rank_ + 1;
  const Communicator communicator_ = Communicator::everyone();
  const Allocation input_{kMany + kSample};
  const Allocation output_{kMany + kSample};
  const Meter meter_;
};

TEST_F(LargeCounts, Allreduce) {
  fill_samples(input_.data(), mine_);
  must(MPI_Allreduce_c(MPI_IN_PLACE, input_.data(), kMany, MPI_UINT8_T, MPI_SUM,
                       communicator_.handle()));
  expect_filled(input_.data(), 3);
  expect_kernel_calls(meter_, 1);
}

TEST_F(LargeCounts, InTheArrayOfAPersistentGatherv) {
  fill_samples(input_.data(), mine_);
  fill_samples(output_.data(), 0);
  const std::array<MPI_Count, 2> counts{0, kMany};
  const std::array<MPI_Aint, 2> places{0, 0};
  MPI_Request request = MPI_REQUEST_NULL;
  must(MPI_Gatherv_init_c(input_.data(), counts[rank_], MPI_UINT8_T, output_.data(), counts.data(),
                          places.data(), MPI_UINT8_T, 0, communicator_.handle(), MPI_INFO_NULL,
                          &request));
  must(MPI_Start(&request));
  must(MPI_Wait(&request, MPI_STATUS_IGNORE));
  must(MPI_Request_free(&request));
  expect_filled(output_.data(), rank_ == 0 ? 2 : 0);
  expect_kernel_calls(meter_, 1);
}

TEST_F(LargeCounts, Displacements) {
  exchange_far_blocks(input_.data(), output_.data());
  expect_kernel_calls(meter_, 1);
}

TEST_F(LargeCounts, StagedBesideAHostBuffer) {
  const Allocation host(kMany + kSample, Memory::kHost);
  char* const buffer = rank_ == 0 ? host.data() : input_.data();
  fill_samples(buffer, mine_);
  must(MPI_Bcast_c(buffer, kMany, MPI_UINT8_T, 0, communicator_.handle()));
  expect_filled(buffer, 1);
  exchange_far_blocks(buffer, output_.data());
  if (rank_ == 1) expect_count(meter_, "calls_staged", 2);
}

}  // namespace
}  // namespace rondo::test

#endif

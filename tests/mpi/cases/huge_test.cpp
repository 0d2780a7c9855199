// Sizes and offsets past 2 and 4 GiB, for a job of two ranks. The simulated GPU is too slow for
// such sizes and runs the same code on small ones; offsets are the same on both.

#include <gtest/gtest.h>

#include <algorithm>

#include "harness/check.h"
#include "harness/sum.h"
#include "model/random.h"

namespace rondo::test {
namespace {

using Word = std::uint64_t;
constexpr long kWordsPerGiB = kGiB / sizeof(Word);

// A prime, so that an index which wraps at a power of two finds another value.
constexpr long kPeriod = 65521;

Word pattern(long index) { return mix(0, index % kPeriod); }

// A range of words that holds `factor` times the pattern, from its index `first` on.
struct Stretch {
  Word* words;
  long count;
  Word factor = 1;
  long first = 0;
};

void fill(const Stretch& stretch) {
  std::vector<Word> period(std::min(kPeriod, stretch.count));
  for (long i = 0; i < static_cast<long>(period.size()); ++i) {
    period[i] = stretch.factor * pattern(stretch.first + i);
  }
  upload(stretch.words, period);
  for (long done = kPeriod; done < stretch.count; done *= 2) {
    const long more = std::min(done, stretch.count - done);
    copy_bytes(stretch.words + done, stretch.words, more * sizeof(Word));
  }
}

// Looks at both ends, and on both sides of every 128 MiB.
void expect_stretch(const Stretch& stretch) {
  constexpr long kReach = 2048;
  std::vector<long> centres{stretch.count, stretch.count / 2};
  for (long at = 0; at < stretch.count; at += kWordsPerGiB / 8) centres.push_back(at);
  for (const long centre : centres) {
    const long begin = std::max(0L, centre - kReach);
    const long end = std::min(stretch.count, centre + kReach);
    const std::vector<Word> words = download<Word>(stretch.words + begin, end - begin);
    for (long i = begin; i < end; ++i) {
      if (words[i - begin] == stretch.factor * pattern(stretch.first + i)) continue;
      fail("word " + std::to_string(i) + " of " + std::to_string(stretch.count) + " is wrong");
      break;
    }
  }
}

class Huge : public testing::Test {
 protected:
  static constexpr long kCapacity = (4 * kWordsPerGiB) + (kMiB * 2);
  static constexpr Word kFiller = 77;

  Huge() {
    if (world_size() != 2) abort_job("these tests are for two ranks");
  }

  // Covers what the call will write, and a guard beyond.
  void clear_output() const { fill({out_, count_ + kGuard, kFiller}); }
  void expect_guard() const { expect_stretch({out_ + count_, kGuard, kFiller, count_}); }

  static constexpr long kGuard = 1000;
  const int half_ = static_cast<int>((on_simulator() ? 0 : 2 * kWordsPerGiB) + 300007);
  const int count_ = 2 * half_;
  const long rank_ = world_rank();
  const Word mine_ = rank_ + 1;
  const Communicator communicator_ = Communicator::everyone();
  const Allocation input_{kCapacity * sizeof(Word)};
  const Allocation output_{kCapacity * sizeof(Word)};
  Word* const in_ = reinterpret_cast<Word*>(input_.data());
  Word* const out_ = reinterpret_cast<Word*>(output_.data());
  const Meter meter_;
};

TEST_F(Huge, Allreduce) {
  fill({in_, count_, mine_});
  clear_output();
  must(MPI_Allreduce(in_, out_, count_, MPI_UINT64_T, MPI_SUM, communicator_.handle()));
  expect_stretch({out_, count_, 3});
  must(MPI_Allreduce(MPI_IN_PLACE, out_, count_, MPI_UINT64_T, MPI_SUM, communicator_.handle()));
  expect_stretch({out_, count_, 6});
  expect_guard();
  expect_kernel_calls(meter_, 2);
}

TEST_F(Huge, AllreduceThroughScratch) {
  const Allocation pooled(count_ * sizeof(Word), Memory::kAsync);
  fill({reinterpret_cast<Word*>(pooled.data()), count_, mine_});
  clear_output();
  must(MPI_Allreduce(pooled.data(), out_, count_, MPI_UINT64_T, MPI_SUM, communicator_.handle()));
  expect_stretch({out_, count_, 3});
  expect_guard();
  expect_count(meter_, "calls_scratch", 1);
}

TEST_F(Huge, BcastAlltoallAndReduceScatter) {
  fill({in_, count_, mine_});
  clear_output();
  must(MPI_Alltoall(in_, half_, MPI_UINT64_T, out_, half_, MPI_UINT64_T, communicator_.handle()));
  expect_stretch({out_, half_, 1, rank_ * half_});
  expect_stretch({out_ + half_, half_, 2, rank_ * half_});
  expect_guard();
  must(MPI_Reduce_scatter_block(in_, out_, half_, MPI_UINT64_T, MPI_SUM, communicator_.handle()));
  expect_stretch({out_, half_, 3, rank_ * half_});
  must(MPI_Bcast(in_, count_, MPI_UINT64_T, 1, communicator_.handle()));
  expect_stretch({in_, count_, 2});
  expect_kernel_calls(meter_, 3);
}

TEST_F(Huge, OffsetsInAnAllocation) {
  for (const long offset : {(2 * kGiB) - kKiB, (4 * kGiB) + kKiB}) {
    check_sum(communicator_, {input_.data() + offset, output_.data() + offset, 64 * kKiB}, 0);
  }
  expect_kernel_calls(meter_, 2);
}

TEST_F(Huge, Displacements) {
  const std::array<int, 2> counts{5003, 5003};
  const std::array<int, 2> far{(4 * kWordsPerGiB) + 1, (2 * kWordsPerGiB) - 1};
  for (const int peer : {0, 1}) {
    fill({in_ + far[peer], counts[peer], mine_, peer});
    fill({out_ + far[peer], counts[peer], kFiller});
  }
  must(MPI_Alltoallv(in_, counts.data(), far.data(), MPI_UINT64_T, out_, counts.data(), far.data(),
                     MPI_UINT64_T, communicator_.handle()));
  for (const int peer : {0, 1}) {
    expect_stretch({out_ + far[peer], counts[peer], static_cast<Word>(peer + 1), rank_});
  }
  expect_kernel_calls(meter_, 1);
}

TEST_F(Huge, StridesOfADerivedType) {
  constexpr int kLength = 1001;
  constexpr long kStride = (2 * kWordsPerGiB) + 3;
  const Type spread = strided({3, kLength, kStride}, Type(element_named("MPI_UINT64_T")));
  for (const int piece : {0, 1, 2}) fill({in_ + (piece * kStride), kLength, mine_, piece});
  must(MPI_Bcast(in_, 1, spread.handle(), 1, communicator_.handle()));
  for (const int piece : {0, 1, 2}) expect_stretch({in_ + (piece * kStride), kLength, 2, piece});
  expect_kernel_calls(meter_, 1);
}

// A peer that kept its mapping would keep the memory from being freed.
TEST(MostOfTheGpu, IsUsedFreedAndAllocatedAgainWithNoCallBetween) {
  const Communicator communicator = Communicator::everyone();
  const bool greedy = world_rank() == world_size() - 1;
  std::size_t available = 0;
  std::size_t total = 0;
  must(cudaMemGetInfo(&available, &total));
  const Meter meter;
  for (int round = 0; round < 2; ++round) {
    const Allocation memory(greedy ? (total / 2) + (64 * kMiB) : kMiB);
    check_sum(communicator, {memory.data(), memory.data() + (kMiB / 2), kMiB / 2}, round);
  }
  expect_kernel_calls(meter, 2);
}

}  // namespace
}  // namespace rondo::test

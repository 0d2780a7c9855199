// Values that the model avoids: those that round, and the odd corners of each format.

#include <gtest/gtest.h>

#include <chrono>
#include <cmath>
#include <cstring>
#include <limits>
#include <thread>

#include "harness/check.h"
#include "model/random.h"

namespace rondo::test {
namespace {

class Numerics : public testing::Test {
 protected:
  template <class T>
  std::vector<T> allreduce(const std::vector<T>& input, MPI_Datatype type, MPI_Op op) {
    const auto send = borrow(input.size() * sizeof(T), Memory::kDevice);
    const auto receive = borrow(input.size() * sizeof(T), Memory::kDevice);
    upload(send->data(), input);
    const Meter meter;
    must(MPI_Allreduce(send->data(), receive->data(), static_cast<int>(input.size()), type, op,
                       communicator_.handle()));
    expect_kernel_calls(meter, 1);
    return download<T>(receive->data(), input.size());
  }

  // Element r is NaN on rank r alone; the last is a number everywhere.
  template <class T>
  void expect_nan_to_propagate(MPI_Datatype type) {
    std::vector<T> input(ranks_ + 1, 1);
    input[rank_] = std::numeric_limits<T>::quiet_NaN();
    for (MPI_Op op : {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}) {
      const std::vector<T> result = allreduce(input, type, op);
      for (int i = 0; i <= ranks_; ++i) EXPECT_EQ(std::isnan(result[i]), i < ranks_) << i;
    }
  }

  template <class T>
  void expect_small_values_to_survive(MPI_Datatype type) {
    constexpr T kTiny = std::numeric_limits<T>::denorm_min();
    const std::vector<T> input{-T{0}, kTiny};
    for (MPI_Op op : {MPI_SUM, MPI_MIN, MPI_MAX}) {
      const std::vector<T> result = allreduce(input, type, op);
      EXPECT_TRUE(result[0] == 0 && std::signbit(result[0])) << result[0];
      EXPECT_EQ(result[1], op == MPI_SUM ? kTiny * ranks_ : kTiny);
    }
  }

  const Communicator communicator_ = Communicator::everyone();
  const int rank_ = world_rank();
  const int ranks_ = world_size();
};

// Of many magnitudes, so that the sum depends on the order.
std::vector<float> rough_values(int rank, int count) {
  Random random(rank);
  std::vector<float> values(count);
  for (float& value : values) {
    const auto fraction = static_cast<float>(random.below(1 << 24));
    value = std::ldexp(fraction, -random.below(12));
  }
  return values;
}

std::vector<float> sum_in_rank_order(int ranks, int count) {
  std::vector<float> sum(count);
  for (int rank = 0; rank < ranks; ++rank) {
    const std::vector<float> values = rough_values(rank, count);
    for (int i = 0; i < count; ++i) sum[i] += values[i];
  }
  return sum;
}

long fingerprint(const std::vector<float>& values) {
  std::uint64_t hash = 0;
  for (const float value : values) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    hash = mix(hash, bits);
  }
  return static_cast<long>(hash);
}

TEST_F(Numerics, SameBitsOnEveryRankWhoeverArrivesLast) {
  for (const int count : {61, 70001}) {
    const std::vector<float> input = rough_values(rank_, count);
    const long first = fingerprint(allreduce(input, MPI_FLOAT, MPI_SUM));
    EXPECT_TRUE(same_on_all_ranks(first));
    for (const int late : {0, ranks_ / 2, ranks_ - 1}) {
      if (rank_ == late) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      EXPECT_EQ(fingerprint(allreduce(input, MPI_FLOAT, MPI_SUM)), first) << "late: " << late;
    }
  }
}

TEST_F(Numerics, SumsAreAccurateAndOnOneGpuInRankOrder) {
  constexpr int kCount = 2003;
  const std::vector<float> result = allreduce(rough_values(rank_, kCount), MPI_FLOAT, MPI_SUM);
  const std::vector<float> expected = sum_in_rank_order(ranks_, kCount);
  const float tolerance = communicator_.gpus() == 1 ? 0 : 1e-6F;
  int wrong = 0;
  for (int i = 0; i < kCount; ++i) {
    if (!(std::abs(result[i] - expected[i]) <= tolerance * expected[i])) ++wrong;
  }
  EXPECT_EQ(wrong, 0);
}

TEST_F(Numerics, NanPropagatesFromAnyRank) {
  expect_nan_to_propagate<float>(MPI_FLOAT);
  expect_nan_to_propagate<double>(MPI_DOUBLE);
}

TEST_F(Numerics, NegativeZeroAndDenormalsSurvive) {
  expect_small_values_to_survive<float>(MPI_FLOAT);
  expect_small_values_to_survive<double>(MPI_DOUBLE);
}

TEST_F(Numerics, IntegerOverflowWraps) {
  const std::vector<std::uint8_t> bytes(64, 0x7f);
  EXPECT_EQ(allreduce(bytes, MPI_INT8_T, MPI_SUM),
            std::vector<std::uint8_t>(64, static_cast<std::uint8_t>(0x7f * ranks_)));
  const std::vector<std::uint32_t> words(64, 0x7fffffff);
  EXPECT_EQ(allreduce(words, MPI_INT, MPI_SUM), std::vector<std::uint32_t>(64, words[0] * ranks_));
}

TEST_F(Numerics, TiesGoToTheLowerIndexWhicheverRankHasIt) {
  std::vector<std::array<int, 2>> pairs(ranks_);
  for (int i = 0; i < ranks_; ++i) pairs[i] = {42, 100 + ((rank_ + i) % ranks_)};
  const std::vector<std::array<int, 2>> expected(ranks_, {42, 100});
  EXPECT_EQ(allreduce(pairs, MPI_2INT, MPI_MINLOC), expected);
  EXPECT_EQ(allreduce(pairs, MPI_2INT, MPI_MAXLOC), expected);
}

}  // namespace
}  // namespace rondo::test

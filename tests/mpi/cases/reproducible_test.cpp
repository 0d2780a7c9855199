// For a job with coll_rondo_reproducible=1: every path gives the bits of a plain loop over the
// ranks. An element's inputs depend only on its index, and so not on the size of the message.

#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>

#include "harness/check.h"
#include "model/random.h"

namespace rondo::test {
namespace {

template <class T>
T with_bits_of_plain_nan(T value) {
  if (!std::isnan(value)) return value;
  unsigned char bytes[sizeof(T)];
  const T positive_zero = 0;
  const T negative_zero = -positive_zero;
  std::memcpy(bytes, &negative_zero, sizeof(T));
  for (unsigned char& byte : bytes) byte = ~byte;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

// Of many magnitudes and both signs, so that the result depends on the order; now and then tiny,
// infinite, or a NaN with a payload.
template <class T>
T rough_value(int rank, long index) {
  const std::uint64_t bits = mix(rank, index);
  const T sign = (bits & 1) != 0 ? 1 : -1;
  if (index % 16 == 5) return sign * std::numeric_limits<T>::denorm_min() * static_cast<T>(rank);
  if (index % 16 == 6 && (bits & 6) == 0) return sign * std::numeric_limits<T>::infinity();
  if (index % 16 == 7 && (bits & 6) == 0) return sign * static_cast<T>(std::nanf("77"));
  return sign * static_cast<T>(bits >> 8) /
         static_cast<T>(std::uint64_t{1} << (50 + (bits >> 4) % 12));
}

template <class T>
struct RealSum {
  using Value = T;
  static MPI_Op op() { return MPI_SUM; }
  static MPI_Datatype type() { return std::is_same_v<T, float> ? MPI_FLOAT : MPI_DOUBLE; }
  static T input(int rank, long index) { return rough_value<T>(rank, index); }
  static T combine(T a, T b) { return a + b; }
  static T settle(T value) { return with_bits_of_plain_nan(value); }
};

struct ComplexProduct {
  using Value = std::array<float, 2>;
  static MPI_Op op() { return MPI_PROD; }
  static MPI_Datatype type() { return MPI_C_FLOAT_COMPLEX; }
  static Value input(int rank, long index) {
    return {rough_value<float>(rank, index), rough_value<float>(rank + 100, index)};
  }
  static Value combine(Value a, Value b) {
    return {(a[0] * b[0]) - (a[1] * b[1]), (a[0] * b[1]) + (a[1] * b[0])};
  }
  static Value settle(Value value) {
    return {with_bits_of_plain_nan(value[0]), with_bits_of_plain_nan(value[1])};
  }
};

// A NaN wins and keeps its bits; of equals, such as the two zeros, the lower rank's stays.
struct DoubleMaximum : RealSum<double> {
  static MPI_Op op() { return MPI_MAX; }
  static double combine(double a, double b) {
    return !std::isnan(a) && (std::isnan(b) || b > a) ? b : a;
  }
  static double settle(double value) { return value; }
};

struct LongDoubleSum {
  using Value = long double;
  static MPI_Op op() { return MPI_SUM; }
  static MPI_Datatype type() { return MPI_LONG_DOUBLE; }
  static Value input(int rank, long index) { return rough_value<double>(rank, 16 * index) / 3.0L; }
  static Value combine(Value a, Value b) { return a + b; }
  static Value settle(Value value) { return value; }
};

template <class T>
bool same_bits(const T& a, const T& b) {
  // Its padding is not part of it.
  if constexpr (std::is_same_v<T, long double>) return a == b;
  return std::memcmp(&a, &b, sizeof(T)) == 0;
}

struct Setting {
  const char* collective;
  Form form;
  int count;
  std::vector<Memory> memory_of_rank;  // repeating
  bool in_place;
  int rounding = FE_TONEAREST;
};

// Returns what the counters did.
template <class Kind>
Meter expect_rank_order(const Setting& setting, const Communicator& communicator) {
  using Value = typename Kind::Value;
  const Collective& collective = collective_named(setting.collective);
  const int rank = communicator.rank();
  const int ranks = communicator.size();
  const bool shares = collective.payload == Payload::kReducedShares;
  const int root = ranks / 2;
  const bool has_result = collective.route == Route::kAllToRoot  ? rank == root
                          : collective.route == Route::kToHigher ? rank != 0
                                                                 : true;
  const bool in_place = setting.in_place && (has_result || collective.route != Route::kAllToRoot);
  const std::string description = collective.name + " of " + std::to_string(setting.count) +
                                  ", form " + std::to_string(static_cast<int>(setting.form));
  note_activity(description);

  std::vector<Value> input(static_cast<std::size_t>(setting.count) * (shares ? ranks : 1));
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = Kind::input(rank, static_cast<long>(i));
  const Memory memory = setting.memory_of_rank[rank % setting.memory_of_rank.size()];
  const auto send = borrow(input.size() * sizeof(Value), memory);
  const auto receive = borrow(input.size() * sizeof(Value), memory);
  upload((in_place ? receive : send)->data(), input);

  const std::vector<int> counts(ranks, setting.count);
  MPI_Request request = MPI_REQUEST_NULL;
  Meter meter;
  std::fesetround(setting.rounding);
  must(collective.invoke({{in_place ? MPI_IN_PLACE : send->data()},
                          {receive->data()},
                          {nullptr, setting.count, Kind::type(), counts.data()},
                          Kind::op(),
                          root,
                          communicator.handle(),
                          setting.form,
                          &request}));
  if (setting.form == Form::kPersistent) must(MPI_Start(&request));
  must(MPI_Wait(&request, MPI_STATUS_IGNORE));
  EXPECT_EQ(std::fegetround(), setting.rounding);
  std::fesetround(FE_TONEAREST);
  if (setting.form == Form::kPersistent) must(MPI_Request_free(&request));
  meter.stop();
  if (!has_result) return meter;

  const int terms = collective.route == Route::kToSelfAndHigher ? rank + 1
                    : collective.route == Route::kToHigher      ? rank
                                                                : ranks;
  const std::vector<Value> result = download<Value>(receive->data(), setting.count);
  for (long i = 0; i < setting.count; ++i) {
    const long index = i + (shares ? static_cast<long>(rank) * setting.count : 0);
    Value expected = Kind::input(0, index);
    for (int term = 1; term < terms; ++term) {
      expected = Kind::combine(expected, Kind::input(term, index));
    }
    if (same_bits(result[i], Kind::settle(expected))) continue;
    fail(description + ": element " + std::to_string(i) + " has other bits;" + meter.summary());
    break;
  }
  return meter;
}

const std::vector<std::vector<Memory>> kResidencies{{Memory::kDevice},
                                                    {Memory::kAsync, Memory::kDevice},
                                                    {Memory::kHost},
                                                    {Memory::kDevice, Memory::kHost}};

template <class Kind>
void expect_rank_order_everywhere(const std::vector<int>& counts) {
  const bool has_kernel = Kind::type() != MPI_LONG_DOUBLE;
  std::vector<int> reversed(world_size());
  for (int rank = 0; rank < world_size(); ++rank) reversed[rank] = world_size() - 1 - rank;
  unsigned turn = 0;
  for (const std::vector<Memory>& residency : kResidencies) {
    const bool on_gpu = is_on_device(residency.back()) && has_kernel;
    const Communicator communicator =
        residency.size() == 1 ? Communicator::everyone() : Communicator::of(reversed);
    for (const char* name :
         {"Allreduce", "Reduce", "Reduce_scatter", "Reduce_scatter_block", "Scan", "Exscan"}) {
      for (const int count : counts) {
        ++turn;
        const Setting setting{name, kForms[turn % 3], count, residency, turn / 3 % 2 == 0};
        const Meter meter = expect_rank_order<Kind>(setting, communicator);
        if (on_gpu) expect_kernel_calls(meter, 1);
      }
      ++turn;
    }
  }
}

TEST(Reproducible, FloatSums) { expect_rank_order_everywhere<RealSum<float>>({1, 61, 70001}); }
TEST(Reproducible, DoubleSums) { expect_rank_order_everywhere<RealSum<double>>({3001}); }
TEST(Reproducible, ComplexProducts) { expect_rank_order_everywhere<ComplexProduct>({3001}); }
TEST(Reproducible, Maxima) { expect_rank_order_everywhere<DoubleMaximum>({3001}); }
TEST(Reproducible, LongDoubleSums) { expect_rank_order_everywhere<LongDoubleSum>({3001}); }

// From this size, GPUs would otherwise add up their own ranks first.
TEST(Reproducible, LargeSums) {
  const Communicator communicator = Communicator::everyone();
  for (const Memory memory : {Memory::kDevice, Memory::kHost}) {
    const Meter meter = expect_rank_order<RealSum<float>>(
        {"Allreduce", Form::kBlocking, 1100003, {memory}, true}, communicator);
    expect_kernel_calls(meter, memory == Memory::kDevice ? 1 : 0);
  }
}

TEST(Reproducible, OnOneRank) {
  const Communicator alone = Communicator::first(1);
  for (const Memory memory : {Memory::kDevice, Memory::kHost}) {
    if (alone)
      expect_rank_order<RealSum<float>>({"Scan", Form::kBlocking, 999, {memory}, true}, alone);
  }
}

TEST(Reproducible, WhateverTheHostsRounding) {
  expect_rank_order<RealSum<float>>(
      {"Allreduce", Form::kBlocking, 3001, {Memory::kHost}, false, FE_UPWARD},
      Communicator::everyone());
}

TEST(Reproducible, BetweenTwoGroups) {
  constexpr int kCount = 70001;
  std::vector<int> others;
  for (int rank = 1; rank < world_size(); ++rank) others.push_back(rank);
  const Communicator communicator = Communicator::between({0}, others);
  std::vector<float> input(kCount);
  std::vector<float> result(kCount);
  for (int i = 0; i < kCount; ++i) input[i] = rough_value<float>(world_rank(), i);
  must(MPI_Allreduce(input.data(), result.data(), kCount, MPI_FLOAT, MPI_SUM,
                     communicator.handle()));
  int wrong = 0;
  for (int i = 0; i < kCount; ++i) {
    float expected = rough_value<float>(world_rank() == 0 ? 1 : 0, i);
    for (int rank = 2; world_rank() == 0 && rank < world_size(); ++rank) {
      expected += rough_value<float>(rank, i);
    }
    if (!same_bits(result[i], with_bits_of_plain_nan(expected))) ++wrong;
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace rondo::test

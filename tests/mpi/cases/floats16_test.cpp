// Half and bfloat16, by librondo's operators and by a program's own. The numbers are worked out
// here in doubles, from the formats' definitions.

#include <gtest/gtest.h>

#include <cmath>

#include "harness/check.h"
#include "harness/on_stream.h"

namespace rondo::test {
namespace {

using Bits16 = std::vector<std::uint16_t>;

struct Format16 {
  int fraction_bits;
  MPI_Datatype (*type)();

  [[nodiscard]] int bias() const { return (1 << (14 - fraction_bits)) - 1; }
  [[nodiscard]] int infinity() const { return 0x7fff >> fraction_bits << fraction_bits; }

  [[nodiscard]] double value_of(std::uint16_t bits) const {
    const int magnitude = bits & 0x7fff;
    const int exponent = magnitude >> fraction_bits;
    const int digits = magnitude - (std::max(exponent - 1, 0) << fraction_bits);
    const double value = magnitude > infinity() ? NAN
                         : magnitude == infinity()
                             ? INFINITY
                             : std::ldexp(digits, std::max(exponent, 1) - bias() - fraction_bits);
    return bits >= 0x8000 ? -value : value;
  }

  // To the nearest, and in a tie to the even one.
  [[nodiscard]] std::uint16_t bits_of(double value) const {
    if (std::isnan(value)) return 0x7fff;
    const int exponent = std::clamp(std::ilogb(value), 1 - bias(), bias() + 1);
    const double digits = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const double magnitude = std::ldexp(exponent + bias() - 1, fraction_bits) + digits;
    return static_cast<int>(std::min<double>(magnitude, infinity())) |
           (std::signbit(value) ? 0x8000 : 0);
  }
};

constexpr Format16 kHalf{10, Rondo_Float16};
constexpr Format16 kBfloat16{7, Rondo_Bfloat16};

double sum16(double a, double b) { return a + b; }
double product16(double a, double b) { return a * b; }
double least16(double a, double b) { return std::isnan(a) || a < b ? a : b; }
double greatest16(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double mean16(double a, double b) { return (a + b) / 2; }
double least_number16(double a, double b) { return std::fmin(a, b); }
using Arithmetic16 = double (*)(double, double);

// No sum or product of these, over up to 5 ranks, needs rounding.
double small_number(int rank, std::size_t index, int round) {
  constexpr std::array kNumbers{1.0, -2.0, 0.5, 3.0, -1.0, 0.25, 2.0};
  return kNumbers[((index * (rank + 1)) + (index / 7) + rank + round) % kNumbers.size()];
}

struct Reduction16 {
  Format16 format;
  Arithmetic16 arithmetic;
  MPI_Datatype type;
  MPI_Op op;
  Memory memory = Memory::kAsync;
  std::size_t count = 1003;
  double (*input)(int rank, std::size_t index, int round) = small_number;

  [[nodiscard]] Bits16 over(int first_rank, int end_rank, int round) const {
    Bits16 results(count);
    for (std::size_t i = 0; i < count; ++i) {
      double result = input(first_rank, i, round);
      for (int rank = first_rank + 1; rank < end_rank; ++rank)
        result = arithmetic(result, input(rank, i, round));
      results[i] = format.bits_of(result);
    }
    return results;
  }

  // An Allreduce in each form, and a Scan. `on` is for the form on a stream.
  void check(MPI_Comm comm, const OnStream* on = nullptr) const {
    const Allocation from(2 * count, memory);
    const Allocation to(2 * count, memory);
    const int n = static_cast<int>(count);
    for (int round = 0; round < (on != nullptr ? 4 : 3); ++round) {
      upload(from.data(), over(world_rank(), world_rank() + 1, round));
      MPI_Request request = MPI_REQUEST_NULL;
      if (round == 0) must(MPI_Allreduce(from.data(), to.data(), n, type, op, comm));
      if (round == 1) must(MPI_Iallreduce(from.data(), to.data(), n, type, op, comm, &request));
      if (round == 2) must(MPI_Scan(from.data(), to.data(), n, type, op, comm));
      if (round == 3) {
        must(MPIX_Allreduce_enqueue(from.data(), to.data(), n, type, op, on->handle()));
        on->wait();
      }
      must(MPI_Wait(&request, MPI_STATUS_IGNORE));  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
      EXPECT_TRUE(download<std::uint16_t>(to.data(), count) ==
                  over(0, round == 2 ? world_rank() + 1 : world_size(), round))
          << "round " << round << ", " << format.fraction_bits << " bits, " << count;
    }
  }
};

std::vector<Reduction16> library_reductions() {
  std::vector<Reduction16> all;
  for (const Format16& format : {kHalf, kBfloat16}) {
    all.push_back({format, sum16, format.type(), RONDO_SUM});
    all.push_back({format, product16, format.type(), RONDO_PROD});
    all.push_back({format, least16, format.type(), RONDO_MIN});
    all.push_back({format, greatest16, format.type(), RONDO_MAX});
  }
  return all;
}

TEST(Floats16, OnTheHost) {
  for (Reduction16 reduction : library_reductions()) {
    reduction.memory = Memory::kHost;
    reduction.check(Communicator::everyone().handle());
  }
}

TEST(Floats16, OnKernels) {
  const OnStream on(Communicator::everyone());
  for (Reduction16 reduction : library_reductions()) {
    for (const Memory memory : {Memory::kAsync, Memory::kDevice}) {
      reduction.memory = memory;
      const Meter meter;
      reduction.check(on.handle(), &on);
      expect_kernel_calls(meter, 4);
    }
  }
}

// Rank 0's number is so large that adding 1 to it is a tie, which rounds back down each time.
template <int kFractionBits>
double large_then_ones(int rank, std::size_t /*index*/, int /*round*/) {
  return rank == 0 ? std::ldexp(1, kFractionBits + 1) : 1;
}

double first16(double a, double /*b*/) { return a; }

TEST(Floats16InOneKernel, SumsAreRoundedOnce) {
  const OnStream on(Communicator::everyone());
  const Arithmetic16 arithmetic = parameter("reproducible") == "1" ? first16 : sum16;
  for (const Memory memory : {Memory::kAsync, Memory::kDevice}) {
    for (const std::size_t count : {5, 300'001}) {
      Reduction16{kHalf, arithmetic, RONDO_FLOAT16, RONDO_SUM, memory, count, large_then_ones<10>}
          .check(on.handle(), &on);
      Reduction16{kBfloat16, arithmetic, RONDO_BFLOAT16,    RONDO_SUM,
                  memory,    count,      large_then_ones<7>}
          .check(on.handle(), &on);
    }
  }
}

int own_operator_calls = 0;

template <const Format16& kFormat, Arithmetic16 kArithmetic>
// NOLINTNEXTLINE(readability-non-const-parameter): it is an MPI_User_function
void own_operator(void* in, void* inout, int* count, MPI_Datatype* type) {
  ++own_operator_calls;
  int size = 0;
  must(MPI_Type_size(*type, &size));
  const auto* const left = static_cast<std::uint16_t*>(in);
  auto* const right = static_cast<std::uint16_t*>(inout);
  for (int i = 0; i < *count * size / 2; ++i)
    right[i] = kFormat.bits_of(kArithmetic(kFormat.value_of(left[i]), kFormat.value_of(right[i])));
}

// Returns how many of its three calls ran on kernels. Each operator is freed, so that the next may
// get the same handle.
long kernel_calls_with(MPI_User_function* function, Format16 format, Arithmetic16 arithmetic) {
  MPI_Datatype two_bytes = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  must(MPI_Type_contiguous(2, MPI_BYTE, &two_bytes));
  must(MPI_Type_commit(&two_bytes));
  must(MPI_Op_create(function, arithmetic == mean16 ? 0 : 1, &op));
  own_operator_calls = 0;
  const Meter meter;
  Reduction16{format, arithmetic, two_bytes, op}.check(Communicator::everyone().handle());
  must(MPI_Op_free(&op));
  must(MPI_Type_free(&two_bytes));
  EXPECT_EQ(meter["calls_kernel"] + meter["fallback_operator"], 3) << meter.summary();
  return meter["calls_kernel"];
}

TEST(OwnOperators, AreRecognizedOnlyOnRequest) {
  const bool recognizes = parameter("recognize_operators") == "1";
  const long calls = recognizes ? 3 : 0;
  EXPECT_EQ(kernel_calls_with(own_operator<kHalf, sum16>, kHalf, sum16), calls);
  EXPECT_EQ(kernel_calls_with(own_operator<kBfloat16, sum16>, kBfloat16, sum16), calls);
  EXPECT_EQ(kernel_calls_with(own_operator<kBfloat16, product16>, kBfloat16, product16), calls);
  EXPECT_EQ(kernel_calls_with(own_operator<kHalf, greatest16>, kHalf, greatest16), calls);
  EXPECT_TRUE(!recognizes || own_operator_calls == 1);
}

TEST(OwnOperators, OthersAreStaged) {
  EXPECT_EQ(kernel_calls_with(own_operator<kHalf, least_number16>, kHalf, least16), 0);
}

// For these inputs all three operators give the same results, but the ranks cannot know that.
TEST(OwnOperators, AreStagedIfOneRankFindsOtherwise) {
  MPI_User_function* const usual = own_operator<kHalf, least16>;
  for (MPI_User_function* odd :
       {own_operator<kBfloat16, least16>, own_operator<kHalf, least_number16>})
    EXPECT_EQ(kernel_calls_with(world_rank() == 1 ? odd : usual, kHalf, least16), 0);
}

}  // namespace
}  // namespace rondo::test

// The operators that work on the four bytes of a word at once, for every pair of bytes.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "cuda/kernels/operators.h"

namespace rondo::kernels {
namespace {

template <Operator kOp, class T, class Expected>
void expect_for_all_bytes(const Expected& expected) {
  for (unsigned x = 0; x < 256; ++x) {
    for (unsigned y = 0; y < 256; ++y) {
      // Neighbours that differ, so that a carry or a borrow would show.
      const std::array<T, 4> a{T(x), T(y), T(~x), T(x)};
      const std::array<T, 4> b{T(y), T(x), T(y), T(~y)};
      std::array<T, 4> wanted{};
      std::transform(a.begin(), a.end(), b.begin(), wanted.begin(), expected);
      const auto word = [](const std::array<T, 4>& bytes) {
        uint32_t bits = 0;
        std::memcpy(&bits, bytes.data(), sizeof(bits));
        return bits;
      };
      ASSERT_EQ((apply_to_bytes<kOp, T>(word(a), word(b))), word(wanted)) << x << ", " << y;
    }
  }
}

TEST(ByteOperators, Arithmetic) {
  expect_for_all_bytes<Operator::kSum, uint8_t>([](int a, int b) { return (a + b) % 256; });
  expect_for_all_bytes<Operator::kProd, uint8_t>([](int a, int b) { return a * b % 256; });
}

TEST(ByteOperators, Extremes) {
  const auto least = [](auto a, auto b) { return std::min(a, b); };
  const auto greatest = [](auto a, auto b) { return std::max(a, b); };
  expect_for_all_bytes<Operator::kMin, int8_t>(least);
  expect_for_all_bytes<Operator::kMin, uint8_t>(least);
  expect_for_all_bytes<Operator::kMax, int8_t>(greatest);
  expect_for_all_bytes<Operator::kMax, uint8_t>(greatest);
}

TEST(ByteOperators, Logic) {
  expect_for_all_bytes<Operator::kLand, uint8_t>([](bool a, bool b) { return a && b; });
  expect_for_all_bytes<Operator::kLor, uint8_t>([](bool a, bool b) { return a || b; });
  expect_for_all_bytes<Operator::kLxor, uint8_t>([](bool a, bool b) { return a != b; });
}

}  // namespace
}  // namespace rondo::kernels

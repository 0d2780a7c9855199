// MPI's predefined operators on the types that a GPU can hold.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cuda/kernels/batch.h"

namespace rondo::kernels {

struct Half {
  uint16_t bits;
};

// The upper half of a float.
struct Bfloat16 {
  uint16_t bits;
};

template <class T>
struct Complex {
  T real;
  T imaginary;
};

template <class Value, class Index>
struct Pair {
  Value value;
  Index index;
};

using Int8 = int8_t;
using Int16 = int16_t;
using Int32 = int32_t;
using Int64 = int64_t;
using Uint8 = uint8_t;
using Uint16 = uint16_t;
using Uint32 = uint32_t;
using Uint64 = uint64_t;
using Float = float;
using Double = double;
using HalfComplex = Complex<Half>;
using FloatComplex = Complex<float>;
using DoubleComplex = Complex<double>;
using ShortInt = Pair<int16_t, int32_t>;
using IntInt = Pair<int32_t, int32_t>;
using LongInt = Pair<int64_t, int32_t>;
using FloatInt = Pair<float, int32_t>;
using DoubleInt = Pair<double, int32_t>;
using FloatFloat = Pair<float, float>;
using DoubleDouble = Pair<double, double>;

// The type to compute in. Narrow integers must not be promoted to int, whose overflow is undefined.
template <class T>
RONDO_KERNEL_CODE auto widen(T value) {
  if constexpr (std::is_same_v<T, Half>) {
    return __half2float(__half(__half_raw{value.bits}));
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    const uint32_t bits = uint32_t{value.bits} << 16;
    float wide;
    memcpy(&wide, &bits, sizeof(wide));
    return wide;
  } else if constexpr (std::is_unsigned_v<T> && sizeof(T) < sizeof(uint32_t)) {
    return static_cast<uint32_t>(value);
  } else {
    return value;
  }
}

template <class T, class Wide>
RONDO_KERNEL_CODE T narrow(Wide value) {
  if constexpr (std::is_same_v<T, Half>) {
    return Half{__half_raw(__float2half_rn(value)).x};
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return Bfloat16{__nv_bfloat16_raw(__float2bfloat16_rn(value)).x};
  } else {
    return static_cast<T>(value);
  }
}

// Whether b replaces a as the extreme. A NaN wins, so that it is not lost.
template <bool kMinimum, class T>
RONDO_KERNEL_CODE bool beats(T b, T a) {
  if constexpr (std::is_floating_point_v<T>) {
    if (b != b) return a == a;  // NOLINT(misc-redundant-expression)
  }
  return kMinimum ? b < a : b > a;
}

template <Operator kOp, class T>
RONDO_KERNEL_CODE T apply(T a, T b) {
  const auto x = widen(a);
  const auto y = widen(b);
  if constexpr (kOp == Operator::kSum) return narrow<T>(x + y);
  if constexpr (kOp == Operator::kProd) return narrow<T>(x * y);
  if constexpr (kOp == Operator::kMin) return beats<true>(y, x) ? b : a;
  if constexpr (kOp == Operator::kMax) return beats<false>(y, x) ? b : a;
  if constexpr (kOp == Operator::kLand) return narrow<T>(x != 0 && y != 0);
  if constexpr (kOp == Operator::kLor) return narrow<T>(x != 0 || y != 0);
  if constexpr (kOp == Operator::kLxor) return narrow<T>((x != 0) != (y != 0));
  if constexpr (kOp == Operator::kBand) return narrow<T>(x & y);
  if constexpr (kOp == Operator::kBor) return narrow<T>(x | y);
  if constexpr (kOp == Operator::kBxor) return narrow<T>(x ^ y);
}

template <Operator kOp, class T>
RONDO_KERNEL_CODE Complex<T> apply(Complex<T> a, Complex<T> b) {
  if constexpr (kOp == Operator::kSum) {
    return {apply<kOp>(a.real, b.real), apply<kOp>(a.imaginary, b.imaginary)};
  } else {
    return {narrow<T>(widen(a.real) * widen(b.real) - widen(a.imaginary) * widen(b.imaginary)),
            narrow<T>(widen(a.real) * widen(b.imaginary) + widen(a.imaginary) * widen(b.real))};
  }
}

template <Operator kOp, class Value, class Index>
RONDO_KERNEL_CODE Pair<Value, Index> apply(Pair<Value, Index> a, Pair<Value, Index> b) {
  constexpr bool kMinimum = kOp == Operator::kMinloc;
  if (beats<kMinimum>(b.value, a.value)) return b;
  if (beats<kMinimum>(a.value, b.value)) return a;
  return b.index < a.index ? b : a;
}

// Taking a word apart costs more than these do for its four bytes at once.
template <Operator kOp, class T>
constexpr bool kWorksOnWords = sizeof(T) == 1 && kOp != Operator::kCopy;

template <Operator kOp, class T>
RONDO_KERNEL_CODE uint32_t apply_to_bytes(uint32_t a, uint32_t b) {
  constexpr uint32_t kTops = 0x80808080;
  if constexpr (kOp == Operator::kSum) {
    // Seven bits cannot carry into the next byte.
    return ((a & ~kTops) + (b & ~kTops)) ^ ((a ^ b) & kTops);
  } else if constexpr (kOp == Operator::kProd) {
    // A product's low byte depends only on the low bytes of its factors.
    return (a * b & 0xff) | ((a & 0xff00) * (b >> 8) & 0xff00) |
           ((a & 0xff0000) * (b >> 16) & 0xff0000) | (a & 0xff000000) * (b >> 24);
  } else if constexpr (kOp == Operator::kMin || kOp == Operator::kMax) {
    // Where the top bits differ they decide, and elsewhere the borrow from the other seven does.
    const uint32_t borrows = ~((a | kTops) - (b & ~kTops));
    const uint32_t a_is_less = ((a ^ b) & (std::is_signed_v<T> ? a : b)) | (~(a ^ b) & borrows);
    const uint32_t mask = ((a_is_less & kTops) >> 7) * 0xff;
    return kOp == Operator::kMin ? (a & mask) | (b & ~mask) : (b & mask) | (a & ~mask);
  } else if constexpr (kOp == Operator::kLand || kOp == Operator::kLor || kOp == Operator::kLxor) {
    // A byte's top bit says whether it is true.
    const uint32_t x = ((a & ~kTops) + ~kTops) | a;
    const uint32_t y = ((b & ~kTops) + ~kTops) | b;
    return ((kOp == Operator::kLand ? x & y : kOp == Operator::kLor ? x | y : x ^ y) & kTops) >> 7;
  } else {
    return apply<kOp>(a, b);
  }
}

// Processors differ in the sign and payload of a NaN that arithmetic gives. The other operators
// return one of their operands as it is.
template <Operator kOp, class T>
constexpr bool kMakesNans = (kOp == Operator::kSum || kOp == Operator::kProd) &&
                            !std::is_integral_v<T>;

// Any NaN becomes the one with all bits set but the sign.
template <class T>
RONDO_KERNEL_CODE T with_plain_nans(T value) {
  using Bits = std::conditional_t<sizeof(T) == 2, uint16_t,
                                  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  constexpr Bits kMagnitude = static_cast<Bits>(~Bits{0}) >> 1;
  constexpr unsigned kFractionBits = std::is_same_v<T, Bfloat16> ? 7
                                     : sizeof(T) == 2            ? 10
                                     : sizeof(T) == 4            ? 23
                                                                 : 52;
  constexpr Bits kInfinity = kMagnitude >> kFractionBits << kFractionBits;
  Bits bits;
  memcpy(&bits, &value, sizeof(T));
  if ((bits & kMagnitude) > kInfinity) bits = kMagnitude;
  memcpy(&value, &bits, sizeof(T));
  return value;
}

template <class T>
RONDO_KERNEL_CODE Complex<T> with_plain_nans(Complex<T> value) {
  return {with_plain_nans(value.real), with_plain_nans(value.imaginary)};
}

}  // namespace rondo::kernels

// Half and bfloat16 on the host, as a program with an operator of its own has them. They share no
// code with Rondo's, whose results they check. Narrowing rounds to the nearest, and ties to even.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

namespace rondo::bench {

inline constexpr uint16_t kShortNan = 0x7fff;

inline uint32_t bits_of(float value) {
  uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline float float_with(uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

// A carry out of the fraction raises the exponent, which is the right result, up to infinity.
inline uint32_t round_off(uint32_t bits, int dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1U)) >> dropped;
}

struct Bfloat16 {
  static constexpr int kDigits = 8;

  static float widen(uint16_t bits) { return float_with(uint32_t{bits} << 16); }

  static uint16_t narrow(float value) {
    return std::isnan(value) ? kShortNan : static_cast<uint16_t>(round_off(bits_of(value), 16));
  }
};

struct Half {
  static constexpr int kDigits = 11;
  static constexpr int kFewerDigits = 13;  // than a float
  static constexpr uint32_t kRebias = (127U - 15)
                                      << 23;  // between the exponents, in a float's bits
  static constexpr uint32_t kSign = 0x8000;
  static constexpr uint32_t kInfinity = 0x7c00;
  static constexpr uint32_t kSmallestNormal = 0x400;

  static float widen(uint16_t bits) {
    const uint32_t magnitude = bits & ~kSign;
    float value = float_with((magnitude << kFewerDigits) + kRebias);
    if (magnitude < kSmallestNormal) value = static_cast<float>(magnitude) * 0x1p-24F;
    if (magnitude >= kInfinity) value = magnitude == kInfinity ? INFINITY : NAN;
    return (bits & kSign) != 0 ? -value : value;
  }

  static uint16_t narrow(float value) {
    if (std::isnan(value)) return kShortNan;
    const float magnitude = std::fabs(value);
    uint32_t bits = kInfinity;
    if (magnitude < 0x1p-14F) {
      bits = static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
    } else if (magnitude < 0x1p16F) {
      bits = round_off(bits_of(magnitude) - kRebias, kFewerDigits);
    }
    return static_cast<uint16_t>(std::signbit(value) ? kSign | bits : bits);
  }
};

}  // namespace rondo::bench

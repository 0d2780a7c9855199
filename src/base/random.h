// Numbers that are unlikely to collide.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace rondo {

// For names that must be unique and hard to guess.
inline uint64_t random_token() {
  std::random_device source;
  return uint64_t{source()} << 32 | source();
}

// A bijection after which near values are far apart.
constexpr uint64_t scrambled(uint64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  for (int round = 0; round < 3; ++round) value = (value ^ value >> 31) * kGoldenRatio;
  return value;
}

// A digest of some numbers, in their order.
constexpr uint64_t digest_of(std::initializer_list<uint64_t> values) {
  uint64_t digest = 0;
  for (const uint64_t value : values) digest = scrambled(digest + value + 1);
  return digest;
}

}  // namespace rondo

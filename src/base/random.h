#pragma once

#include <cstdint>
#include <random>

namespace rondo {

// For names that must be unique and hard to guess.
inline uint64_t random_token() {
  std::random_device source;
  return uint64_t{source()} << 32 | source();
}

}  // namespace rondo

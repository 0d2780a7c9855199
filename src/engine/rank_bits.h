// Picks one rank, from those that have something to tell the user, by the bitwise or of their bits.
// In a large job a few ranks share the lowest bit, and all of them tell.
#pragma once

#include <cstdint>

namespace rondo::engine {

constexpr uint64_t bit_of_rank(int rank) { return uint64_t{1} << rank % 64; }

constexpr bool is_first_among(int rank, uint64_t bits) {
  return (bits & -bits) == bit_of_rank(rank);
}

}  // namespace rondo::engine

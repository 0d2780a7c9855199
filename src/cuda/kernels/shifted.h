// Packs at any address, moved with aligned accesses. A block's threads pass their packs around, so
// that each warp stores whole cache lines, and only the ends of a tile are partial.
#pragma once

#include "cuda/kernels/pack.h"

namespace rondo::kernels {

constexpr unsigned kLineBytes = 128;

// The sixteen bytes that start `skip` bytes into `low`, and go on in `high`.
RONDO_KERNEL_CODE Pack window(const Pack& low, const Pack& high, unsigned skip) {
  uint32_t words[8];
  memcpy(words, &low, kPackBytes);
  memcpy(words + 4, &high, kPackBytes);
  // Selecting keeps the words in registers where indexing would not.
  RONDO_UNROLL
  for (unsigned i = 0; i < 6; ++i) words[i] = (skip & 8) != 0 ? words[i + 2] : words[i];
  RONDO_UNROLL
  for (unsigned i = 0; i < 5; ++i) words[i] = (skip & 4) != 0 ? words[i + 1] : words[i];
  Pack pack;
  RONDO_UNROLL
  for (unsigned i = 0; i < 4; ++i) {
    const uint64_t two_words = uint64_t{words[i + 1]} << 32 | words[i];
    pack.words[i] = static_cast<uint32_t>(two_words >> (8 * (skip & 3)));
  }
  return pack;
}

// The aligned packs around an address. They reach up to 16 bytes beyond its own, on either side.
struct Surroundings {
  Pack low;
  Pack high;
};

template <class Memory>
RONDO_KERNEL_CODE Surroundings load_surroundings(uint64_t address) {
  const uint64_t aligned = address - address % kPackBytes;
  return {Memory::template read<Pack>(aligned), Memory::template read<Pack>(aligned + kPackBytes)};
}

// Stores a thread's part of a tile, given the packs of all.
template <class Memory>
RONDO_KERNEL_CODE void store_shifted(uint64_t tile_address, const Pack* packs, unsigned thread) {
  // The first threads' places lie before the tile, so they take those at its end.
  const auto lead = static_cast<unsigned>(tile_address % kLineBytes);
  const unsigned at = (thread * kPackBytes - lead) % kTileBytes;
  if (at <= kTileBytes - kPackBytes) {
    const unsigned index = at / kPackBytes;
    Memory::write(tile_address + at,
                  window(packs[index], packs[(index + 1) % kThreads], at % kPackBytes));
  }
  // The odd bytes of both ends make up one pack.
  const unsigned tail = lead % kPackBytes;
  if (tail != 0 && thread < kPackBytes) {
    const unsigned odd = (thread - tail) % kTileBytes;
    Memory::write(tile_address + odd, reinterpret_cast<const uint8_t*>(packs)[odd]);
  }
}

}  // namespace rondo::kernels

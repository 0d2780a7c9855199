// The ways in which a thread reaches its pack of each operand, by what is known of the addresses.
// A fetch has no branch where that is possible, so that those of several sources overlap.
#pragma once

#include "cuda/kernels/shifted.h"

namespace rondo::kernels {

// The padding of a pair is not part of the message: it is never written, and after the last
// element it may not even be allocated.
template <class T>
constexpr bool kPaddedAtEnd = std::is_same_v<T, LongInt> || std::is_same_v<T, DoubleInt>;
template <class T>
constexpr bool kPadded = kPaddedAtEnd<T> || std::is_same_v<T, ShortInt>;

struct PackAccess {
  using Fetched = Pack;
  static constexpr unsigned kSourcesInFlight = 4;

  static RONDO_KERNEL_CODE Pack pack_of(const Pack& fetched, uint64_t /*address*/) {
    return fetched;
  }
  // What store() takes, for any number of destinations.
  static RONDO_KERNEL_CODE Pack offer(const Pack& pack) { return pack; }
};

// Sixteen bytes, at a multiple of that.
template <class Memory, class T>
struct WholeAccess : PackAccess {
  static_assert(!std::is_same_v<T, ShortInt>, "it would write the padding");

  RONDO_KERNEL_CODE Pack fetch(uint64_t address) const {
    return Memory::template read<Pack>(address);
  }
  RONDO_KERNEL_CODE void store(uint64_t address, const Pack& pack) const {
    if constexpr (kPaddedAtEnd<T>) {
      Memory::write(address, uint64_t{pack.words[1]} << 32 | pack.words[0]);
      Memory::write(address + 8, pack.words[2]);
    } else {
      Memory::write(address, pack);
    }
  }
};

// Two ShortInts half a tile apart, for a whole tile. Neighbours would make each of a warp's four
// stores touch every sector.
template <class Memory>
struct SpreadAccess : PackAccess {
  unsigned thread;

  RONDO_KERNEL_CODE uint64_t place(uint64_t address, unsigned element) const {
    return address - thread * sizeof(ShortInt) + element * (kTileBytes / 2);
  }
  RONDO_KERNEL_CODE Pack fetch(uint64_t address) const {
    const uint64_t pairs[] = {Memory::template read<uint64_t>(place(address, 0)),
                              Memory::template read<uint64_t>(place(address, 1))};
    Pack pack;
    memcpy(&pack, pairs, kPackBytes);
    return pack;
  }
  RONDO_KERNEL_CODE void store(uint64_t address, const Pack& pack) const {
    RONDO_UNROLL
    for (unsigned i = 0; i < 4; i += 2) {
      Memory::write(place(address, i / 2), static_cast<uint16_t>(pack.words[i]));
      Memory::write(place(address, i / 2) + 4, pack.words[i + 1]);
    }
  }
};

// A few words, at a multiple of 4.
template <class Memory>
struct WordAccess : PackAccess {
  unsigned bytes;

  RONDO_KERNEL_CODE Pack fetch(uint64_t address) const {
    return load_words<Memory>(address, bytes);
  }
  RONDO_KERNEL_CODE void store(uint64_t address, const Pack& pack) const {
    store_words<Memory>(address, bytes, pack);
  }
};

// Sixteen bytes anywhere, for a whole tile that is away from both ends of the job.
template <class Memory>
struct ShiftedAccess {
  using Fetched = Surroundings;
  static constexpr unsigned kSourcesInFlight = 2;

  unsigned thread;

  RONDO_KERNEL_CODE Surroundings fetch(uint64_t address) const {
    return load_surroundings<Memory>(address);
  }
  static RONDO_KERNEL_CODE Pack pack_of(const Surroundings& fetched, uint64_t address) {
    return window(fetched.low, fetched.high, static_cast<unsigned>(address % kPackBytes));
  }
  // All threads of the block must call this together.
  RONDO_KERNEL_CODE const Pack* offer(const Pack& pack) const {
    return Memory::share(pack, thread);
  }
  RONDO_KERNEL_CODE void store(uint64_t address, const Pack* packs) const {
    store_shifted<Memory>(address - uint64_t{thread} * kPackBytes, packs, thread);
  }
};

template <class Memory, class T>
struct AnyAccess : PackAccess {
  unsigned bytes;

  RONDO_KERNEL_CODE Pack fetch(uint64_t address) const {
    return load_bytes<Memory>(address, kPaddedAtEnd<T> ? 12 : bytes);
  }
  RONDO_KERNEL_CODE void store(uint64_t address, const Pack& pack) const {
    if constexpr (std::is_same_v<T, ShortInt>) {
      RONDO_UNROLL
      for (unsigned i = 0; i < 4; ++i) {
        if (4 * i >= bytes) continue;
        store_bytes<Memory>(address + 4ULL * i, i % 2 ? 4 : 2, {{pack.words[i]}});
      }
    } else {
      store_bytes<Memory>(address, kPaddedAtEnd<T> ? 12 : bytes, pack);
    }
  }
};

}  // namespace rondo::kernels

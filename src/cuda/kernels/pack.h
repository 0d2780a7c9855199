// Sixteen bytes in registers, and their loads and stores at any alignment.
//
// Memory is the kernels' only way to memory and to other threads, so that the same bodies run on
// the host under the simulated driver.
#pragma once

#include <cstdint>
#include <cstring>

#include "cuda/kernels/operators.h"

namespace rondo::kernels {

struct alignas(kPackBytes) Pack {
  uint32_t words[4];
};

template <class Memory>
RONDO_KERNEL_CODE Pack load_words(uint64_t address, unsigned bytes) {
  Pack pack{};
  RONDO_UNROLL
  for (unsigned i = 0; i < 4; ++i) {
    if (4 * i < bytes) pack.words[i] = Memory::template read<uint32_t>(address + 4ULL * i);
  }
  return pack;
}

template <class Memory>
RONDO_KERNEL_CODE void store_words(uint64_t address, unsigned bytes, const Pack& pack) {
  RONDO_UNROLL
  for (unsigned i = 0; i < 4; ++i) {
    if (4 * i < bytes) Memory::write(address + 4ULL * i, pack.words[i]);
  }
}

template <class Memory>
RONDO_KERNEL_CODE Pack load_bytes(uint64_t address, unsigned bytes) {
  if (bytes == kPackBytes && address % kPackBytes == 0) return Memory::template read<Pack>(address);
  if ((address | bytes) % 4 == 0) return load_words<Memory>(address, bytes);
  Pack pack{};
  // Shifting, from the last byte down, keeps the pack in registers where indexing would not.
  RONDO_KEEP_ROLLED
  for (unsigned i = bytes; i-- > 0;) {
    RONDO_UNROLL
    for (unsigned w = 3; w > 0; --w) pack.words[w] = pack.words[w] << 8 | pack.words[w - 1] >> 24;
    pack.words[0] = pack.words[0] << 8 | Memory::template read<uint8_t>(address + i);
  }
  return pack;
}

template <class Memory>
RONDO_KERNEL_CODE void store_bytes(uint64_t address, unsigned bytes, Pack pack) {
  if (bytes == kPackBytes && address % kPackBytes == 0) {
    Memory::write(address, pack);
  } else if ((address | bytes) % 4 == 0) {
    store_words<Memory>(address, bytes, pack);
  } else {
    RONDO_KEEP_ROLLED
    for (unsigned i = 0; i < bytes; ++i) {
      Memory::write(address + i, static_cast<uint8_t>(pack.words[0]));
      RONDO_UNROLL
      for (unsigned w = 0; w < 3; ++w) pack.words[w] = pack.words[w] >> 8 | pack.words[w + 1] << 24;
      pack.words[3] >>= 8;
    }
  }
}

template <Operator kOp, class T>
RONDO_KERNEL_CODE Pack apply_to_pack(const Pack& a, const Pack& b) {
  using Lane = std::conditional_t<kWorksOnWords<kOp, T>, uint32_t, T>;
  constexpr unsigned kLanes = kPackBytes / sizeof(Lane);
  Lane left[kLanes];
  Lane right[kLanes];
  memcpy(left, &a, kPackBytes);
  memcpy(right, &b, kPackBytes);
  RONDO_UNROLL
  for (unsigned i = 0; i < kLanes; ++i) {
    if constexpr (kWorksOnWords<kOp, T>) {
      left[i] = apply_to_bytes<kOp, T>(left[i], right[i]);
    } else {
      left[i] = apply<kOp>(left[i], right[i]);
    }
  }
  Pack result;
  memcpy(&result, left, kPackBytes);
  return result;
}

template <Operator kOp, class T>
constexpr bool kSumsInFloat = kOp == Operator::kSum &&
                              (std::is_same_v<T, Half> || std::is_same_v<T, Bfloat16>);

// A running sum of packs of 16-bit floats. It is kept in floats, so that it is rounded only once.
struct FloatSums {
  static constexpr unsigned kLanes = kPackBytes / sizeof(uint16_t);

  float lanes[kLanes];

  template <class T>
  RONDO_KERNEL_CODE void set(const Pack& pack) {
    RONDO_UNROLL
    for (unsigned i = 0; i < kLanes; ++i) lanes[i] = lane_of<T>(pack, i);
  }
  template <class T>
  RONDO_KERNEL_CODE void add(const Pack& pack) {
    RONDO_UNROLL
    for (unsigned i = 0; i < kLanes; ++i) lanes[i] += lane_of<T>(pack, i);
  }
  // A GPU rounds two numbers with one instruction.
  template <class T>
  RONDO_KERNEL_CODE Pack rounded() const {
    Pack pack;
    RONDO_UNROLL
    for (unsigned i = 0; i < kLanes; i += 2) {
      if constexpr (std::is_same_v<T, Half>) {
        const __half2_raw pair = __floats2half2_rn(lanes[i], lanes[i + 1]);
        pack.words[i / 2] = uint32_t{pair.y} << 16 | pair.x;
      } else {
        const __nv_bfloat162_raw pair = __floats2bfloat162_rn(lanes[i], lanes[i + 1]);
        pack.words[i / 2] = uint32_t{pair.y} << 16 | pair.x;
      }
    }
    return pack;
  }

 private:
  template <class T>
  static RONDO_KERNEL_CODE float lane_of(const Pack& pack, unsigned lane) {
    return widen(T{static_cast<uint16_t>(pack.words[lane / 2] >> lane % 2 * 16)});
  }
};

template <class T>
RONDO_KERNEL_CODE void make_nans_plain(Pack& pack) {
  T lanes[kPackBytes / sizeof(T)];
  memcpy(lanes, &pack, kPackBytes);
  RONDO_UNROLL
  for (unsigned i = 0; i < kPackBytes / sizeof(T); ++i) lanes[i] = with_plain_nans(lanes[i]);
  memcpy(&pack, lanes, kPackBytes);
}

}  // namespace rondo::kernels

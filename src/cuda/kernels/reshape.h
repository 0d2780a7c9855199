// The body of the kernel that packs, unpacks and transposes: each thread works out where its words
// of the packed stream lie in both layouts, so the work does not depend on the number of pieces.
#pragma once

#include "cuda/kernels/pack.h"

namespace rondo::kernels {

// Moves `address` to the repetition of `axis` that holds `offset`, and `offset` into it.
RONDO_KERNEL_CODE void descend(const Axis& axis, uint64_t& address, uint64_t& offset) {
  // A GPU divides 32-bit numbers several times faster.
  const uint64_t index = (offset | axis.bytes) >> 32 == 0
                             ? static_cast<uint32_t>(offset) / static_cast<uint32_t>(axis.bytes)
                             : offset / axis.bytes;
  address += index * static_cast<uint64_t>(axis.stride);
  offset -= index * axis.bytes;
}

template <class Memory>
RONDO_KERNEL_CODE uint64_t address_of(const Cursor& cursor, uint64_t offset) {
  const Layout& layout = cursor.layout;
  uint64_t address = cursor.origin;
  offset += cursor.offset;
  RONDO_KEEP_ROLLED
  for (unsigned i = 0; i < layout.axis_count; ++i) descend(layout.axes[i], address, offset);
  if (layout.pieces == 0) return address + offset;

  for (uint64_t index = 0;;) {
    const auto piece = Memory::template read<Piece>(layout.pieces + index * sizeof(Piece));
    offset -= piece.start;
    address += static_cast<uint64_t>(piece.displacement);
    descend(piece.axis, address, offset);
    if (piece.children == 0) return address + offset;
    // The last child that starts at or before the offset.
    index = piece.first_child;
    for (unsigned count = piece.children; count > 1;) {
      const unsigned half = count / 2;
      const uint64_t middle = layout.pieces + (index + half) * sizeof(Piece);
      if (Memory::template read<uint64_t>(middle) <= offset) index += half;
      count -= half;
    }
  }
}

template <class Memory, class Word>
RONDO_KERNEL_CODE void reshape_words(const ReshapeJob& job, unsigned tile, unsigned thread) {
  constexpr uint64_t kSpacing = kThreads * sizeof(Word);
  const uint64_t first = uint64_t{tile} * kWordsPerThread * kSpacing + thread * sizeof(Word);
  Word words[kWordsPerThread] = {};
  RONDO_UNROLL
  for (unsigned i = 0; i < kWordsPerThread; ++i) {
    const uint64_t offset = first + i * kSpacing;
    if (offset >= job.bytes) break;
    words[i] = Memory::template read<Word>(address_of<Memory>(job.source, offset));
  }
  RONDO_UNROLL
  for (unsigned i = 0; i < kWordsPerThread; ++i) {
    const uint64_t offset = first + i * kSpacing;
    if (offset >= job.bytes) break;
    Memory::write(address_of<Memory>(job.destination, offset), words[i]);
  }
}

// One thread's part of one tile.
template <class Memory>
RONDO_KERNEL_CODE void reshape(const ReshapeJob& job, unsigned tile, unsigned thread) {
  switch (job.word_bytes) {
    case 16: return reshape_words<Memory, Pack>(job, tile, thread);
    case 8: return reshape_words<Memory, uint64_t>(job, tile, thread);
    case 4: return reshape_words<Memory, uint32_t>(job, tile, thread);
    case 2: return reshape_words<Memory, uint16_t>(job, tile, thread);
    default: return reshape_words<Memory, uint8_t>(job, tile, thread);
  }
}

}  // namespace rondo::kernels

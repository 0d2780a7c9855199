// How a thread of a script's kernel reaches one pack of an operand.
#pragma once

#include "cuda/kernels/access.h"
#include "cuda/kernels/reshape.h"
#include "cuda/kernels/script.h"

namespace rondo::kernels {

// Which window a thread block works on, and with which set of slots.
struct Turn {
  uint32_t window;
  uint32_t slots;
  uint32_t packet_area = 0;  // its offset

  RONDO_KERNEL_CODE uint64_t start_of(const ScriptOperand& operand) const {
    return operand.address +
           uint64_t{operand.access >= Access::kSlot ? slots : window} * operand.stride;
  }
};

// Two packets. A GPU writes and reads each of them whole, so a set flag proves the word beside it.
struct alignas(kPackBytes) PacketPair {
  static constexpr uint64_t kFlag = uint64_t{1} << 32;

  uint64_t packets[2];

  RONDO_KERNEL_CODE bool have_arrived() const { return (packets[0] & packets[1] & kFlag) != 0; }
};

// The slow way to a pack of a buffer, for any layout, alignment and length.
template <class Memory>
class AnyPack {
 public:
  RONDO_KERNEL_CODE AnyPack(const Script& script, const ScriptOperand& operand, uint64_t place,
                            unsigned bytes)
      : script_(script), operand_(operand), place_(place), bytes_(bytes) {}

  RONDO_KERNEL_CODE Pack load() const {
    if (operand_.layout == 0) return load_bytes<Memory>(place_, bytes_of_data());
    if (operand_.word_bytes == kPackBytes) return Memory::template read<Pack>(address_at(0));
    const unsigned bits = operand_.word_bytes >= 4 ? 32 : 8;
    Pack pack{};
    for_each_piece(bits / 8, [&](uint64_t address, bool exists) {
      const uint32_t piece = !exists      ? 0
                             : bits == 32 ? Memory::template read<uint32_t>(address)
                                          : Memory::template read<uint8_t>(address);
      shift_down(pack, bits, piece);
    });
    return pack;
  }

  RONDO_KERNEL_CODE void store(Pack pack) const {
    if (script_.padding == Padding::kAfterShort)
      return AnyAccess<Memory, ShortInt>{{}, bytes_}.store(place_, pack);
    if (operand_.layout == 0) return store_bytes<Memory>(place_, bytes_of_data(), pack);
    if (operand_.word_bytes == kPackBytes) return Memory::write(address_at(0), pack);
    const unsigned bits = operand_.word_bytes >= 4 ? 32 : 8;
    for_each_piece(bits / 8, [&](uint64_t address, bool exists) {
      if (exists && bits == 32) Memory::write(address, pack.words[0]);
      if (exists && bits == 8) Memory::write(address, static_cast<uint8_t>(pack.words[0]));
      shift_down(pack, bits, 0);
    });
  }

 private:
  RONDO_KERNEL_CODE unsigned bytes_of_data() const {
    return script_.padding == Padding::kAtEnd ? 12 : bytes_;
  }
  RONDO_KERNEL_CODE uint64_t address_at(unsigned offset) const {
    return address_of<Memory>(script_.at<Cursor>(operand_.layout * kPackBytes), place_ + offset);
  }
  template <class Visit>
  RONDO_KERNEL_CODE void for_each_piece(unsigned piece_bytes, const Visit& visit) const {
    uint64_t address = 0;
    RONDO_KEEP_ROLLED
    for (unsigned at = 0; at < kPackBytes; at += piece_bytes, address += piece_bytes) {
      if (at < bytes_ && (at & (operand_.word_bytes - 1U)) == 0) address = address_at(at);
      visit(address, at < bytes_);
    }
  }
  // Shifting keeps the pack in registers where indexing would not.
  static RONDO_KERNEL_CODE void shift_down(Pack& pack, unsigned bits, uint32_t incoming) {
    RONDO_UNROLL
    for (unsigned i = 0; i < 4; ++i) {
      const uint64_t above = i < 3 ? pack.words[i + 1] : incoming;
      pack.words[i] = static_cast<uint32_t>((above << 32 | pack.words[i]) >> bits);
    }
  }

  const Script& script_;
  const ScriptOperand& operand_;
  uint64_t place_;
  unsigned bytes_;
};

// Most scripts have only whole words, in buffers with no layout. Their kernels leave the rest out,
// which would take registers and time. For the same reason, sums of 16-bit floats have their own.
enum class Data : uint8_t { kWords, kAny, kSums16 };

// The pack at `offset` of a move, which may end inside it. Scratch has room for whole ones.
template <class Memory, bool kPackets, Data kData>
struct PackOfMove {
  const Script& script;
  Turn turn;
  unsigned offset;
  unsigned bytes;

  // Packets have arrived before the step begins.
  RONDO_KERNEL_CODE Pack load(const ScriptOperand& operand) const {
    const uint64_t place = place_in(operand);
    if (operand.access >= Access::kSlot) {
      return kPackets ? Memory::read_data_of_packets(place) : Memory::read_slot(place);
    }
    if (operand.access == Access::kPacks && bytes == kPackBytes) return Memory::read_once(place);
    if constexpr (kData != Data::kWords)
      return AnyPack<Memory>(script, operand, place, bytes).load();
    return load_words<Memory>(place, bytes);
  }

  RONDO_KERNEL_CODE void store(const ScriptOperand& operand, const Pack& pack) const {
    constexpr uint64_t kFlag = PacketPair::kFlag;
    const uint64_t place = place_in(operand);
    if (operand.access >= Access::kSlot) {
      if constexpr (!kPackets) return Memory::write(place, pack);
      Memory::write_packets(place, {{kFlag | pack.words[0], kFlag | pack.words[1]}});
      Memory::write_packets(place + kPackBytes, {{kFlag | pack.words[2], kFlag | pack.words[3]}});
    } else if (operand.access == Access::kPacks && bytes == kPackBytes) {
      Memory::write(place, pack);
    } else if constexpr (kData != Data::kWords) {
      AnyPack<Memory>(script, operand, place, bytes).store(pack);
    } else {
      store_words<Memory>(place, bytes, pack);
    }
  }

  RONDO_KERNEL_CODE uint64_t place_in(const ScriptOperand& operand) const {
    return turn.start_of(operand) + (kPackets && operand.access == Access::kPackets
                                         ? turn.packet_area + 2 * offset
                                         : offset);
  }
};

}  // namespace rondo::kernels

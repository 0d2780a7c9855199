// What a rank posts for a call: a header, and for device buffers all that is needed to reach them.
// Plans are made and bound from these descriptors alone, even for a rank's own buffers.
#pragma once

#include "base/profile.h"
#include "cuda/kernels/script.h"
#include "cuda/mappings.h"
#include "engine/memory/residency.h"
#include "plan/build.h"

namespace rondo::engine {

// A block's origin in one of the descriptor's regions. With no region only its owner can reach it,
// and the offset is its address there.
struct Location {
  static constexpr uint32_t kNone = UINT32_MAX;

  uint64_t offset = 0;
  uint32_t region = kNone;
  uint32_t layout = kNone;
};

struct SharedLayout {
  Layout layout;
  Location pieces;
  Bounds bounds;  // of the block, from its origin
};

// What a rank has for a kernel that meets its peers' on the GPU (see plan/script.h).
struct ScriptRoom {
  static constexpr int kMostRanks = 32;
  static constexpr uint64_t kPositionBytes = kernels::kMostScriptBlocks * sizeof(kernels::Position);
  static constexpr uint64_t flag_row_bytes(int ranks) {
    return round_up(static_cast<uint64_t>(ranks) * sizeof(uint64_t), 32);
  }
  static constexpr uint64_t flag_bytes(int ranks) {
    return kernels::kMostScriptBlocks * flag_row_bytes(ranks);
  }

  uint64_t blocks = 0;  // that it may have resident; 0 if its kernels must not wait
  // These have no region unless the rank has set them aside.
  Location positions;  // the slots follow
  uint64_t slot_bytes = 0;
  Location flags;  // the packets follow
  uint64_t packet_bytes = 0;
};

// The arrays follow in the order of their counts: a shape for each block, inputs first, then a
// location for each, the regions and the layouts.
struct Header {
  Signature signature;
  cuda::GpuId gpu{};
  uint64_t context = 0;  // its id
  uint64_t largest_block = 0;
  uint64_t scratch_bytes = 0;
  Location scratch;
  ScriptRoom room;
  uint32_t inputs = 0;
  uint32_t outputs = 0;
  uint32_t regions = 0;
  uint32_t layouts = 0;
  Presence presence = Presence::kEmpty;
  Fallback fallback = Fallback::kNone;
  ErrorKind error = ErrorKind::kNone;
  bool remembers_device = false;
  bool under_mps = false;
  bool time_sliced = false;  // as far as the rank has learnt from earlier calls
  bool in_place = false;
  bool inputs_in_scratch = false;
  bool outputs_in_scratch = false;
  // Scratch only stands in for memory that peers cannot map, so the only launcher can do without.
  bool scratch_is_for_peers = false;
  bool has_host_buffers = false;                        // which only its own kernels reach
  ScratchReason scratch_reason = ScratchReason::kNone;  // for the report
  // So that no byte of a descriptor is left to chance, which would defeat the cache.
  std::array<uint8_t, 5> unused{};

  size_t blocks() const { return size_t{inputs} + outputs; }
  size_t scratch_blocks() const {
    return size_t{inputs_in_scratch ? inputs : 0} + (outputs_in_scratch ? outputs : 0);
  }
  uint64_t scratch_stride() const {
    return round_down(scratch_bytes / std::max<size_t>(scratch_blocks(), 1), plan::kScratchGrain);
  }
  size_t descriptor_bytes() const {
    return sizeof(Header) + blocks() * (sizeof(plan::BlockShape) + sizeof(Location)) +
           regions * sizeof(cuda::Region) + layouts * sizeof(SharedLayout);
  }
};

// Room for every block to have its own region and layout: an Alltoallw, or 256 neighbours.
inline size_t descriptor_capacity(int ranks) {
  Header fullest;
  fullest.inputs = fullest.outputs = static_cast<uint32_t>(std::max(ranks, 256));
  fullest.layouts = fullest.inputs + fullest.outputs;
  fullest.regions = fullest.layouts + 2;
  return fullest.descriptor_bytes();
}

template <class... Arrays>
std::vector<std::byte> serialise(const Header& header, const Arrays&... arrays) {
  std::vector<std::byte> bytes;
  bytes.reserve(header.descriptor_bytes());
  const auto append = [&](const auto* first, size_t count) {
    bytes.insert(bytes.end(), reinterpret_cast<const std::byte*>(first),
                 reinterpret_cast<const std::byte*>(first + count));
  };
  append(&header, 1);
  (append(arrays.data(), arrays.size()), ...);
  return bytes;
}

class Descriptor {
 public:
  explicit Descriptor(const std::byte* bytes) : header_(reinterpret_cast<const Header*>(bytes)) {}

  // Whether every count, index and offset stays inside the descriptor and the regions that it
  // names.
  bool is_sound(size_t capacity, int communicator_size) const;

  const Header& header() const { return *header_; }
  Span<const plan::BlockShape> shapes() const {
    return {reinterpret_cast<const plan::BlockShape*>(header_ + 1), header_->blocks()};
  }
  Span<const Location> locations() const {
    return {reinterpret_cast<const Location*>(shapes().end()), header_->blocks()};
  }
  Span<const cuda::Region> regions() const {
    return {reinterpret_cast<const cuda::Region*>(locations().end()), header_->regions};
  }
  Span<const SharedLayout> layouts() const {
    return {reinterpret_cast<const SharedLayout*>(regions().end()), header_->layouts};
  }

 private:
  bool holds(const Location& location, Bounds bounds) const;
  bool is_sound(const plan::BlockShape& shape, const Location& location) const;
  bool is_sound(const ScriptRoom& room, int ranks) const;

  const Header* header_;
};

}  // namespace rondo::engine

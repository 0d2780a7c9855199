#include "engine/agree/descriptor.h"

#include <algorithm>
#include <cstring>

namespace rondo::engine {
namespace {

// Beyond any address space, and small enough that sums and products below cannot overflow.
constexpr uint64_t kFar = uint64_t{1} << 56;

// Any byte but 0 and 1 is undefined as a bool.
bool is_bool(const bool& flag) {
  unsigned char byte = 0;
  std::memcpy(&byte, &flag, 1);
  return byte <= 1;
}

bool has_sound_values(const Header& header) {
  const Signature& call = header.signature;
  return call.collective < Collective::kEnd && call.form <= Form::kPersistent &&
         call.reduction.op <= Operator::kUser && call.reduction.element <= Element::kUnsupported &&
         header.presence <= Presence::kDevice && header.fallback < Fallback::kEnd &&
         header.error < ErrorKind::kEnd && header.largest_block < kFar &&
         is_bool(header.remembers_device) && is_bool(header.under_mps) &&
         is_bool(header.time_sliced) && is_bool(header.in_place) &&
         is_bool(header.inputs_in_scratch) && is_bool(header.outputs_in_scratch) &&
         is_bool(header.scratch_is_for_peers) && is_bool(header.has_host_buffers) &&
         header.scratch_reason < ScratchReason::kEnd;
}

bool has_sound_axes(const Layout& layout) {
  return layout.axis_count <= Layout::kMaxAxes &&
         std::all_of(layout.axes, layout.axes + layout.axis_count,
                     [](const Axis& axis) { return axis.bytes != 0; });
}

}  // namespace

bool Descriptor::is_sound(size_t capacity, int communicator_size) const {
  const Header& header = *header_;
  if (header.descriptor_bytes() > capacity || !has_sound_values(header)) return false;
  for (const cuda::Region& region : regions()) {
    if (region.size >= kFar) return false;
  }
  for (size_t block = 0; block < header.blocks(); ++block) {
    const plan::BlockShape& shape = shapes()[block];
    if (shape.peer >= communicator_size || shape.bytes > header.largest_block ||
        !is_sound(shape, locations()[block])) {
      return false;
    }
  }
  if (!is_sound(header.room, communicator_size)) return false;
  if (header.scratch.region == Location::kNone) return header.scratch_bytes == 0;
  return header.scratch_blocks() != 0 && header.scratch_stride() != 0 &&
         header.scratch_bytes < kFar && header.scratch.layout == Location::kNone &&
         holds(header.scratch, {0, static_cast<int64_t>(header.scratch_bytes)});
}

// A block with no location is empty, or travels some other way.
bool Descriptor::is_sound(const plan::BlockShape& shape, const Location& location) const {
  if (location.region == Location::kNone) return true;
  if (location.layout == Location::kNone) {
    const Element element = header_->signature.reduction.element;
    const int64_t padding = element == Element::kLongInt || element == Element::kDoubleInt ? 4 : 0;
    return holds(location, {0, static_cast<int64_t>(shape.bytes) - padding});
  }
  if (location.layout >= header_->layouts) return false;
  const SharedLayout& shared = layouts()[location.layout];
  return has_sound_axes(shared.layout) && holds(location, shared.bounds) &&
         (shared.layout.pieces == 0 || holds(shared.pieces, {0, sizeof(Piece)}));
}

bool Descriptor::is_sound(const ScriptRoom& room, int ranks) const {
  if (room.blocks > kernels::kMostScriptBlocks) return false;
  if (room.flags.region == Location::kNone) return true;
  const auto has = [&](const Location& location, uint64_t before, uint64_t bytes) {
    return bytes < kFar && holds(location, {0, static_cast<int64_t>(before + bytes)});
  };
  return has(room.positions, ScriptRoom::kPositionBytes, room.slot_bytes) &&
         has(room.flags, ScriptRoom::flag_bytes(ranks), room.packet_bytes);
}

// The origin of a layout may lie outside the region.
bool Descriptor::holds(const Location& location, Bounds bounds) const {
  if (location.region >= header_->regions) return false;
  const uint64_t begin = location.offset + static_cast<uint64_t>(bounds.begin);
  const uint64_t end = location.offset + static_cast<uint64_t>(bounds.end);
  return begin <= end && end <= regions()[location.region].size;
}

}  // namespace rondo::engine

#include "harness/arrangement.h"

#include <algorithm>

#include "model/random.h"

namespace rondo::test {
namespace {

constexpr long kGuard = 256;

const Shape& shape_after(const Shape& shape, std::size_t steps) {
  const std::vector<Shape>& shapes = derived_shapes();
  if (&shape == &plain_shape()) return shape;
  return shapes[(&shape - shapes.data() + steps) % shapes.size()];
}

bool has_displacements(const Collective& collective, Side side) {
  return collective.counts != Counts::kUniform && !collective.reduces() &&
         (side == Side::kSend ? collective.payload == Payload::kPersonal
                              : collective.route != Route::kRootToAll);
}

// Out of order, with gaps, and starting at a negative displacement.
void scatter(std::vector<Slot>& slots, const Call& call, std::uint64_t seed) {
  Random random(seed);
  const bool in_bytes = call.collective->counts == Counts::kTyped;
  const long step = in_bytes ? call.element->extent : slots[0].type.extent();
  long cursor = -step * random.below(3);
  for (const int i : random.permutation(slots.size())) {
    Slot& slot = slots[i];
    slot.offset = cursor - (in_bytes ? slot.type.map().lower : 0);
    cursor += (slot.count * slot.type.extent()) + (step * random.below(3));
  }
}

Arrangement between_guards(std::vector<Slot> slots, int misalignment) {
  long low = 0;
  long high = 0;
  for (const Slot& slot : slots) {
    const long first = slot.offset + slot.type.map().lower;
    low = std::min(low, first);
    high = std::max(high, first + (slot.count * slot.type.extent()));
  }
  const long origin = kGuard + misalignment - low;
  return {std::move(slots), origin, origin + high + kGuard};
}

}  // namespace

const Placement& placement_of(const Call& call, int rank, Side side) {
  const Choices& choices = call.choices_of(rank);
  return side == Side::kSend ? choices.send : choices.receive;
}

Type new_type(const Call& call, const Shape& shape) {
  return shape.make(Type(*call.element), call.unit);
}

// A buffer with no blocks gets one slot all the same: a place that must stay untouched.
Arrangement arrange(const Call& call, const Flow& flow, int rank, Side side,
                    const TypeSource& type_of) {
  const Placement& placement = placement_of(call, rank, side);
  const std::vector<Block>& blocks = (side == Side::kSend ? flow.send : flow.receive).blocks;
  std::vector<Slot> slots;
  Type type = type_of(*placement.shape);
  long offset = 0;
  for (std::size_t i = 0; i < std::max<std::size_t>(blocks.size(), 1); ++i) {
    if (i > 0 && call.collective->counts == Counts::kTyped) {
      type = type_of(shape_after(*placement.shape, i));
    }
    const long elements = blocks.empty() ? flow.uniform_elements : blocks[i].elements;
    const long count = elements * call.element->size / type.map().size;
    slots.push_back({type, count, offset});
    offset += count * type.extent();
  }
  if (has_displacements(*call.collective, side)) {
    scatter(slots, call, mix(mix(call.seed, rank), static_cast<int>(side)) + placement.order);
  }
  return between_guards(std::move(slots), placement.misalignment);
}

}  // namespace rondo::test

#include "engine/exec/binding.h"

#include "cuda/resources.h"
#include "plan/network/build.h"

namespace rondo::engine {
namespace {

// A plan is made from all ranks' descriptors, and one must not lead it past another's blocks.
void require_sound(bool condition) {
  if (!condition) throw Error(ErrorKind::kLibrary, "a peer's message is corrupt");
}

class Binder {
 public:
  Binder(BoundPlan& bound, const Survey& survey, int rank, cuda::Context& context)
      : bound_(bound), survey_(survey), rank_(rank), resources_(context.resources()) {
    const cuda::Scope scope(context);
    resources_.kernels.require();
    bound.places.reserve(bound.plan.operands.size());
    for (const plan::Move& move : bound.plan.moves) {
      for (size_t i = 0; i < move.sources + move.destinations; ++i)
        bound.places.push_back(place_of(bound.plan.operands[move.first_operand + i], move.bytes));
    }
  }

  std::vector<cuda::Mapping> mappings;

 private:
  Place place_of(const plan::Operand& operand, uint64_t bytes) {
    if (operand.space == plan::Space::kWire) return {operand.block * bound_.plan.slot_bytes};
    const Descriptor descriptor = survey_.descriptor(operand.rank);
    const Header& header = descriptor.header();
    if (operand.space == plan::Space::kScratch) {
      require_sound(operand.offset + bytes <= header.scratch_blocks() * header.scratch_stride);
      return {address_of(operand.rank, header.scratch)};
    }
    const size_t block =
        operand.block + (operand.space == plan::Space::kOutput ? header.inputs : 0);
    require_sound(block < header.blocks() &&
                  operand.offset + bytes <= descriptor.shapes()[block].bytes);
    const Location& location = descriptor.locations()[block];
    const uint64_t origin = address_of(operand.rank, location);
    if (location.layout == Location::kNone) return {origin};
    require_sound(location.layout < header.layouts);
    const SharedLayout& shared = descriptor.layouts()[location.layout];
    Layout& layout = bound_.layouts.emplace_back(shared.layout);
    if (layout.pieces != 0) layout.pieces = address_of(operand.rank, shared.pieces);
    return {origin, static_cast<uint32_t>(bound_.layouts.size() - 1)};
  }

  uint64_t address_of(int rank, const Location& location) {
    if (location.region == Location::kNone) {
      require_sound(rank == rank_);
      return location.offset;
    }
    const cuda::Region& region = survey_.descriptor(rank).regions()[location.region];
    if (rank == rank_) return region.base + location.offset;
    uint64_t& base = bases_[&region];
    if (base == 0) base = mappings.emplace_back(resources_.mappings.open(region))->address();
    return base + location.offset;
  }

  BoundPlan& bound_;
  const Survey& survey_;
  int rank_;
  cuda::Resources& resources_;
  std::map<const cuda::Region*, uint64_t> bases_;
};

}  // namespace

Binding bind(BoundPlan unbound, const Survey& survey, int rank, cuda::Context* context) {
  auto bound = std::make_shared<BoundPlan>(std::move(unbound));
  bound->peers = plan::peers_of(bound->plan);
  if (bound->plan.moves.empty()) return {bound, {}};
  Binder binder(*bound, survey, rank, *context);
  bound->mappings.assign(binder.mappings.begin(), binder.mappings.end());
  return {bound, std::move(binder.mappings)};
}

std::optional<Binding> bind_again(const std::shared_ptr<const BoundPlan>& bound) {
  Binding binding{bound, {}};
  binding.mappings.reserve(bound->mappings.size());
  for (const cuda::Mapping::weak_type& mapping : bound->mappings) {
    if (!binding.mappings.emplace_back(mapping.lock())) return std::nullopt;
    binding.mappings.back()->touch();
  }
  return binding;
}

bool operator==(const BoundPlan& a, const BoundPlan& b) {
  const auto words_of = [](const BoundPlan& bound) {
    std::vector<uint64_t> words;
    const auto add = [&](auto... values) { (words.push_back(static_cast<uint64_t>(values)), ...); };
    const plan::Plan& plan = bound.plan;
    add(bound.algorithm, plan.slots, plan.slot_bytes);
    for (const auto& s : plan.stages) add(s.waits, s.moves, s.tick, s.receives, s.sends);
    for (const auto& w : plan.waits) add(w.rank, w.tick);
    for (const auto& m : plan.moves) add(m.bytes, m.sources, m.destinations, m.combine);
    for (const auto& o : plan.operands) add(o.rank, o.space, o.block, o.offset);
    for (const auto& t : plan.sends) add(t.bytes, t.peer, t.slot, t.after_stages);
    for (const auto& t : plan.receives) add(t.bytes, t.peer, t.slot, t.after_stages);
    for (const auto& p : bound.places) add(p.origin, p.layout);
    for (const Layout& layout : bound.layouts) {
      add(layout.pieces, layout.alignment, layout.axis_count);
      for (const Axis& axis : layout.axes) add(axis.bytes, axis.stride);
    }
    return words;
  };
  return words_of(a) == words_of(b);
}

}  // namespace rondo::engine

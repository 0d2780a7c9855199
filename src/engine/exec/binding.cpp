#include "engine/exec/binding.h"

#include "plan/network/build.h"

namespace rondo::engine {
namespace {

Place place_of(const plan::Operand& operand, uint64_t bytes, const Survey& survey,
               Addresses& addresses, BoundPlan& bound) {
  if (operand.space == plan::Space::kWire) return {operand.block * bound.plan.slot_bytes};
  if (operand.space == plan::Space::kScratch) {
    const Header& header = survey.descriptor(operand.rank).header();
    require_sound(operand.offset + bytes <= header.scratch_bytes);
    return {addresses.of(operand.rank, header.scratch)};
  }
  std::optional<Layout> layout;
  const uint64_t origin = addresses.of_block(operand, bytes, layout);
  if (!layout) return {origin};
  bound.layouts.push_back(*layout);
  return {origin, static_cast<uint32_t>(bound.layouts.size() - 1)};
}

}  // namespace

Binding<BoundPlan> bind(BoundPlan unbound, const Survey& survey, int rank, cuda::Context* context) {
  auto bound = std::make_shared<BoundPlan>(std::move(unbound));
  const plan::Plan& plan = bound->plan;
  bound->peers = plan::peers_of(plan);
  if (plan.moves.empty()) return {bound, {}};
  Addresses addresses(survey, rank, *context);
  bound->places.reserve(plan.operands.size());
  for (const plan::Move& move : plan.moves) {
    for (size_t i = 0; i < move.sources + move.destinations; ++i) {
      bound->places.push_back(
          place_of(plan.operands[move.first_operand + i], move.bytes, survey, addresses, *bound));
    }
  }
  return {bound, std::move(addresses.mappings)};
}

bool operator==(const BoundPlan& a, const BoundPlan& b) {
  const auto words_of = [](const BoundPlan& bound) {
    std::vector<uint64_t> words;
    const auto add = [&](auto... values) { (words.push_back(static_cast<uint64_t>(values)), ...); };
    const plan::Plan& plan = bound.plan;
    add(bound.algorithm, plan.slots, plan.slot_bytes, plan.interleaves);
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

// The half of the executor that turns operands into addresses.
#include "cuda/resources.h"
#include "engine/executor.h"

namespace rondo::engine {
namespace {

template <class T>
const T& checked(Span<const T> items, size_t index) {
  if (index >= items.size()) throw Error(ErrorKind::kLibrary, "a peer's message is corrupt");
  return items[index];
}

}  // namespace

bool operator==(const BoundPlan& a, const BoundPlan& b) {
  const auto words_of = [](const BoundPlan& bound) {
    std::vector<uint64_t> words;
    const auto add = [&](auto... values) { (words.push_back(static_cast<uint64_t>(values)), ...); };
    for (const auto& s : bound.plan.stages) add(s.waits, s.moves, s.tick, s.receives, s.sends);
    for (const auto& w : bound.plan.waits) add(w.rank, w.tick);
    for (const auto& m : bound.plan.moves) add(m.bytes, m.sources, m.destinations, m.combine);
    for (const auto& o : bound.plan.operands) add(o.rank, o.space, o.block, o.offset);
    for (const auto& p : bound.places) add(p.origin, p.layout);
    for (const Layout& layout : bound.layouts) {
      add(layout.pieces, layout.alignment, layout.axis_count);
      for (const Axis& axis : layout.axes) add(axis.bytes, axis.stride);
    }
    return words;
  };
  return words_of(a) == words_of(b);
}

void Executor::bind(const Team& team, net::Sequence call) {
  bound_.places.clear();
  bound_.layouts.clear();
  bound_.recording.reset();
  if (bound_.plan.moves.empty()) return;
  const auto has_all_moves = [&](const plan::Stage& stage) {
    return stage.moves == bound_.plan.moves.size();
  };
  if (std::any_of(bound_.plan.stages.begin(), bound_.plan.stages.end(), has_all_moves)) {
    bound_.recording = std::make_shared<cuda::Recording>();
  }
  const cuda::Scope scope(*residency_.context());
  resources_ = &residency_.context()->resources();
  resources_->kernels.require();

  first_region_.clear();
  size_t regions = 0;
  for (int rank = 0; rank < team.size(); ++rank) {
    first_region_.push_back(regions);
    regions += team.message(rank, call).header().regions;
  }
  bases_.assign(regions, 0);
  for (const plan::Operand& operand : bound_.plan.operands) {
    bound_.places.push_back(
        place_of(team.message(operand.rank, call), operand, operand.rank == team.rank()));
  }
  for (const plan::Move& move : bound_.plan.moves) check_reach(team, call, move);
}

// A plan is made from all ranks' messages, and one of them must not lead it past another's blocks.
void Executor::check_reach(const Team& team, net::Sequence call, const plan::Move& move) const {
  for (const plan::Operand& operand : Span<const plan::Operand>(
           &bound_.plan.operands[move.first_operand], move.sources + move.destinations)) {
    if (operand.space == plan::Space::kWire) continue;
    const Message message = team.message(operand.rank, call);
    const Header& header = message.header();
    const size_t first_block = operand.space == plan::Space::kOutput ? header.inputs : 0;
    const uint64_t bytes = operand.space == plan::Space::kScratch
                               ? header.scratch_blocks() * header.scratch_stride
                               : checked(message.shapes(), first_block + operand.block).bytes;
    if (operand.offset + move.bytes > bytes) {
      throw Error(ErrorKind::kLibrary, "a peer's message is corrupt");
    }
  }
}

Place Executor::place_of(const Message& message, const plan::Operand& operand, bool own) {
  if (operand.space == plan::Space::kWire)
    return {transfers_.slot_address(operand.block), Place::kContiguous};
  const auto address_of = [&](const Location& location) {
    if (!own) return mapped(message, operand.rank, location);
    const bool exported = location.region != Location::kNone;
    return location.offset + (exported ? message.regions()[location.region].base : 0);
  };
  const Header& header = message.header();
  const size_t first_block = operand.space == plan::Space::kOutput ? header.inputs : 0;
  const Location& location = operand.space == plan::Space::kScratch
                                 ? header.scratch
                                 : checked(message.locations(), first_block + operand.block);
  const uint64_t origin = address_of(location);
  if (location.layout == Location::kNone) return {origin, Place::kContiguous};
  const SharedLayout& shared = checked(message.layouts(), location.layout);
  Layout layout = shared.layout;
  if (layout.pieces != 0 && !own) layout.pieces = address_of(shared.pieces);
  return with_layout(origin, layout);
}

uint64_t Executor::mapped(const Message& message, int rank, const Location& location) {
  const cuda::Region& region = checked(message.regions(), location.region);
  uint64_t& base = bases_[first_region_[static_cast<size_t>(rank)] + location.region];
  if (base == 0) {
    last_owner_ = rank;
    last_region_ = location.region;
    base = mappings_.emplace_back(resources_->mappings.open(region))->address();
  }
  return base + location.offset;
}

Place Executor::with_layout(uint64_t origin, const Layout& layout) {
  if (is_contiguous(layout)) return {origin, Place::kContiguous};
  bound_.layouts.push_back(layout);
  return {origin, static_cast<uint32_t>(bound_.layouts.size() - 1)};
}

void Executor::save(CachedPlan& cached) const {
  cached.bound = bound_;
  cached.mappings.assign(mappings_.begin(), mappings_.end());
}

bool Executor::restore(const CachedPlan& cached) {
  for (const cuda::Mapping::weak_type& mapping : cached.mappings) {
    if (!mappings_.emplace_back(mapping.lock())) {
      mappings_.clear();
      return false;
    }
    mappings_.back()->touch();
  }
  bound_ = cached.bound;
  if (!bound_.plan.moves.empty()) resources_ = &residency_.context()->resources();
  return true;
}

void Executor::release() {
  transfers_.release();
  mappings_.clear();
  resources_ = nullptr;
  launcher_ = nullptr;
}

}  // namespace rondo::engine

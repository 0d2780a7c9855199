#include "engine/stream/stream_plans.h"

#include "base/counters.h"
#include "base/parameters.h"
#include "engine/exec/script_writer.h"
#include "plan/selection.h"

namespace rondo::engine {
namespace {

using plan::BlockShape;
using Shapes = std::vector<BlockShape>;

// Whether every rank can tell the blocks of all from its own.
bool has_known_blocks(const Call& call) {
  const Collective collective = call.signature.collective;
  return call.traits().reduces() || collective == Collective::kBcast ||
         collective == Collective::kAllgather || collective == Collective::kAlltoall;
}

// What describe() would give for one side of such a call on `rank`.
Shapes shapes_on(int rank, int ranks, Side side, const Call& call) {
  const CollectiveTraits& traits = call.traits();
  const auto bytes_for = [&](int member) {
    if (!traits.reduces()) return call.signature.bytes;
    const bool has_shares = traits.pattern == Pattern::kReduceScatter;
    return call.kernel_bytes(call.inputs[has_shares ? static_cast<size_t>(member) : 0]);
  };
  const bool is_root = rank == call.signature.root;
  if (traits.pattern == Pattern::kExscan && side == kReceiveSide && rank == 0) return {};
  switch (side == kSendSide ? traits.send : traits.receive) {
    case Blocks::kOne: return {{bytes_for(rank), plan::kEveryPeer, 0}};
    case Blocks::kOneAtRoot: return Shapes(is_root ? 1 : 0, {bytes_for(rank), plan::kEveryPeer, 0});
    case Blocks::kOneOffRoot:
      return Shapes(is_root ? 0 : 1, {bytes_for(rank), call.signature.root, 0});
    default: break;
  }
  Shapes shapes;
  for (int peer = 0; peer < ranks; ++peer) {
    const bool stays = peer == rank && call.in_place && !traits.reduces();
    shapes.push_back({stays ? 0 : bytes_for(peer), peer, 0});
  }
  return shapes;
}

plan::RankShape shape_of(const Shapes& inputs, const Shapes& outputs) {
  plan::RankShape shape{inputs, outputs};
  for (const Shapes* side : {&inputs, &outputs}) {
    for (const BlockShape& block : *side)
      shape.largest_block = std::max(shape.largest_block, block.bytes);
  }
  return shape;
}

}  // namespace

StreamPlans::StreamPlans(int rank, plan::Topology topology, plan::Preferences preferences,
                         plan::Room room, plan::Routes neighbors)
    : rank_(rank),
      topology_(std::move(topology)),
      preferences_(preferences),
      room_(std::move(room)),
      everyone_(plan::Routes::between_all(topology_.gpus(), rank)),
      neighbors_(std::move(neighbors)) {}

const StreamPlans::Launches* StreamPlans::of(const Call& call) {
  constexpr size_t kMostKnown = 256;
  Key key{call.signature.collective, call.signature.root, call.in_place, {}};
  key.sizes.reserve(call.inputs.size() + call.outputs.size());
  for (const auto* side : {&call.inputs, &call.outputs}) {
    for (const Block& block : *side) key.sizes.push_back(call.kernel_bytes(block));
  }
  auto found = known_.find(key);
  if (found == known_.end()) {
    if (known_.size() == kMostKnown) known_.clear();
    found = known_.emplace(std::move(key), work_out(call)).first;
    counters.plans.add();
  }
  return found->second ? &*found->second : nullptr;
}

std::optional<StreamPlans::Launches> StreamPlans::work_out(const Call& call) const {
  // A reduction of one rank is a copy.
  if (topology_.gpus() == 1 || !has_known_blocks(call)) return exchange(call);
  std::optional<Launches> lowered = lower_for_all_ranks(call);
  return lowered || call.traits().reduces() ? std::move(lowered) : exchange(call);
}

std::optional<StreamPlans::Launches> StreamPlans::lower_for_all_ranks(const Call& call) const {
  const int ranks = topology_.gpus();
  const CollectiveTraits& traits = call.traits();
  std::vector<std::array<Shapes, kSides>> blocks(static_cast<size_t>(ranks));
  plan::CallShape shape{traits.pattern,
                        call.signature.root,
                        {},
                        parameters.reproducible,
                        /*by_script=*/true,
                        plan::family_of(call.signature.collective)};
  plan::Room room = room_;
  for (int rank = 0; rank < ranks; ++rank) {
    auto& [inputs, outputs] = blocks[static_cast<size_t>(rank)];
    inputs = shapes_on(rank, ranks, kSendSide, call);
    outputs = shapes_on(rank, ranks, kReceiveSide, call);
    plan::RankShape& own = shape.ranks.emplace_back(shape_of(inputs, outputs));
    own.in_place = call.in_place && traits.pattern == Pattern::kReduceScatter;
    if (plan::packet_bytes_wanted(outputs.size(), own.largest_block, ranks) == 0)
      room.packet_bytes[static_cast<size_t>(rank)] = 0;
  }
  const plan::Selection selection = plan::select(shape, topology_, preferences_);
  if (selection.fallback != Fallback::kNone) return std::nullopt;
  std::optional<plan::Scripts> scripts =
      plan::write_scripts(shape, topology_, selection.algorithm, room);
  if (!scripts) return std::nullopt;
  // A rank cannot know its peers' datatypes, so it assumes that every block has a layout.
  for (int rank = 0; rank < ranks; ++rank) {
    const size_t layouts =
        traits.reduces() ? 0 : shape[rank].inputs.size() + shape[rank].outputs.size();
    if (!fits_its_kernel((*scripts)[rank], layouts)) return std::nullopt;
  }
  return Launches{selection.algorithm, {std::move(*scripts)}};
}

StreamPlans::Launches StreamPlans::exchange(const Call& call) const {
  const auto shapes_of = [&](const std::vector<Block>& blocks) {
    Shapes shapes;
    for (const Block& block : blocks) {
      const int peer = call.traits().reduces() ? rank_ : block.peer;
      shapes.push_back({call.kernel_bytes(block), peer, block.tag});
    }
    return shapes;
  };
  const Shapes inputs = shapes_of(call.inputs);
  const Shapes outputs = shapes_of(call.outputs);
  const plan::Routes& routes = call.traits().among_neighbors() ? neighbors_ : everyone_;
  // The start of any kernel with flags is a barrier.
  const bool is_barrier = call.signature.collective == Collective::kBarrier;
  Launches launches;
  for (uint32_t launch = 0; launch < (is_barrier ? 1 : routes.launches()); ++launch) {
    launches.scripts.push_back(
        routes.script_for(launch, shape_of(inputs, outputs), room_.blocks, room_.slot_bytes[0]));
  }
  return launches;
}

}  // namespace rondo::engine

#include "model/flow.h"

#include <algorithm>
#include <numeric>

#include "model/random.h"

namespace rondo::test {
namespace {

// Keeps the blocks of one stream apart.
constexpr long kBlockSpacing = 1L << 32;

class FlowBuilder {
 public:
  FlowBuilder(const Call& call, const Group& group, int rank)
      : call_(call), collective_(*call.collective), group_(group), rank_(rank) {}

  [[nodiscard]] Flow build() const {
    Flow flow;
    flow.uniform_elements = is_isolated() ? 0 : uniform();
    flow.root_argument = root_argument();
    if (collective_.payload == Payload::kReducedShares) flow.shares = shares();
    if (sends()) flow.send = {Use::kBlocks, send_blocks(flow.shares)};
    if (receives()) {
      flow.receive.use = Use::kBlocks;
      flow.receive.blocks = collective_.reduces() ? reduced_block(flow.shares) : copied_blocks();
    }
    if (call_.in_place && sends() && receives()) move_in_place(flow);
    return flow;
  }

 private:
  [[nodiscard]] long uniform() const { return long{call_.count} * call_.unit; }
  [[nodiscard]] int peers() const { return static_cast<int>(group_.peers().size()); }
  [[nodiscard]] bool is_personal() const { return collective_.payload == Payload::kPersonal; }
  [[nodiscard]] bool is_root() const { return group_.is_first && rank_ == call_.root; }
  [[nodiscard]] bool faces_root() const { return !group_.is_inter() || !group_.is_first; }

  [[nodiscard]] bool is_isolated() const {
    return collective_.needs_topology() && group_.topology[rank_].sources.empty() &&
           group_.topology[rank_].destinations.empty();
  }

  [[nodiscard]] int root_argument() const {
    if (faces_root()) return call_.root;
    return is_root() ? MPI_ROOT : MPI_PROC_NULL;
  }

  [[nodiscard]] bool sends() const {
    switch (collective_.route) {
      case Route::kAllToRoot: return faces_root();
      case Route::kRootToAll:
      case Route::kRootToOthers: return is_root();
      default: return true;
    }
  }

  [[nodiscard]] bool receives() const {
    switch (collective_.route) {
      case Route::kAllToRoot: return is_root();
      case Route::kRootToAll: return faces_root();
      case Route::kRootToOthers: return faces_root() && !is_root();
      default: return true;
    }
  }

  [[nodiscard]] std::vector<Source> sources() const {
    int end = peers();
    switch (collective_.route) {
      case Route::kToNeighbors: return group_.topology[rank_].sources;
      case Route::kRootToAll:
      case Route::kRootToOthers: return {{call_.root, rank_}};
      case Route::kToSelfAndHigher: end = rank_ + 1; break;
      case Route::kToHigher: end = rank_; break;
      default: break;
    }
    std::vector<Source> all;
    all.reserve(end);
    for (int from = 0; from < end; ++from) all.push_back({from, rank_});
    return all;
  }

  // From none to twice the call's count, and often none.
  [[nodiscard]] long draw_elements(int key, int second_key) const {
    Random random(mix(mix(call_.seed, key), second_key));
    return random.one_in(5) ? 0 : long{random.below((2 * call_.count) + 1)} * call_.unit;
  }

  // Of the message that `from` sends as its block `block`. Both ends work this out.
  [[nodiscard]] long message_elements(int from, int block, int to) const {
    if (collective_.counts == Counts::kUniform) return is_isolated() ? 0 : uniform();
    if (from == call_.silent_rank || (is_personal() && to == call_.silent_rank)) return 0;
    if (!is_personal()) return is_isolated() ? 0 : draw_elements(from, 0);
    if (call_.in_place) return draw_elements(std::min(from, to), std::max(from, to));
    return draw_elements(from, block);
  }

  // The two groups of an intercommunicator must have the same total.
  [[nodiscard]] std::vector<long> shares() const {
    std::vector<long> shares(group_.size(), uniform() * (group_.is_inter() ? peers() : 1));
    if (collective_.counts == Counts::kUniform) return shares;
    if (group_.is_inter()) {
      shares.back() += shares.front();
      shares.front() -= uniform() * peers();
      return shares;
    }
    for (int rank = 0; rank < group_.size(); ++rank) {
      shares[rank] = rank == call_.silent_rank ? 0 : draw_elements(rank, 0);
    }
    return shares;
  }

  [[nodiscard]] Block own_block(long elements, long first) const {
    return {elements, {{group_.members[rank_], first}}, {}};
  }

  [[nodiscard]] std::vector<Block> send_blocks(const std::vector<long>& shares) const {
    if (!shares.empty()) return {own_block(std::accumulate(shares.begin(), shares.end(), 0L), 0)};
    std::vector<int> destinations(peers());
    std::iota(destinations.begin(), destinations.end(), 0);
    if (collective_.needs_topology()) destinations = group_.topology[rank_].destinations;
    if (!is_personal()) {
      Block block = own_block(message_elements(rank_, 0, rank_), 0);
      block.idle = std::all_of(destinations.begin(), destinations.end(),
                               [](int to) { return to == MPI_PROC_NULL; });
      return {block};
    }
    std::vector<Block> blocks;
    for (const int to : destinations) {
      const int block = static_cast<int>(blocks.size());
      blocks.push_back(own_block(message_elements(rank_, block, to), block * kBlockSpacing));
      blocks.back().idle = to == MPI_PROC_NULL;
    }
    return blocks;
  }

  [[nodiscard]] std::vector<Block> copied_blocks() const {
    std::vector<Block> blocks;
    for (const Source& source : sources()) {
      Block& block = blocks.emplace_back();
      block.elements = message_elements(source.rank, source.block, rank_);
      block.idle = source.rank == MPI_PROC_NULL;
      if (block.idle) continue;
      const long first = is_personal() ? source.block * kBlockSpacing : 0;
      block.after = {{group_.peers()[source.rank], first}};
    }
    return blocks;
  }

  [[nodiscard]] std::vector<Block> reduced_block(const std::vector<long>& shares) const {
    if (collective_.route == Route::kLocal) {
      Block block = own_block(uniform(), kBlockSpacing);
      block.after = {{group_.members[rank_], 0}, block.before[0]};
      return {block};
    }
    Block block;
    block.elements = shares.empty() ? uniform() : shares[rank_];
    const long first =
        shares.empty() ? 0 : std::accumulate(shares.begin(), shares.begin() + rank_, 0L);
    for (const Source& source : sources()) {
      block.after.push_back({group_.peers()[source.rank], first});
    }
    block.idle = block.after.empty() && !call_.in_place;
    return {block};
  }

  void move_in_place(Flow& flow) const {
    if (collective_.route == Route::kRootToAll) {
      flow.receive = {Use::kInPlace, {}};
      flow.send.blocks[rank_].idle = true;
      return;
    }
    const std::vector<Block> inputs = flow.send.blocks;
    std::vector<Block>& outputs = flow.receive.blocks;
    flow.send = {Use::kInPlace, {}};
    const bool others_read_it = collective_.route == Route::kAllToAll && !is_personal();
    if (!collective_.reduces() && !others_read_it) outputs[rank_].idle = true;
    if (collective_.payload == Payload::kShared) {
      outputs[rank_].before = inputs[0].before;
      return;
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) outputs[i].before = inputs[i].before;
    if (collective_.payload == Payload::kReducedShares) {
      const long share = outputs[0].elements;
      outputs.push_back(own_block(inputs[0].elements - share, share));
      outputs.back().undefined_after = true;
    }
  }

  const Call& call_;
  const Collective& collective_;
  const Group& group_;
  int rank_;
};

}  // namespace

bool BufferFlow::has_data() const {
  return std::any_of(blocks.begin(), blocks.end(),
                     [](const Block& b) { return b.elements > 0 && !b.idle; });
}

Flow flow_of(const Call& call, const Group& group, int rank) {
  return FlowBuilder(call, group, rank).build();
}

Bytes evaluate(const Call& call, int round, const Content& content, long elements) {
  Bytes result;
  for (const Origin& origin : content) {
    const std::uint64_t stream = mix(mix(call.seed, round), origin.world_rank);
    Bytes next = make_inputs(*call.element, call.op, stream, origin.first, elements);
    if (!result.empty()) combine(*call.element, call.op, result, next);
    result = std::move(next);
  }
  return result;
}

}  // namespace rondo::test

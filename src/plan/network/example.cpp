#include "plan/network/example.h"

namespace rondo::plan {

Example::Example(Collective collective, int ranks, uint64_t block_bytes, int root)
    : collective_(collective),
      root_(root),
      with_root_{block_bytes, root, 0},
      with_all_{block_bytes, kEveryPeer, 0} {
  for (int rank = 0; rank < ranks; ++rank) per_rank_.push_back({block_bytes, rank, 0});
}

uint64_t Example::blocks_in_volume(Collective collective, int ranks) {
  const CollectiveTraits& traits = traits_of(collective);
  const bool several = traits.send >= Blocks::kPerMember || traits.receive >= Blocks::kPerMember;
  return several ? static_cast<uint64_t>(ranks) : 1;
}

Job Example::job(const NodeMap& nodes, bool flat, uint64_t chunk_bytes) const {
  const uint64_t volume = with_all_.bytes * blocks_in_volume(collective_, nodes.ranks());
  return {nodes, collective_, traits_of(collective_).size == Size::kShared ? volume : 0,
          root_, flat,        chunk_bytes};
}

Span<const BlockShape> Example::blocks_of(Blocks blocks, int rank) const {
  const size_t at_root = rank == root_ ? 1 : 0;
  switch (blocks) {
    case Blocks::kOne: return {traits_of(collective_).rooted() ? &with_root_ : &with_all_, 1};
    case Blocks::kOneAtRoot: return {&with_all_, at_root};
    case Blocks::kOneOffRoot: return {&with_root_, 1 - at_root};
    case Blocks::kPerPeerAtRoot: return {per_rank_.data(), at_root * per_rank_.size()};
    default: return per_rank_;
  }
}

RankShape Example::shape_of(int rank) const {
  const CollectiveTraits& traits = traits_of(collective_);
  RankShape shape{blocks_of(traits.send, rank), blocks_of(traits.receive, rank), with_all_.bytes};
  if (collective_ == Collective::kExscan && rank == 0) shape.outputs = {};
  return shape;
}

std::vector<RankShape> Example::shapes_of(Span<const int> ranks) const {
  std::vector<RankShape> shapes;
  for (const int rank : ranks) shapes.push_back(shape_of(rank));
  return shapes;
}

}  // namespace rondo::plan

#include "plan/network/lane.h"

#include <algorithm>

namespace rondo::plan {

int lanes_for(const Job& job) {
  const uint64_t bytes_per_lane = std::min(uint64_t{256} << 10, job.largest_chunk());
  return static_cast<int>(std::clamp<uint64_t>(job.volume / bytes_per_lane, 1,
                                               std::min(kMostLanes, job.nodes.fewest_on_a_node())));
}

int carrier_of(const NodeMap& nodes, int node, int lane, int lanes) {
  const Span<const int> ranks = nodes.ranks_on(node);
  return ranks[static_cast<size_t>(lane) * ranks.size() / static_cast<size_t>(lanes)];
}

Lane::Lane(Wiring& wiring, int lane, int lanes)
    : wiring_(wiring), site_(wiring.site()), lane_(lane), lanes_(lanes) {
  if (family() != Family::kAllgather && family() != Family::kReduceScatter) {
    bytes_ = site_.own().largest_block;
    return;
  }
  starts_.reserve(site_.job.nodes.order().size() + 1);
  for (const int owner : site_.job.nodes.order()) {
    starts_.push_back(bytes_);
    bytes_ += block_bytes(owner);
  }
  starts_.push_back(bytes_);
}

// In place, a rank's own block of an Allgather is only an input.
uint64_t Lane::block_bytes(int owner) const {
  const RankShape& own = site_.own();
  if (family() == Family::kReduceScatter) return own.inputs[static_cast<size_t>(owner)].bytes;
  return owner == site_.rank ? own.inputs[0].bytes : own.outputs[static_cast<size_t>(owner)].bytes;
}

Range Lane::blocks_of_nodes(int first, int end) const {
  const NodeMap& map = site_.job.nodes;
  return {starts_[map.first_on(first)], starts_[map.first_on(end)]};
}

void Lane::await_other_lanes(Tick stages) {
  for (int lane = 0; lane < lanes_; ++lane) {
    if (lane != lane_) wiring_.wait(carrier(lane), stages);
  }
}

// Calls visit(piece, offset in the chunk, bytes).
template <class Visit>
void Lane::for_each_piece(Range chunk, const Visit& visit) const {
  if (starts_.empty()) return visit(Piece{kNobody, chunk.begin}, 0, chunk.bytes());
  const auto after = std::upper_bound(starts_.begin(), starts_.end(), chunk.begin);
  for (auto block = static_cast<size_t>(after - starts_.begin()) - 1; starts_[block] < chunk.end;
       ++block) {
    const uint64_t begin = std::max(starts_[block], chunk.begin);
    visit(Piece{site_.job.nodes.order()[block], begin - starts_[block]}, begin - chunk.begin,
          std::min(starts_[block + 1], chunk.end) - begin);
  }
}

void Lane::add_sources(Adds adds, const Piece& piece) {
  if (adds == Adds::kNothing) return;
  const size_t block = piece.owner == kNobody ? 0 : static_cast<size_t>(piece.owner);
  if (family() == Family::kAllgather && site_.is_local(piece.owner)) {
    wiring_.from(wiring_.input(piece.owner, 0, piece.offset));
  } else if (adds == Adds::kPartial || family() == Family::kAllgather) {
    wiring_.from(wiring_.output(site_.rank, block, piece.offset));
  } else if (family() == Family::kBcast) {
    wiring_.from(wiring_.input(site_.job.root, 0, piece.offset));
  } else {
    for (const int rank : site_.locals()) wiring_.from(wiring_.input(rank, block, piece.offset));
  }
}

void Lane::add_destinations(Keeps keeps, const Piece& piece) {
  if (keeps == Keeps::kNothing) return;
  if (keeps == Keeps::kPartial) return wiring_.to(wiring_.output(site_.rank, 0, piece.offset));
  if (family() == Family::kReduceScatter) {
    if (site_.is_local(piece.owner)) wiring_.to(wiring_.output(piece.owner, 0, piece.offset));
    return;
  }
  const size_t block = piece.owner == kNobody ? 0 : static_cast<size_t>(piece.owner);
  for (const int rank : site_.locals()) {
    const Span<const BlockShape> outputs = site_.shape_of(rank).outputs;
    if (block >= outputs.size() || outputs[block].bytes == 0) continue;
    wiring_.to(wiring_.output(rank, block, piece.offset));
  }
}

void Lane::beat(Range chunk, const Hop& hop) {
  wiring_.stage();
  also(chunk, hop);
}

void Lane::also(Range chunk, const Hop& hop) {
  if (chunk.bytes() == 0) return;
  std::array<Operand, 3> received{};
  std::array<Operand, 3> sent{};
  for (size_t i = 0; i < received.size(); ++i) {
    const int from = hop.from.list[i];
    const int to = hop.to.list[i];
    if (from != kNobody) received[i] = wiring_.receive(peer_on(from), chunk.bytes());
    if (to != kNobody) sent[i] = wiring_.send(peer_on(to), chunk.bytes());
  }
  // In place, the result of a Reduce_scatter lands on other parts of the input that it reads.
  const bool detours =
      family() == Family::kReduceScatter && site_.own().in_place && hop.keeps == Keeps::kOutputs;

  for_each_piece(chunk, [&](const Piece& piece, uint64_t at, uint64_t bytes) {
    const auto add_received = [&](bool from_lower) {
      for (size_t i = 0; i < received.size(); ++i) {
        const int from = hop.from.list[i];
        if (from != kNobody && (from < node()) == from_lower) wiring_.from(received[i] + at);
      }
    };
    add_received(true);
    add_sources(hop.adds, piece);
    add_received(false);
    if (detours) {
      wiring_.to(wiring_.spare(chunk.bytes()) + at);
    } else {
      add_destinations(hop.keeps, piece);
    }
    for (size_t i = 0; i < sent.size(); ++i) {
      if (hop.to.list[i] != kNobody) wiring_.to(sent[i] + at);
    }
    wiring_.move(bytes);
  });

  if (!detours) return;
  wiring_.stage();
  for_each_piece(chunk, [&](const Piece& piece, uint64_t at, uint64_t bytes) {
    wiring_.from(wiring_.spare(chunk.bytes()) + at);
    add_destinations(hop.keeps, piece);
    wiring_.move(bytes);
  });
}

}  // namespace rondo::plan

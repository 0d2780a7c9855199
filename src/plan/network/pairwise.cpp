// Pairwise exchange: in round k, a and b swap their blocks if a + b = k, modulo their number. Every
// byte crosses the network once, and in each round everybody has one partner. The rounds go through
// the hosts in turn, and several go together, chunk by chunk, so that the NICs stay busy while
// partners are on the same host.
//
// The pairs are ranks or, aggregated, nodes: a lane then packs all the small blocks that its node
// has for another into one message, which saves (ranks per node)^2 times the messages.
//
// Blocks that stay on their node are fetched by the rank that receives them.
#include <deque>
#include <tuple>

#include "plan/matching.h"
#include "plan/network/algorithms.h"

namespace rondo::plan {
namespace {

struct Parcel {
  int round;
  int tag;
  Range range;  // of a block or, aggregated, of the pairs of ranks
  bool incoming;
  int peer;
  size_t block;

  // In place, a chunk is sent before the partner's overwrites it.
  auto order() const {
    return std::tuple(round / int{Wiring::kWindow}, range.begin, round, tag, incoming);
  }
};

// All ranks take their parcels in one order, which rules out deadlock. Each unpacks as late
// as its slots allow, so that its sends do not wait for a slow partner.
template <class Pack, class Unpack>
void exchange(std::vector<Parcel>& parcels, const Pack& pack, const Unpack& unpack) {
  std::sort(parcels.begin(), parcels.end(),
            [](const Parcel& a, const Parcel& b) { return a.order() < b.order(); });
  std::deque<Parcel> late;
  for (const Parcel& parcel : parcels) {
    if (!parcel.incoming) {
      pack(parcel);
      continue;
    }
    late.push_back(parcel);
    // Chunks from one peer come one after the other, so more of them would gain nothing.
    const auto is_from_peer = [&](const Parcel& each) { return each.peer == parcel.peer; };
    while (late.size() == Wiring::kWindow ||
           std::count_if(late.begin(), late.end(), is_from_peer) > Wiring::kWindow / 2) {
      unpack(late.front());
      late.pop_front();
    }
  }
  for (const Parcel& parcel : late) unpack(parcel);
}

void fetch(Wiring& wiring, size_t block, Range range) {
  const Site& site = wiring.site();
  const BlockShape& output = site.own().outputs[block];
  const size_t source = matching_input(site.shape_of(output.peer).inputs, site.rank, output);
  wiring.from(wiring.input(output.peer, source, range.begin));
  wiring.to(wiring.output(site.rank, block, range.begin));
  wiring.move(range.bytes());
}

// Small ones share a launch. Larger ones take their turn among the parcels.
bool is_fetched_first(const Site& site, const BlockShape& output) {
  constexpr uint64_t kMostBytes = uint64_t{1} << 20;
  return site.is_local(output.peer) && (output.peer == site.rank || output.bytes <= kMostBytes);
}

// As in a round-robin tournament: with an even number, all hosts meet themselves in the last round.
int round_of_hosts(int host, int other, int hosts) {
  const int odd = hosts % 2 == 0 ? hosts - 1 : hosts;
  if (hosts == odd) return (host + other) % hosts;
  if (host == other) return odd;
  return (std::max(host, other) == odd ? 2 * std::min(host, other) : host + other) % odd;
}

int round_of(const NodeMap& nodes, int rank, int peer) {
  const auto [host, index] = nodes.place_on_host(rank);
  const auto [their_host, their_index] = nodes.place_on_host(peer);
  return (index + their_index) % nodes.most_ranks_on_a_host() * nodes.hosts() +
         round_of_hosts(host, their_host, nodes.hosts());
}

void fetch_local_blocks(Wiring& wiring) {
  const Site& site = wiring.site();
  wiring.stage();
  for (size_t block = 0; block < site.own().outputs.size(); ++block) {
    const BlockShape& output = site.own().outputs[block];
    if (output.bytes != 0 && is_fetched_first(site, output))
      fetch(wiring, block, {0, output.bytes});
  }
}

}  // namespace

void plan_pairwise(Wiring& wiring) {
  const Site& site = wiring.site();
  std::vector<Parcel> parcels;
  const auto add = [&](const BlockShape& edge, uint64_t bytes, size_t block, bool incoming) {
    if (bytes == 0 || edge.peer < 0) return;
    if (incoming ? is_fetched_first(site, edge) : site.is_local(edge.peer)) return;
    const uint64_t size = site.job.chunk_for(bytes, 2);
    for (uint64_t index = 0; index < divide_up(bytes, size); ++index) {
      parcels.push_back({round_of(site.job.nodes, site.rank, edge.peer), edge.tag,
                         Range{0, bytes}.chunk(index, size), incoming, edge.peer, block});
    }
  };
  const RankShape& own = site.own();
  for (size_t block = 0; block < own.inputs.size(); ++block) {
    const BlockShape& input = own.inputs[block];
    if (input.peer != kEveryPeer) add(input, input.bytes, block, false);
    for (const BlockShape& edge : site.destinations) add(edge, input.bytes, block, false);
  }
  for (size_t block = 0; block < own.outputs.size(); ++block) {
    add(own.outputs[block], own.outputs[block].bytes, block, true);
  }

  fetch_local_blocks(wiring);
  const auto pack = [&](const Parcel& parcel) {
    wiring.stage();
    wiring.from(wiring.input(site.rank, parcel.block, parcel.range.begin));
    wiring.to(wiring.send(parcel.peer, parcel.range.bytes()));
    wiring.move(parcel.range.bytes());
  };
  const auto unpack = [&](const Parcel& parcel) {
    wiring.stage();
    if (site.is_local(parcel.peer)) return fetch(wiring, parcel.block, parcel.range);
    wiring.from(wiring.receive(parcel.peer, parcel.range.bytes()));
    wiring.to(wiring.output(site.rank, parcel.block, parcel.range.begin));
    wiring.move(parcel.range.bytes());
  };
  exchange(parcels, pack, unpack);
}

void plan_aggregated(Wiring& wiring) {
  const Site& site = wiring.site();
  const NodeMap& nodes = site.job.nodes;
  const uint64_t bytes = site.own().largest_block;
  const uint64_t per_parcel = std::max<uint64_t>(1, site.job.largest_chunk() / bytes);
  const int lanes = lanes_for(site.job);
  std::vector<Parcel> parcels;
  for (int node = 0; node < nodes.nodes(); ++node) {
    const int round = (site.node() + node) % nodes.nodes();
    if (node == site.node() || carrier_of(nodes, site.node(), round % lanes, lanes) != site.rank) {
      continue;
    }
    const Range pairs{0, site.locals().size() * nodes.ranks_on(node).size()};
    for (uint64_t index = 0; index < divide_up(pairs.end, per_parcel); ++index) {
      for (const bool incoming : {false, true}) {
        parcels.push_back({round, 0, pairs.chunk(index, per_parcel), incoming,
                           carrier_of(nodes, node, round % lanes, lanes), 0});
      }
    }
  }

  fetch_local_blocks(wiring);
  const auto carry = [&](const Parcel& parcel) {
    const Span<const int> remote = nodes.ranks_on(nodes.node_of(parcel.peer));
    const Span<const int> senders = parcel.incoming ? remote : site.locals();
    const Span<const int> receivers = parcel.incoming ? site.locals() : remote;
    const uint64_t total = parcel.range.bytes() * bytes;
    wiring.stage();
    Operand slot =
        parcel.incoming ? wiring.receive(parcel.peer, total) : wiring.send(parcel.peer, total);
    for (uint64_t pair = parcel.range.begin; pair < parcel.range.end; ++pair) {
      const int sender = senders[pair / receivers.size()];
      const int receiver = receivers[pair % receivers.size()];
      wiring.from(parcel.incoming ? slot : wiring.input(sender, static_cast<size_t>(receiver), 0));
      wiring.to(parcel.incoming ? wiring.output(receiver, static_cast<size_t>(sender), 0) : slot);
      wiring.move(bytes);
      slot.offset += bytes;
    }
  };
  exchange(parcels, carry, carry);
}

}  // namespace rondo::plan

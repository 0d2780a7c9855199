#include "tools/bench/wire.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

namespace rondo::bench {
namespace {

constexpr int kTag = 1;  // The sampler's barriers use 0.

// How a stream is cut into messages.
struct Pacing {
  size_t message;  // Bytes.
  size_t window;   // Messages in flight.
};

// Transports differ in what suits them. The first leaves all but the largest streams whole.
constexpr std::array<Pacing, 5> kPacings = {
    {{1 << 30, 2}, {4 << 20, 2}, {1 << 20, 4}, {256 << 10, 8}, {64 << 10, 32}}};

// What this rank sends to, or receives from, one rank of another node.
struct Stream {
  int peer;
  bool incoming;
  std::vector<char> data;
  size_t posted = 0;
};

Spread spread_of(const Point& point, const Options& options, const World& world) {
  Spread spread;
  for (const std::vector<int>& ranks : world.nodes()) spread.ranks_on.push_back(ranks.size());
  spread.root_node = world.node_of(point.shape.root);
  spread.block = point.shape.block * options.type->size;
  return spread;
}

// Each node has as many lanes as the smallest has ranks, and splits its traffic evenly over them.
std::vector<Stream> own_streams(const Collective& collective, const Spread& spread,
                                const World& world) {
  const size_t lanes = *std::min_element(spread.ranks_on.begin(), spread.ranks_on.end());
  const size_t node = world.node_of(world.rank());
  const std::vector<int>& local = world.nodes()[node];
  const auto lane =
      static_cast<size_t>(std::find(local.begin(), local.end(), world.rank()) - local.begin());
  std::vector<Stream> streams;
  if (lane >= lanes) return streams;

  const size_t nodes = world.nodes().size();
  const auto add = [&](size_t other, bool incoming, size_t node_bytes) {
    const size_t bytes = (node_bytes + lanes - 1 - lane) / lanes;
    // Written to, so that every page is real.
    if (bytes > 0)
      streams.push_back({world.nodes()[other][lane], incoming, std::vector(bytes, 'w')});
  };
  // Receives come first so that no message is unexpected, and no two nodes start on the same peer.
  for (size_t step = 1; step < nodes; ++step) {
    const size_t from = (node + nodes - step) % nodes;
    add(from, true, collective.traffic(spread, from, node));
  }
  for (size_t step = 1; step < nodes; ++step) {
    const size_t to = (node + step) % nodes;
    add(to, false, collective.traffic(spread, node, to));
  }
  return streams;
}

class Exchange {
 public:
  Exchange(std::vector<Stream>& streams, Pacing pacing, MPI_Comm comm)
      : streams_(streams),
        pacing_(pacing),
        comm_(comm),
        requests_(streams.size() * pacing.window, MPI_REQUEST_NULL) {}

  // Returns the bytes that arrived.
  uint64_t run() {
    for (Stream& stream : streams_) stream.posted = 0;
    size_t in_flight = 0;
    for (size_t slot = 0; slot < requests_.size(); ++slot) in_flight += post(slot) ? 1 : 0;

    uint64_t arrived = 0;
    while (in_flight > 0) {
      int index = 0;
      MPI_Status status;
      MPI_Waitany(static_cast<int>(requests_.size()), requests_.data(), &index, &status);
      const auto slot = static_cast<size_t>(index);
      int bytes = 0;
      if (stream_of(slot).incoming) MPI_Get_count(&status, MPI_BYTE, &bytes);
      arrived += static_cast<uint64_t>(bytes);
      if (!post(slot)) --in_flight;
    }
    return arrived;
  }

 private:
  Stream& stream_of(size_t slot) { return streams_[slot / pacing_.window]; }

  // Starts the next message of the slot's stream, if there is one.
  bool post(size_t slot) {
    Stream& stream = stream_of(slot);
    const size_t bytes = std::min(pacing_.message, stream.data.size() - stream.posted);
    if (bytes == 0) return false;
    char* const start = stream.data.data() + stream.posted;
    const auto count = static_cast<int>(bytes);
    if (stream.incoming) {
      MPI_Irecv(start, count, MPI_BYTE, stream.peer, kTag, comm_, &requests_[slot]);
    } else {
      MPI_Isend(start, count, MPI_BYTE, stream.peer, kTag, comm_, &requests_[slot]);
    }
    stream.posted += bytes;
    return true;
  }

  std::vector<Stream>& streams_;
  Pacing pacing_;
  MPI_Comm comm_;
  std::vector<MPI_Request> requests_;  // A window of slots for each stream.
};

}  // namespace

WireLimit measure_wire_limit(const Point& point, const Options& options, const World& world,
                             const Sampler& sampler) {
  const Collective& collective = *point.collective;
  if (!options.wire_limit || collective.traffic == nullptr || world.nodes().size() < 2) return {};
  std::vector<Stream> streams = own_streams(collective, spread_of(point, options, world), world);
  uint64_t longest = 0;
  for (const Stream& stream : streams) longest = std::max<uint64_t>(longest, stream.data.size());
  MPI_Allreduce(MPI_IN_PLACE, &longest, 1, MPI_UINT64_T, MPI_MAX, world.control());

  const Schedule timed = {options.most_iterations, options.seconds_per_point,
                          collective.is(kRunsAhead)};
  WireLimit limit = {std::numeric_limits<double>::infinity(), 0};
  for (const Pacing& pacing : kPacings) {
    if (&pacing != kPacings.data() && pacing.message >= longest) continue;
    Exchange exchange(streams, pacing, world.control());
    limit.bytes = exchange.run();  // Untimed, as it may connect and register.
    const Timing timing = sampler.measure([&] { exchange.run(); }, timed);
    limit.seconds = std::min(limit.seconds, timing.seconds);
  }
  MPI_Allreduce(MPI_IN_PLACE, &limit.bytes, 1, MPI_UINT64_T, MPI_SUM, world.control());
  return limit;
}

}  // namespace rondo::bench

// The routes of Bcast and Reduce.
//
//                 steps            a node sends
//   chain         nodes - 1        the message
//   tree          log2(nodes)      twice the message
//   double tree   log2(nodes) + 1  the message
#include "plan/network/algorithms.h"
#include "plan/network/pipeline.h"

namespace rondo::plan {
namespace {

// In a binary heap of so many places, which `node_at` fills.
template <class NodeAt>
Route route_in_heap(int place, int places, const NodeAt& node_at) {
  const auto child = [&](int at) { return at < places ? node_at(at) : kNobody; };
  return {place == 0 ? kNobody : node_at((place - 1) / 2),
          {child(2 * place + 1), child(2 * place + 2)},
          depth_in_heap(place)};
}

// The nodes of the root's host, from the root's to the one by which a chain leaves. The near ones
// come first, so that a chain crosses between sockets at most once each way.
std::vector<int> way_out_of(NodeMap::Host home, int root, int chain) {
  std::vector<int> nodes;
  for (int node = home.first; node < home.first + home.nodes; ++node) nodes.push_back(node);
  const auto distance = [&](int node) { return (node - home.first) ^ (root - home.first); };
  std::sort(nodes.begin(), nodes.end(), [&](int a, int b) { return distance(a) < distance(b); });
  std::rotate(nodes.end() - chain - 1, nodes.end() - chain, nodes.end());
  return nodes;
}

// The other hosts follow in turn.
Route route_in_chain(const Lane& lane, int chain) {
  const NodeMap& map = lane.job().nodes;
  const NodeMap::Host home = map.host_of(lane.root_node());
  const std::vector<int> way_out = way_out_of(home, lane.root_node(), chain);
  const auto node_at = [&](int place) {
    if (place < 0 || place >= lane.nodes()) return kNobody;
    if (place < home.nodes) return way_out[static_cast<size_t>(place)];
    const int node = (home.first + place) % lane.nodes();
    const NodeMap::Host host = map.host_of(node);
    return host.first + (node - host.first + chain) % host.nodes;
  };
  int place = (map.host_of(lane.node()).first + lane.nodes() - home.first) % lane.nodes();
  while (node_at(place) != lane.node()) ++place;
  return {node_at(place - 1), node_at(place + 1), place};
}

}  // namespace

// Where a host counts as several nodes, there are several chains. Each enters and leaves the hosts
// at other nodes, and so uses other NICs.
void plan_chain(Lane& lane) {
  const NodeMap& map = lane.job().nodes;
  const auto steps = static_cast<uint64_t>(lane.nodes() - 1);
  const int exits = std::min(map.host_of(lane.root_node()).nodes, map.most_nodes_on_a_host()) - 1;
  // Each is a pipeline of its own, which needs enough chunks.
  const uint64_t affordable = lane.slice_of(lane.stream(), 0).bytes() /
                              (chunks_for_steps(steps) * lane.job().chunk_for(1, 1));
  const auto chains = static_cast<int>(
      std::max<uint64_t>(1, std::min({static_cast<uint64_t>(exits), affordable, kMostLanes})));
  std::vector<Route> routes;
  for (int chain = 0; chain < chains; ++chain)
    routes.emplace_back(route_in_chain(lane, chain)).delay *= chains;
  plan_pipeline(lane, routes, chunks_for_steps(steps) * routes.size());
}

void plan_node_tree(Lane& lane) {
  const int nodes = lane.nodes();
  const auto node_at = [&](int place) { return (place + lane.root_node()) % nodes; };
  const int place = (lane.node() + nodes - lane.root_node()) % nodes;
  plan_pipeline(lane, {route_in_heap(place, nodes, node_at)},
                chunks_for_steps(static_cast<uint64_t>(depth_in_heap(nodes - 1))));
}

// Two trees of the other nodes hang from the root's. One is the other's mirror, so a node with
// children in one is a leaf of the other.
void plan_rooted_double_tree(Lane& lane) {
  const int root = lane.root_node();
  const int others = lane.nodes() - 1;
  std::vector<Route> routes;
  for (const bool mirrored : {false, true}) {
    const auto turned = [&](int place) { return mirrored ? others - 1 - place : place; };
    const auto node_at = [&](int place) { return (root + 1 + turned(place)) % lane.nodes(); };
    if (lane.node() == root) {
      routes.push_back({kNobody, node_at(0), 0});
      continue;
    }
    const int place = turned((lane.node() + others - root) % lane.nodes());
    Route& route = routes.emplace_back(route_in_heap(place, others, node_at));
    if (place == 0) route.parent = root;
    route.delay = (route.delay + 1) * kLevelOfDoubleTree;
  }
  plan_pipeline(lane, routes, chunks_for_rooted_double_tree(lane.nodes()));
}

}  // namespace rondo::plan

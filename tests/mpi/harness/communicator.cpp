#include "harness/communicator.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "harness/driver.h"
#include "harness/job.h"

namespace rondo::test {
namespace {

int position_in(const std::vector<int>& world_ranks) {
  const auto found = std::find(world_ranks.begin(), world_ranks.end(), world_rank());
  return found == world_ranks.end() ? -1 : static_cast<int>(found - world_ranks.begin());
}

Group group_of(std::vector<int> members, Topology topology = {}) {
  Group group;
  group.members = std::move(members);
  group.topology = std::move(topology);
  return group;
}

std::vector<int> first_ranks(std::size_t count) {
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

}  // namespace

Communicator::Communicator(MPI_Comm owned, Group group)
    : state_(new State, [](State* state) {
        if (state->handle != MPI_COMM_NULL) must(MPI_Comm_free(&state->handle), "MPI_Comm_free");
        delete state;
      }) {
  state_->handle = owned;
  state_->rank = position_in(group.members);
  state_->group = std::move(group);
  if (owned != MPI_COMM_NULL) must(MPI_Comm_set_errhandler(owned, MPI_ERRORS_RETURN));
}

Communicator Communicator::everyone() { return first(world_size()); }

Communicator Communicator::first(int ranks) { return of(first_ranks(ranks)); }

Communicator Communicator::of(const std::vector<int>& world_ranks) {
  const int position = position_in(world_ranks);
  MPI_Comm handle = MPI_COMM_NULL;
  must(MPI_Comm_split(MPI_COMM_WORLD, position < 0 ? MPI_UNDEFINED : 0, position, &handle));
  return {handle, group_of(world_ranks)};
}

Communicator Communicator::between(const std::vector<int>& first, const std::vector<int>& second) {
  const Communicator one = of(first);
  const Communicator other = of(second);
  const Communicator& local = one ? one : other;
  Group group = local.group();
  group.is_first = static_cast<bool>(one);
  group.remote = one ? second : first;
  MPI_Comm handle = MPI_COMM_NULL;
  if (local) {
    must(MPI_Intercomm_create(local.handle(), 0, MPI_COMM_WORLD, group.remote[0], 0, &handle));
  }
  return {handle, group};
}

Communicator Communicator::cartesian(const std::vector<Dimension>& dimensions) {
  std::vector<int> sizes;
  std::vector<int> periods;
  for (const Dimension& dimension : dimensions) {
    sizes.push_back(dimension.size);
    periods.push_back(dimension.periodic ? 1 : 0);
  }
  MPI_Comm handle = MPI_COMM_NULL;
  must(MPI_Cart_create(MPI_COMM_WORLD, static_cast<int>(sizes.size()), sizes.data(), periods.data(),
                       0, &handle));
  const Topology topology = cartesian_topology(dimensions);
  return {handle, group_of(first_ranks(topology.size()), topology)};
}

Communicator Communicator::graph(int ranks, const std::vector<Edge>& undirected) {
  std::vector<Edge> edges;
  for (const Edge& edge : undirected) {
    edges.push_back(edge);
    if (edge.from != edge.to) edges.push_back({edge.to, edge.from});
  }
  const Topology topology = graph_topology(ranks, edges);
  std::vector<int> ends;
  std::vector<int> neighbors;
  for (const Neighborhood& around : topology) {
    neighbors.insert(neighbors.end(), around.destinations.begin(), around.destinations.end());
    ends.push_back(static_cast<int>(neighbors.size()));
  }
  MPI_Comm handle = MPI_COMM_NULL;
  must(MPI_Graph_create(MPI_COMM_WORLD, ranks, ends.data(), neighbors.data(), 0, &handle));
  return {handle, group_of(first_ranks(ranks), topology)};
}

Communicator Communicator::distributed_graph(int ranks, const std::vector<Edge>& edges) {
  const Communicator parent = first(ranks);
  const Topology topology = graph_topology(ranks, edges);
  MPI_Comm handle = MPI_COMM_NULL;
  if (parent) {
    const Neighborhood& around = topology[parent.rank()];
    std::vector<int> sources;
    sources.reserve(around.sources.size());
    for (const Source& source : around.sources) sources.push_back(source.rank);
    const std::vector<int> weights(edges.size() + 1, 1);
    must(MPI_Dist_graph_create_adjacent(
        parent.handle(), static_cast<int>(sources.size()), sources.data(), weights.data(),
        static_cast<int>(around.destinations.size()), around.destinations.data(), weights.data(),
        MPI_INFO_NULL, 0, &handle));
  }
  return {handle, group_of(first_ranks(ranks), topology)};
}

void Communicator::free_handle() const { must(MPI_Comm_free(&state_->handle), "MPI_Comm_free"); }

int Communicator::gpu_of(int rank) const {
  const std::string pretended = parameter("test_gpus");
  if (!pretended.empty()) return rank % std::stoi(pretended);
  return group().members[rank] % std::max(visible_gpus(), 1);
}

bool Communicator::share_a_node(int rank, int other) const {
  const std::string pretended = parameter("test_nodes");
  return node_of(group().members[rank]) == node_of(group().members[other]) &&
         (pretended.empty() || (rank - other) % std::stoi(pretended) == 0);
}

int Communicator::gpus() const {
  std::set<int> used;
  for (int rank = 0; rank < size(); ++rank) used.insert(gpu_of(rank));
  return static_cast<int>(used.size());
}

bool Communicator::is_lowest_on_its_gpu(int rank) const {
  for (int lower = 0; lower < rank; ++lower) {
    if (gpu_of(lower) == gpu_of(rank)) return false;
  }
  return true;
}

void Communicator::note_host_call(const Collective& collective) const {
  state_->called_on_host.insert(&collective);
}

bool Communicator::may_be_dormant(const Collective& collective) const {
  return !ranks_always_agree() && state_->called_on_host.count(&collective) != 0;
}

Communicator ring() { return Communicator::cartesian({{world_size(), true}}); }

// Each rank sends to all higher ones, and the last to the first, twice.
Communicator irregular_graph() {
  const int last = world_size() - 1;
  std::vector<Edge> edges{{last, 0}};
  for (int to = last; to > 0; --to) {
    for (int from = 0; from < to; ++from) edges.push_back({from, to});
  }
  edges.push_back({last, 0});
  return Communicator::distributed_graph(world_size(), edges);
}

const Communicator& suitable(const Collective& collective, const Communicator& plain,
                             const Communicator& with_topology) {
  return collective.needs_topology() ? with_topology : plain;
}

}  // namespace rondo::test

#include "tools/bench/world.h"

#include <algorithm>
#include <array>
#include <set>

namespace rondo::bench {
namespace {

// As many dimensions, up to three, as leave a rank two different neighbours in each.
std::vector<int> grid_sides(int ranks) {
  for (size_t dimensions = 3; dimensions > 1; --dimensions) {
    std::vector<int> sides(dimensions);
    MPI_Dims_create(ranks, static_cast<int>(dimensions), sides.data());
    if (sides.back() >= 3) return sides;
  }
  return {ranks};
}

std::string mpi_name() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text = {};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  return version.substr(0, version.find_first_of(",\n"));
}

MPI_Comm duplicate_without_rondo(MPI_Comm comm) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "ompi_comm_coll_preference", "^rondo");
  MPI_Comm twin = MPI_COMM_NULL;
  MPI_Comm_dup_with_info(comm, info, &twin);
  MPI_Info_free(&info);
  return twin;
}

}  // namespace

World::World(const Options& options) : has_host_ranks_(!options.host_ranks.empty()) {
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
  MPI_Comm_dup(MPI_COMM_WORLD, &control_);
  find_nodes();
  const auto& chosen = options.collectives;
  if (std::any_of(chosen.begin(), chosen.end(), [](auto* each) { return each->is(kOnGrid); })) {
    create_grid();
  }
  if (!options.paired) return;
  measured_twin_ = duplicate_without_rondo(control_);
  if (grid_ != MPI_COMM_NULL) grid_twin_ = duplicate_without_rondo(grid_);
}

World::~World() {
  for (MPI_Comm* comm : {&grid_, &grid_twin_, &measured_twin_}) {
    if (*comm != MPI_COMM_NULL) MPI_Comm_free(comm);
  }
  if (measured_ != MPI_COMM_WORLD) MPI_Comm_free(&measured_);
  MPI_Comm_free(&control_);
}

void World::renew_measured() {
  if (measured_ != MPI_COMM_WORLD) MPI_Comm_free(&measured_);
  MPI_Comm_dup(control_, &measured_);
}

void World::find_nodes() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(control_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  int own_first = rank_;
  MPI_Bcast(&own_first, 1, MPI_INT, 0, node);
  MPI_Comm_free(&node);

  std::vector<int> firsts(static_cast<size_t>(ranks_));
  MPI_Allgather(&own_first, 1, MPI_INT, firsts.data(), 1, MPI_INT, control_);
  for (int rank = 0; rank < ranks_; ++rank) {
    const int first = firsts[static_cast<size_t>(rank)];
    if (first == rank) nodes_.emplace_back();
    node_of_.push_back(first == rank ? nodes_.size() - 1 : node_of(first));
    nodes_[node_of_.back()].push_back(rank);
  }
}

void World::create_grid() {
  const std::vector<int> sides = grid_sides(ranks_);
  const std::vector<int> periodic(sides.size(), 1);
  const auto dimensions = static_cast<int>(sides.size());
  MPI_Cart_create(control_, dimensions, sides.data(), periodic.data(), /*reorder=*/0, &grid_);
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    int below = 0;
    int above = 0;
    MPI_Cart_shift(grid_, dimension, 1, &below, &above);
    neighbours_.insert(neighbours_.end(), {below, above});
  }
}

Hardware World::survey(const Gpu* gpu, size_t copy_size) const {
  Hardware hardware;
  hardware.mpi_name = mpi_name();
  hardware.nodes = nodes_.size();
  if (gpu == nullptr) return hardware;

  const Gpu::Uuid own = gpu->uuid();
  std::vector<Gpu::Uuid> all(static_cast<size_t>(ranks_));
  MPI_Allgather(own.data(), sizeof own, MPI_CHAR, all.data(), sizeof own, MPI_CHAR, control_);
  hardware.gpus = static_cast<int>(std::set<Gpu::Uuid>(all.begin(), all.end()).size());
  hardware.gpu_name = gpu->name();
  if (rank_ == 0 && copy_size != 0) {
    // The copies come first because they bring an idle GPU's clocks up.
    hardware.copy_rate = gpu->measure_copy_rate(copy_size);
    hardware.launch_floor = gpu->measure_launch_floor();
    if (has_host_ranks_) hardware.pcie_rate = gpu->measure_pcie_rate(copy_size);
  }
  MPI_Barrier(control_);
  return hardware;
}

}  // namespace rondo::bench

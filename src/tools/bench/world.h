// The job's communicators, and what it knows of its hardware.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

#include "tools/bench/gpu.h"
#include "tools/bench/options.h"

namespace rondo::bench {

// Everything about the GPU is zero or empty for host buffers.
struct Hardware {
  std::string mpi_name;
  std::string gpu_name;
  size_t nodes = 1;
  int gpus = 0;
  double launch_floor = 0;  // Seconds.
  double copy_rate = 0;     // Bytes read plus written per second, on one GPU.
  double pcie_rate = 0;  // Bytes per second between the host and one GPU, if there are host ranks.
};

class World {
 public:
  explicit World(const Options& options);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }

  // The ranks of each node, rising, and the nodes in the order of their first ranks.
  const std::vector<std::vector<int>>& nodes() const { return nodes_; }
  size_t node_of(int rank) const { return node_of_.at(static_cast<size_t>(rank)); }

  // For the benchmark's own bookkeeping. Rondo chooses a path from the recent calls on the same
  // communicator, so calls on host buffers must stay off the one that is being measured.
  MPI_Comm control() const { return control_; }

  // MPI_COMM_WORLD, until a fresh duplicate takes its place. That is collective.
  MPI_Comm measured() const { return measured_; }
  void renew_measured();

  // Duplicates of measured() and grid() that Rondo does not serve, if Options::paired.
  MPI_Comm twin_of(MPI_Comm comm) const { return comm == grid_ ? grid_twin_ : measured_twin_; }

  // A periodic Cartesian grid, if a neighbourhood collective was asked for.
  MPI_Comm grid() const { return grid_; }
  const std::vector<int>& neighbours() const { return neighbours_; }

  // Collective. Rank 0 measures its GPU while the others leave theirs idle; only it gets the rates.
  // With a size of 0 nothing is measured.
  Hardware survey(const Gpu* gpu, size_t copy_size) const;

 private:
  void find_nodes();
  void create_grid();

  int rank_ = 0;
  int ranks_ = 0;
  bool has_host_ranks_;
  MPI_Comm control_ = MPI_COMM_NULL;
  MPI_Comm measured_ = MPI_COMM_WORLD;
  MPI_Comm grid_ = MPI_COMM_NULL;
  MPI_Comm measured_twin_ = MPI_COMM_NULL;
  MPI_Comm grid_twin_ = MPI_COMM_NULL;
  std::vector<int> neighbours_;
  std::vector<std::vector<int>> nodes_;
  std::vector<size_t> node_of_;
};

}  // namespace rondo::bench

// Fresh communicators, each with the model's description of it. Tests use these and leave
// MPI_COMM_WORLD to the harness, whose host collectives would otherwise change the paths taken.
#pragma once

#include <mpi.h>

#include <memory>
#include <set>
#include <vector>

#include "model/collectives.h"
#include "model/group.h"

namespace rondo::test {

// Every rank of the job must call each of the functions that make one. A rank that is not a member
// gets a Communicator that is false.
class Communicator {
 public:
  Communicator(MPI_Comm owned, Group group);

  static Communicator everyone();
  static Communicator of(const std::vector<int>& world_ranks);
  static Communicator first(int ranks);
  static Communicator between(const std::vector<int>& first, const std::vector<int>& second);
  static Communicator cartesian(const std::vector<Dimension>& dimensions);
  static Communicator graph(int ranks, const std::vector<Edge>& undirected);
  static Communicator distributed_graph(int ranks, const std::vector<Edge>& edges);

  explicit operator bool() const { return state_->handle != MPI_COMM_NULL; }
  [[nodiscard]] MPI_Comm handle() const { return state_->handle; }
  [[nodiscard]] const Group& group() const { return state_->group; }
  [[nodiscard]] int rank() const { return state_->rank; }
  [[nodiscard]] int size() const { return group().size(); }
  void free_handle() const;

  // As Rondo counts them.
  [[nodiscard]] int gpu_of(int rank) const;
  [[nodiscard]] bool share_a_node(int rank, int other) const;
  [[nodiscard]] int gpus() const;
  [[nodiscard]] bool is_lowest_on_its_gpu(int rank) const;

  // Once a collective has been called with no device data, Rondo may stage the next few calls.
  void note_host_call(const Collective& collective) const;
  [[nodiscard]] bool may_be_dormant(const Collective& collective) const;

 private:
  struct State {
    MPI_Comm handle = MPI_COMM_NULL;
    Group group;
    int rank = -1;
    std::set<const Collective*> called_on_host;
  };

  std::shared_ptr<State> state_;
};

// Topologies on all ranks of the job, for sweeps that need some topology or other.
Communicator ring();
Communicator irregular_graph();

// A communicator on which the collective can be called.
const Communicator& suitable(const Collective& collective, const Communicator& plain,
                             const Communicator& with_topology);

}  // namespace rondo::test

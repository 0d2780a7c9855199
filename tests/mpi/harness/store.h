// What a long-running program keeps from call to call: allocations, datatypes and arrays of counts.
// Trials that draw on one store give MPI the same addresses and handles, and so meet Rondo's
// caches.
#pragma once

#include <mpi.h>

#include <array>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "harness/arrangement.h"
#include "harness/memory.h"

namespace rondo::test {

// The arrays that describe one buffer to MPI.
struct Tables {
  std::vector<int> counts;
  std::vector<int> displacements;
  std::vector<MPI_Count> large_counts;
  std::vector<MPI_Aint> large_displacements;
  std::vector<MPI_Datatype> types;
};

// The memory of one buffer, from its first guard byte.
struct Room {
  std::shared_ptr<Allocation> allocation;
  char* start = nullptr;
};

class Store {
 public:
  // On the current GPU. The address that MPI is given depends on the placement alone, and not on
  // the arrangement.
  Room room_for(const Arrangement& arrangement, const Placement& placement, Side side);

  Type type(const Call& call, const Shape& shape);

  // Overwrites this side's arrays with those of `tables`, and returns them.
  const Tables& rewrite(Side side, const Tables& tables);

  // No trial that drew on the store may be left when these are called.
  void free_types() { types_.clear(); }
  void free_allocations() { sites_.clear(); }

  // Records all memory that any trial has used, except for the rooms that are in use now.
  void watch_all_but(const std::array<std::pair<const char*, long>, 2>& in_use);
  // Empty if that memory is as it was recorded.
  [[nodiscard]] std::string find_stray_write() const;

 private:
  struct Site {
    std::shared_ptr<Allocation> allocation;
    char* begin = nullptr;
    long bytes_used = 0;
    Bytes watched;
    long unwatched_from = 0;
    long unwatched_to = 0;
  };

  std::map<std::tuple<Side, Memory, int, int>, Site> sites_;  // by allocation and GPU, too
  std::map<std::tuple<const Element*, const Shape*, int>, Type> types_;
  std::array<Tables, 2> tables_;
};

}  // namespace rondo::test

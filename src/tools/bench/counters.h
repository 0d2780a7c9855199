// Rondo's MPI_T counters, which tell the path that calls took. Without Rondo there are none.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rondo::bench {

// One value for each counter, in the order of the Counters that read them.
struct Counts {
  std::vector<uint64_t> values;

  void add_difference(const Counts& after, const Counts& before);
  void add(const Counts& more);
};

// What a set of calls did, by the counters of all ranks. Names are joined by '+'.
struct Activity {
  std::string paths;  // Empty without Rondo, and "none" if it counted none of the calls.
  std::string algorithms;
  uint64_t bytes_moved = 0;
};

// Lives between MPI_Init and MPI_Finalize.
class Counters {
 public:
  Counters();
  ~Counters();
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;

  bool exist() const { return !counters_.empty(); }
  Counts read() const;

  // Collective over `comm`.
  Activity summarise(Counts own, MPI_Comm comm) const;

 private:
  struct Counter {
    std::string_view group;
    std::string name;
    MPI_T_pvar_handle handle;
  };

  void attach_algorithms();
  void attach(std::string_view group, std::string_view name);

  bool initialised_ = false;
  MPI_T_pvar_session session_ = MPI_T_PVAR_SESSION_NULL;
  std::vector<Counter> counters_;
};

}  // namespace rondo::bench

// Rondo's parameters and counters, through MPI_T, which must be initialised.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

#include "base/algorithm.h"

namespace rondo::tune {

// These are for the communicators that are created afterwards. They throw if Rondo refuses.
void force(Algorithm algorithm, uint64_t chunk_size);
void set_network_min_size(uint64_t bytes);

// Of a number or a truth value. The name is without "coll_rondo_", as are those below.
uint64_t value_of_parameter(const std::string& name);

// By how much some counters have risen since this was made.
class Rise {
 public:
  explicit Rise(const std::vector<std::string>& names);
  ~Rise() { MPI_T_pvar_session_free(&session_); }
  Rise(const Rise&) = delete;
  Rise& operator=(const Rise&) = delete;

  // Collective. In the order of the names.
  std::vector<uint64_t> over_ranks(MPI_Comm comm) const;

 private:
  MPI_T_pvar_session session_ = MPI_T_PVAR_SESSION_NULL;
  std::vector<MPI_T_pvar_handle> handles_;
};

}  // namespace rondo::tune

// Rondo's settings: the one table behind the MCA parameters coll_rondo_*.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/algorithm.h"

namespace rondo {

struct Parameters {
  bool enable = true;
  int priority = 95;
  int verbose = 0;
  bool report = false;
  bool check = false;
  bool strict = false;
  char* algorithm_name = nullptr;
  size_t chunk_size = 0;
  bool zero_copy = true;
  size_t scratch_size = size_t{128} << 20;
  size_t mapping_limit = 0;
  bool progress_thread = true;
  char* network_algorithm_name = nullptr;
  size_t network_min_size = size_t{1} << 20;
  int gpudirect = -1;
  int test_gpus = 0;
  int test_nodes = 0;

  // Worked out by validate().
  Algorithm algorithm = Algorithm::kAuto;
  Algorithm network_algorithm = Algorithm::kAuto;
  bool ask_always = false;
  uint64_t digest = 0;  // of those that shape plans, on which the ranks must agree

  // Whether a call is better staged than sent over UCX. `volume` is 0 if the ranks share no size.
  // The more ranks a node has, the more traffic kernels save.
  bool too_small_for_network(size_t volume, size_t ranks_per_node) const {
    return volume != 0 && volume < network_min_size / ranks_per_node && !strict;
  }
};

inline constexpr char kSharedSettings[] =
    "coll_rondo_algorithm, _network_algorithm, _network_min_size, _chunk_size or _test_*";

// Trivially destructible, as MPI_Finalize may run from an exit handler.
extern Parameters parameters;

enum class ParameterType { kBool, kInt, kSize, kString };

struct ParameterInfo {
  const char* name;
  ParameterType type;
  void* storage;
  int level;  // MPI_T verbosity: 1 for every user, 9 for developers
  const char* help;
};

std::vector<ParameterInfo> parameter_table(Parameters& values);

// Returns what is wrong with the values, or nothing.
std::string validate(Parameters& values);

}  // namespace rondo

// Rondo's settings: the one table behind the MCA parameters coll_rondo_*.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/algorithm.h"

namespace rondo {

// The parameters that MPI_T may change. A communicator keeps those that it was created with.
struct Overrides {
  Algorithm algorithm = Algorithm::kAuto;
  Algorithm network_algorithm = Algorithm::kAuto;
  size_t chunk_size = 0;
};

// Whether configure was given --with-nccl.
bool built_with_nccl();

struct Parameters {
  bool enable = true;
  int priority = 95;
  int verbose = 0;
  bool report = false;
  bool report_all = false;
  char* report_file = nullptr;
  bool check = false;
  bool strict = false;
  bool reproducible = false;
  bool recognize_operators = false;
  int hang_timeout = 300;
  bool hang_abort = false;
  char* algorithm_name = nullptr;
  size_t chunk_size = 0;
  char* tuning_file = nullptr;
  bool zero_copy = true;
  bool map_small = false;
  size_t scratch_size = size_t{128} << 20;
  size_t mapping_limit = 0;
  int mapping_timeout = 5;
  bool mapping_timer = false;
  bool progress_thread = true;
  bool graphs = true;
  bool device_sync = true;
  bool mixed_on_kernels = true;
  int nonblocking_share = 25;
  bool wait_blocking_streams = false;
  int capture_time = 5;
  char* network_algorithm_name = nullptr;
  size_t network_min_size = size_t{1} << 20;
  int gpudirect = -1;
  bool nccl = built_with_nccl();
  int nccl_communicators = 4;
  int nccl_timeout = 60;
  int test_gpus = 0;
  int test_nodes = 0;
  bool test_caches = false;

  // Of the rules in that file, which ranks may know by different paths.
  uint32_t tuning_digest = 0;
  // Worked out by validate().
  bool ask_always = false;
  uint64_t digest = 0;  // of shared_settings()

  // Whether a call is better staged than sent over UCX. `volume` is 0 if the ranks share no size.
  // The more ranks a node has, the more traffic kernels save.
  bool too_small_for_network(size_t volume, size_t ranks_per_node) const {
    return volume != 0 && volume < network_min_size / ranks_per_node && !strict;
  }
};

// Trivially destructible, as MPI_Finalize may run from an exit handler.
extern Parameters parameters;

enum class ParameterType { kBool, kInt, kSize, kString };

// Whether all ranks must have the same value, and whether it is one of the Overrides.
enum class Sharing { kOwn, kShared, kWritable };

struct ParameterInfo {
  const char* name;
  ParameterType type;
  void* storage;
  int level;  // MPI_T verbosity: 1 for every user, 9 for developers
  Sharing sharing;
  const char* help;
  int64_t least = 0;
  int64_t most = INT64_MAX;
  bool or_zero = false;   // 0 is valid too
  bool rejected = false;  // by Open MPI, which has left the default
};

std::vector<ParameterInfo> parameter_table(Parameters& values);

// Returns what is wrong with the values of `table`, which describes `values`, or nothing.
std::string validate(Parameters& values, const std::vector<ParameterInfo>& table);

// Returns what is wrong with them, or nothing; each that is wrong keeps its default.
std::string read_overrides(const Parameters& values, Overrides& overrides);

// "enable=1 priority=95 ...", in fewer than kSettingsBytes.
constexpr size_t kSettingsBytes = 400;
std::string shared_settings(Parameters& values);
// Names the first setting in which two such texts differ.
std::string describe_difference(const std::string& settings, int rank,
                                const std::string& other_settings, int other_rank);

}  // namespace rondo

#include "base/parameters.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <tuple>

#include "config.h"

namespace rondo {
namespace {

using Type = ParameterType;

constexpr int64_t kSmallestChunk = 256;
constexpr const char* kBuiltWithoutNccl = "Rondo was built without --with-nccl";

#define RONDO_LISTED(enumerator, name) ", " #name
#define RONDO_ALGORITHM_CHOICES "auto" RONDO_ALLREDUCE_ALGORITHMS(RONDO_LISTED) ", nccl"
#define RONDO_NETWORK_CHOICES "auto" RONDO_NETWORK_ALGORITHMS(RONDO_LISTED) ", nccl"

// Returns a complaint, or nothing.
std::string parse_algorithm(const char* name, bool network, Algorithm& algorithm) {
  if (name == nullptr) name = "auto";
  for (unsigned i = 0; i < static_cast<unsigned>(Algorithm::kEnd); ++i) {
    const auto candidate = static_cast<Algorithm>(i);
    const bool offered = candidate == Algorithm::kAuto || candidate == Algorithm::kNccl ||
                         (candidate != Algorithm::kDirect && uses_network(candidate) == network);
    if (!offered || strcasecmp(name, name_of(candidate)) != 0) continue;
    algorithm = candidate;
    return {};
  }
  return std::string(network ? "coll_rondo_network_algorithm" : "coll_rondo_algorithm") + " is \"" +
         name + "\"; valid values: " + (network ? RONDO_NETWORK_CHOICES : RONDO_ALGORITHM_CHOICES);
}

// The same. An algorithm that names NCCL in vain goes back to its default.
std::string check_nccl(const Parameters& values, Overrides& overrides) {
  std::string complaint;
  for (Algorithm* algorithm : {&overrides.algorithm, &overrides.network_algorithm}) {
    if (*algorithm != Algorithm::kNccl || values.nccl) continue;
    *algorithm = Algorithm::kAuto;
    complaint = std::string("the algorithm nccl is forced, but ") +
                (built_with_nccl() ? "coll_rondo_nccl is 0" : kBuiltWithoutNccl);
  }
  return complaint;
}

// A negative size, which Open MPI stores as a huge one, is negative again.
int64_t number_of(const ParameterInfo& row) {
  switch (row.type) {
    case Type::kBool: return *static_cast<const bool*>(row.storage) ? 1 : 0;
    case Type::kInt: return *static_cast<const int*>(row.storage);
    default: return static_cast<int64_t>(*static_cast<const size_t*>(row.storage));
  }
}

std::string valid_values_of(const ParameterInfo& row) {
  if (row.type == Type::kBool) return "0, 1";
  return (row.or_zero ? "0, or " : "") + std::to_string(row.least) +
         (row.most == INT64_MAX ? " and up" : " to " + std::to_string(row.most));
}

// Open MPI reads "ten" as 0, and "1.5g" as 1.
bool is_whole_number(const char* text) {
  char* end = nullptr;
  std::ignore = std::strtoll(text, &end, 0);
  std::string rest = end;
  rest.erase(rest.find_last_not_of(" \t\r") + 1);
  const auto is_rest = [&](const char* unit) { return strcasecmp(rest.c_str(), unit) == 0; };
  const auto units = {"", "k", "m", "g", "kb", "mb", "gb", "kib", "mib", "gib"};
  return end != text ? std::any_of(units.begin(), units.end(), is_rest) : rest.empty();
}

// Returns a complaint, or nothing.
std::string check_number(const ParameterInfo& row) {
  const std::string name = std::string("coll_rondo_") + row.name;
  const char* const text = std::getenv(("OMPI_MCA_" + name).c_str());
  const int64_t number = number_of(row);
  std::string value;
  if (row.rejected || (text != nullptr && row.type != Type::kBool && !is_whole_number(text))) {
    value = text != nullptr ? '"' + std::string(text) + '"' : "not valid";
  } else if ((number < row.least || number > row.most) && !(row.or_zero && number == 0)) {
    value = std::to_string(number);
  }
  return value.empty() ? "" : name + " is " + value + "; valid values: " + valid_values_of(row);
}

}  // namespace

bool built_with_nccl() { return RONDO_WITH_NCCL != 0; }

Parameters parameters;

std::vector<ParameterInfo> parameter_table(Parameters& values) {
  constexpr Sharing kOwn = Sharing::kOwn;
  constexpr Sharing kShared = Sharing::kShared;
  constexpr Sharing kWritable = Sharing::kWritable;
  constexpr int64_t kWeekSeconds = int64_t{7} * 24 * 3600;
  static char automatic[] = "auto";
  if (values.algorithm_name == nullptr) values.algorithm_name = automatic;
  if (values.network_algorithm_name == nullptr) values.network_algorithm_name = automatic;
  return {
      {"enable", Type::kBool, &values.enable, 1, kShared, "Whether Rondo serves collectives"},
      {"priority", Type::kInt, &values.priority, 2, kShared,
       "Priority among coll components, 0 to 100; it must exceed that of cuda (78) and hcoll (90)",
       0, 100},
      {"verbose", Type::kInt, &values.verbose, 2, kOwn,
       "1 prints set-up and every fall-back to host staging, 2 also every call on kernels"},
      {"report", Type::kBool, &values.report, 1, kOwn,
       "Whether rank 0 prints at the end what ran on which path, and why anything fell back"},
      {"report_all", Type::kBool, &values.report_all, 2, kOwn,
       "Whether every rank prints that report of its own calls; implies coll_rondo_report"},
      {"report_file", Type::kString, &values.report_file, 2, kOwn,
       "A file to which the report is written as JSON, summed over the ranks; %j stands for the "
       "job's id, %u for the user and %p for rank 0's process id"},
      {"check", Type::kBool, &values.check, 3, kShared,
       "Whether ranks meet at every call, so that any that disagree about it get an error"},
      {"strict", Type::kBool, &values.strict, 3, kShared,
       "Whether a fall-back to host staging is an MPI error; implies coll_rondo_check"},
      {"reproducible", Type::kBool, &values.reproducible, 2, kShared,
       "Whether predefined reductions, on the host too, always combine the ranks in their order, "
       "and so give the same bits on every path"},
      {"recognize_operators", Type::kBool, &values.recognize_operators, 2, kShared,
       "Whether a program's own operator on a 2-byte type is tried on test values, and replaced by "
       "a kernel if it is a sum, product, minimum or maximum of half or bfloat16"},
      {"hang_timeout", Type::kInt, &values.hang_timeout, 2, kOwn,
       "Seconds in one call after which Rondo says which ranks have not arrived; 0 is never", 0,
       kWeekSeconds},
      {"hang_abort", Type::kBool, &values.hang_abort, 2, kOwn,
       "Whether the job ends after that message"},
      {"algorithm", Type::kString, &values.algorithm_name, 3, kWritable,
       "Algorithm to use inside a node wherever it applies: " RONDO_ALGORITHM_CHOICES},
      {"chunk_size", Type::kSize, &values.chunk_size, 5, kWritable,
       "Bytes in one pipeline step of ring and tree, and the most in one UCX message; 0 chooses by "
       "message size",
       kSmallestChunk, INT64_MAX, true},
      {"tuning_file", Type::kString, &values.tuning_file, 2, kOwn,
       "A file of rules, as rondo-tune writes, that choose algorithms before the built-in ones"},
      {"zero_copy", Type::kBool, &values.zero_copy, 3, kOwn,
       "Whether peers may map the program's GPU memory; otherwise data passes through scratch"},
      {"map_small", Type::kBool, &values.map_small, 3, kOwn,
       "Whether peers also map allocations under 2 MiB; only for programs that never free one "
       "which a collective has used"},
      {"scratch_size", Type::kSize, &values.scratch_size, 4, kOwn,
       "Bytes of GPU memory that a process may take for buffers which peers cannot map", 64 << 10},
      {"mapping_limit", Type::kSize, &values.mapping_limit, 4, kOwn,
       "Bytes of one GPU's memory that peers' mappings may keep alive between calls; 0 is a tenth "
       "of it"},
      {"mapping_timeout", Type::kInt, &values.mapping_timeout, 4, kOwn,
       "Seconds after which an unused mapping of a peer's memory is given up", 1, kWeekSeconds},
      {"mapping_timer", Type::kBool, &values.mapping_timer, 4, kOwn,
       "Whether a thread closes such mappings between collectives; the program must then not reset "
       "a device, or launch kernels that wait for the host"},
      {"progress_thread", Type::kBool, &values.progress_thread, 4, kOwn,
       "Whether a thread drives large nonblocking calls while the program makes no MPI call"},
      {"graphs", Type::kBool, &values.graphs, 4, kOwn,
       "Whether launches that repeat are replayed as CUDA graphs"},
      {"device_sync", Type::kBool, &values.device_sync, 4, kOwn,
       "Whether the ranks' kernels may wait for each other on the GPU, where each has its own or "
       "under MPS; otherwise the host launches every step"},
      {"mixed_on_kernels", Type::kBool, &values.mixed_on_kernels, 4, kOwn,
       "Whether this rank's kernels may work on its host buffers in a call that also has device "
       "buffers; otherwise the call is staged"},
      {"nonblocking_share", Type::kInt, &values.nonblocking_share, 4, kOwn,
       "Percentage of a GPU's threads that a nonblocking or persistent call may take", 1, 100},
      {"wait_blocking_streams", Type::kBool, &values.wait_blocking_streams, 3, kOwn,
       "Whether a call waits for the work on every blocking stream, not only the legacy default "
       "one"},
      {"capture_time", Type::kInt, &values.capture_time, 4, kOwn,
       "Seconds for which a CUDA graph of the program's may still be in capture, during which "
       "Rondo neither loads kernels nor closes mappings",
       0, kWeekSeconds},
      {"network_algorithm", Type::kString, &values.network_algorithm_name, 3, kWritable,
       "Algorithm to use between nodes wherever it applies: " RONDO_NETWORK_CHOICES},
      {"network_min_size", Type::kSize, &values.network_min_size, 4, kShared,
       "Bytes, over the ranks of a node, from which a call runs over UCX; smaller ones are staged"},
      {"gpudirect", Type::kInt, &values.gpudirect, 4, kOwn,
       "Whether a CUDA-aware UCX is given GPU memory, not pinned host memory: 0, 1, or -1 for "
       "wherever the node has an RDMA NIC",
       -1, 1},
      {"nccl", Type::kBool, &values.nccl, 2, kShared,
       "Whether NCCL may run blocking calls; it needs a build with --with-nccl"},
      {"nccl_communicators", Type::kInt, &values.nccl_communicators, 4, kOwn,
       "The most groups of ranks for which a process starts NCCL on one GPU", 1, 1024},
      {"nccl_timeout", Type::kInt, &values.nccl_timeout, 4, kOwn,
       "Seconds that NCCL may take to start, after which the ranks go on without it", 1,
       kWeekSeconds},
      {"test_nodes", Type::kInt, &values.test_nodes, 9, kShared,
       "For tests: if not 0, rank r of a communicator counts as being on node r modulo this "
       "number"},
      {"test_gpus", Type::kInt, &values.test_gpus, 9, kShared,
       "For tests: if not 0, rank r of a communicator counts as being on GPU r modulo this number"},
      {"test_caches", Type::kBool, &values.test_caches, 9, kOwn,
       "For tests: whether each cache hit is checked against a fresh computation"},
  };
}

std::string validate(Parameters& values, const std::vector<ParameterInfo>& table) {
  values.ask_always = values.check || values.strict;
  values.report |= values.report_all;
  values.digest = std::hash<std::string>()(shared_settings(values));
  for (const ParameterInfo& row : table) {
    if (row.type == Type::kString) continue;
    if (std::string complaint = check_number(row); !complaint.empty()) return complaint;
  }
  if (values.nccl && !built_with_nccl())
    return std::string("coll_rondo_nccl is 1, but ") + kBuiltWithoutNccl;
  Overrides overrides;
  return read_overrides(values, overrides);
}

std::string read_overrides(const Parameters& values, Overrides& overrides) {
  const auto chunk = static_cast<int64_t>(values.chunk_size);
  if (chunk >= kSmallestChunk) overrides.chunk_size = values.chunk_size;
  const std::string complaints[] = {
      parse_algorithm(values.algorithm_name, false, overrides.algorithm),
      parse_algorithm(values.network_algorithm_name, true, overrides.network_algorithm),
      check_nccl(values, overrides)};
  if (overrides.chunk_size != values.chunk_size) {
    return "coll_rondo_chunk_size is " + std::to_string(chunk) + "; valid values: 0, or " +
           std::to_string(kSmallestChunk) + " and up";
  }
  for (const std::string& complaint : complaints) {
    if (!complaint.empty()) return complaint;
  }
  return {};
}

std::string shared_settings(Parameters& values) {
  std::string text;
  for (const ParameterInfo& row : parameter_table(values)) {
    if (row.sharing == Sharing::kOwn) continue;
    text += std::string(row.name) + '=' +
            (row.type == Type::kString ? *static_cast<char* const*>(row.storage)
                                       : std::to_string(number_of(row))) +
            ' ';
  }
  text += values.tuning_digest == 0 ? "tuning_file=none"
                                    : "tuning_file=rules#" + std::to_string(values.tuning_digest);
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  return text.substr(0, kSettingsBytes - 1);
}

std::string describe_difference(const std::string& settings, int rank,
                                const std::string& other_settings, int other_rank) {
  std::istringstream ours(settings);
  std::istringstream theirs(other_settings);
  std::string own;
  std::string other;
  while (ours >> own && theirs >> other && own == other) {
  }
  return "rank " + std::to_string(rank) + " has coll_rondo_" + own + ", but rank " +
         std::to_string(other_rank) + " has coll_rondo_" + other +
         "; give all ranks the same value";
}

}  // namespace rondo

#include "base/parameters.h"

#include <strings.h>

#include "base/random.h"

namespace rondo {
namespace {

constexpr size_t kSmallestScratch = size_t{64} << 10;
constexpr size_t kSmallestChunk = 256;

#define RONDO_LISTED(enumerator, name) ", " #name
#define RONDO_ALGORITHM_CHOICES "auto" RONDO_ALLREDUCE_ALGORITHMS(RONDO_LISTED)

#define RONDO_NETWORK_CHOICES "auto" RONDO_NETWORK_ALGORITHMS(RONDO_LISTED)

// Returns a complaint, or nothing.
std::string parse_algorithm(const char* name, bool network, Algorithm& algorithm) {
  if (name == nullptr) name = "auto";
  for (unsigned i = 0; i < static_cast<unsigned>(Algorithm::kEnd); ++i) {
    algorithm = static_cast<Algorithm>(i);
    const bool offered = algorithm == Algorithm::kAuto ||
                         (algorithm != Algorithm::kDirect && uses_network(algorithm) == network);
    if (offered && strcasecmp(name, name_of(algorithm)) == 0) return {};
  }
  return std::string(network ? "coll_rondo_network_algorithm" : "coll_rondo_algorithm") + " is \"" +
         name + "\"; valid values: " + (network ? RONDO_NETWORK_CHOICES : RONDO_ALGORITHM_CHOICES);
}

}  // namespace

Parameters parameters;

std::vector<ParameterInfo> parameter_table(Parameters& values) {
  using Type = ParameterType;
  static char automatic[] = "auto";
  if (values.algorithm_name == nullptr) values.algorithm_name = automatic;
  if (values.network_algorithm_name == nullptr) values.network_algorithm_name = automatic;
  return {
      {"enable", Type::kBool, &values.enable, 1, "Whether Rondo serves collectives"},
      {"priority", Type::kInt, &values.priority, 2,
       "Priority among coll components, 0 to 100; it must exceed that of cuda (78) and hcoll (90)"},
      {"verbose", Type::kInt, &values.verbose, 2,
       "1 prints set-up and every fall-back to host staging, 2 also every call on kernels"},
      {"report", Type::kBool, &values.report, 1,
       "Whether rank 0 prints at the end what ran on which path, and why anything fell back"},
      {"check", Type::kBool, &values.check, 3,
       "Whether ranks agree on the path at every call, even in a long run of host calls"},
      {"strict", Type::kBool, &values.strict, 3,
       "Whether a fall-back to host staging is an MPI error; implies coll_rondo_check"},
      {"algorithm", Type::kString, &values.algorithm_name, 3,
       "Allreduce algorithm to use inside a node wherever it applies: " RONDO_ALGORITHM_CHOICES},
      {"chunk_size", Type::kSize, &values.chunk_size, 5,
       "Bytes in one pipeline step of ring and tree, and the most in one UCX message; 0 chooses by "
       "message size"},
      {"zero_copy", Type::kBool, &values.zero_copy, 3,
       "Whether peers may map the program's GPU memory; otherwise data passes through scratch"},
      {"scratch_size", Type::kSize, &values.scratch_size, 4,
       "Bytes of GPU memory that a process may take for buffers which peers cannot map"},
      {"mapping_limit", Type::kSize, &values.mapping_limit, 4,
       "Bytes of peers' GPU memory that a process keeps mapped between calls; 0 is a tenth of the "
       "GPU's memory"},
      {"progress_thread", Type::kBool, &values.progress_thread, 4,
       "Whether a thread drives large nonblocking calls while the program makes no MPI call"},
      {"network_algorithm", Type::kString, &values.network_algorithm_name, 3,
       "Algorithm to use between nodes wherever it applies: " RONDO_NETWORK_CHOICES},
      {"network_min_size", Type::kSize, &values.network_min_size, 4,
       "Bytes, over the ranks of a node, from which a call runs over UCX; smaller ones are staged"},
      {"gpudirect", Type::kInt, &values.gpudirect, 4,
       "Whether a CUDA-aware UCX is given GPU memory, not pinned host memory: 0, 1, or -1 for "
       "wherever the node has an RDMA NIC"},
      {"test_nodes", Type::kInt, &values.test_nodes, 9,
       "For tests: if not 0, rank r of a communicator counts as being on node r modulo this "
       "number"},
      {"test_gpus", Type::kInt, &values.test_gpus, 9,
       "For tests: if not 0, rank r of a communicator counts as being on GPU r modulo this number"},
  };
}

std::string validate(Parameters& values) {
  values.ask_always = values.check || values.strict;
  if (values.priority < 0 || values.priority > 100) {
    return "coll_rondo_priority is " + std::to_string(values.priority) + "; valid values: 0 to 100";
  }
  if (values.scratch_size < kSmallestScratch) {
    return "coll_rondo_scratch_size is " + std::to_string(values.scratch_size) +
           "; valid values: " + std::to_string(kSmallestScratch) + " and up";
  }
  if (values.chunk_size != 0 && values.chunk_size < kSmallestChunk) {
    return "coll_rondo_chunk_size is " + std::to_string(values.chunk_size) +
           "; valid values: 0, or " + std::to_string(kSmallestChunk) + " and up";
  }
  for (const auto& [name, value] :
       {std::pair("gpus", values.test_gpus), {"nodes", values.test_nodes}}) {
    if (value >= 0) continue;
    return std::string("coll_rondo_test_") + name + " is " + std::to_string(value) +
           "; valid values: 0 and up";
  }
  if (values.gpudirect < -1 || values.gpudirect > 1) {
    return "coll_rondo_gpudirect is " + std::to_string(values.gpudirect) +
           "; valid values: -1, 0, 1";
  }
  std::string complaint = parse_algorithm(values.algorithm_name, false, values.algorithm);
  if (complaint.empty())
    complaint = parse_algorithm(values.network_algorithm_name, true, values.network_algorithm);
  values.digest = digest_of(
      {static_cast<uint64_t>(values.algorithm), static_cast<uint64_t>(values.network_algorithm),
       values.network_min_size, values.chunk_size, static_cast<uint64_t>(values.test_gpus),
       static_cast<uint64_t>(values.test_nodes)});
  return complaint;
}

}  // namespace rondo

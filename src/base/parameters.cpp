#include "base/parameters.h"

#include <strings.h>

namespace rondo {
namespace {

constexpr size_t kSmallestScratch = size_t{64} << 10;
constexpr size_t kSmallestChunk = 256;

#define RONDO_LISTED(enumerator, name) ", " #name
#define RONDO_ALGORITHM_CHOICES "auto" RONDO_ALLREDUCE_ALGORITHMS(RONDO_LISTED)

std::string parse_algorithm(Parameters& values) {
  const char* name = values.algorithm_name != nullptr ? values.algorithm_name : "auto";
  for (unsigned i = 0; i < static_cast<unsigned>(Algorithm::kDirect); ++i) {
    values.algorithm = static_cast<Algorithm>(i);
    if (strcasecmp(name, name_of(values.algorithm)) == 0) return {};
  }
  return std::string("coll_rondo_algorithm is \"") + name +
         "\"; valid values: " RONDO_ALGORITHM_CHOICES;
}

}  // namespace

Parameters parameters;

std::vector<ParameterInfo> parameter_table(Parameters& values) {
  using Type = ParameterType;
  static char automatic[] = "auto";
  if (values.algorithm_name == nullptr) values.algorithm_name = automatic;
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
       "Allreduce algorithm to use wherever it applies: " RONDO_ALGORITHM_CHOICES},
      {"chunk_size", Type::kSize, &values.chunk_size, 5,
       "Bytes in one pipeline step of ring and tree; 0 chooses by message size"},
      {"zero_copy", Type::kBool, &values.zero_copy, 3,
       "Whether peers may map the program's GPU memory; otherwise data passes through scratch"},
      {"scratch_size", Type::kSize, &values.scratch_size, 4,
       "Bytes of GPU memory that a process may take for buffers which peers cannot map"},
      {"mapping_limit", Type::kSize, &values.mapping_limit, 4,
       "Bytes of peers' GPU memory that a process keeps mapped between calls; 0 is a tenth of the "
       "GPU's memory"},
      {"progress_thread", Type::kBool, &values.progress_thread, 4,
       "Whether a thread drives large nonblocking calls while the program makes no MPI call"},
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
  if (values.test_gpus < 0) {
    return "coll_rondo_test_gpus is " + std::to_string(values.test_gpus) +
           "; valid values: 0 and up";
  }
  return parse_algorithm(values);
}

}  // namespace rondo

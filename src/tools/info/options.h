// rondo-info's command line.
#pragma once

#include <string>

#include "base/algorithm.h"
#include "base/collective.h"
#include "model/machine.h"
#include "plan/network/cost.h"
#include "tuning/file.h"

namespace rondo::info {

struct Options {
  enum class Action { kDescribe, kCheck, kExplain, kRules, kHelp, kVersion };

  Action action = Action::kDescribe;
  Collective collective = Collective::kAllreduce;
  uint64_t size = uint64_t{16} << 20;
  int nodes = 1;
  int ranks_per_node = 8;
  int gpus_per_node = 0;  // one for each rank
  int rank = 0;
  int root = 0;
  Algorithm algorithm = Algorithm::kAuto;
  tuning::Tuning tuned;
  bool flat = false;
  bool reproducible = false;
  size_t stages = 12;
  plan::Fabric fabric{2, 25, 12};
  std::string machine_name;
  int nics = 0;  // as many as the machine has
  bool unmappable = false;
  std::optional<model::Machine> machine;  // from those, and from the flags for GPUs and rates

  int ranks() const { return nodes * ranks_per_node; }
  bool is_ordered() const { return reproducible && traits_of(collective).reduces(); }
  plan::Preferences preferences() const { return {algorithm, 0, tuned.rules}; }
};

// Throws tools::UsageError and tuning::BadFile, and Error if it cannot describe this node.
Options parse_options(int argc, char** argv);
std::string usage();

}  // namespace rondo::info

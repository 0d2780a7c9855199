// The command line of rondo-tune.
#pragma once

#include "plan/family.h"
#include "tools/bench/options.h"

namespace rondo::tune {

struct Options {
  enum class Action { kRun, kHelp, kVersion };

  Action action = Action::kRun;
  std::string output = "rondo-tuning.toml";
  std::vector<plan::Family> families;  // empty for all that the job has a choice in
  size_t min_bytes = size_t{4} << 10;
  size_t max_bytes = size_t{256} << 20;
  double seconds_per_point = 0.05;

  std::vector<size_t> sizes() const;
  bench::Options for_bench(plan::Family family) const;
};

// Those for which several algorithms run between nodes.
std::vector<plan::Family> tunable_families();

// Throws tools::UsageError.
Options parse_options(int argc, char** argv);
std::string usage();

}  // namespace rondo::tune

#include "tools/info/options.h"

#include "tools/flags.h"
#include "tuning/file.h"

namespace rondo::info {
namespace {

using tools::parse_integer;
using tools::UsageError;

constexpr int kMostRanks = 1 << 20;

// Those among neighbours depend on a topology, and the last two move nothing between ranks.
std::vector<tools::Named<Collective>> collectives() {
  std::vector<tools::Named<Collective>> table;
  for (unsigned i = 0; i < static_cast<unsigned>(Collective::kNeighborAllgather); ++i) {
    table.push_back({kCollectiveTraits[i].name, static_cast<Collective>(i)});
  }
  return table;
}

std::vector<tools::Named<Algorithm>> algorithms() {
  std::vector<tools::Named<Algorithm>> table;
  for (unsigned i = 0; i < static_cast<unsigned>(Algorithm::kEnd); ++i) {
    table.push_back({name_of(static_cast<Algorithm>(i)), static_cast<Algorithm>(i)});
  }
  return table;
}

double parse_rate(const char* text) { return tools::parse_positive(text, 1000000, "a number"); }

const std::vector<tools::Flag<Options>>& flags() {
  using Action = Options::Action;
  // clang-format off
  static const std::vector<tools::Flag<Options>> table = {
      {"check", 0, "", "diagnose the installation, alone or as the ranks of a job",
       [](Options& o, const char*) { o.action = Action::kCheck; }},
      {"rules", 0, "", "print the rules that choose algorithms, as a tuning file",
       [](Options& o, const char*) { o.action = Action::kRules; }},
      {"tuning-file", 0, "FILE", "put its rules first, for --rules and --explain",
       [](Options& o, const char* text) { o.tuned = tuning::load(text); }},
      {"explain", 0, "", "show the algorithm, plan and modelled time of a call",
       [](Options& o, const char*) { o.action = Action::kExplain; }},
      {"collective", 'c', "NAME", "any but those among neighbours (allreduce)",
       [](Options& o, const char* text) { o.collective = tools::parse_name(text, collectives()).value; }},
      {"size", 's', "SIZE", "of its largest buffer (16M)",
       [](Options& o, const char* text) { o.size = tools::parse_size(text); }},
      {"nodes", 'N', "N", "nodes in the job (1)",
       [](Options& o, const char* text) { o.nodes = parse_integer(text, 1, kMostRanks); }},
      {"ranks", 'n', "N", "ranks on each node (8)",
       [](Options& o, const char* text) { o.ranks_per_node = parse_integer(text, 1, 1024); }},
      {"gpus", 'g', "N", "GPUs on each node (one for each rank)",
       [](Options& o, const char* text) { o.gpus_per_node = parse_integer(text, 1, 1024); }},
      {"rank", 0, "RANK", "whose plan to show (0)",
       [](Options& o, const char* text) { o.rank = parse_integer(text, 0, kMostRanks); }},
      {"root", 'r', "RANK", "root of the rooted collectives (0)",
       [](Options& o, const char* text) { o.root = parse_integer(text, 0, kMostRanks); }},
      {"algorithm", 'a', "NAME", "use this one if it applies (auto)",
       [](Options& o, const char* text) { o.algorithm = tools::parse_name(text, algorithms()).value; }},
      {"flat", 0, "", "as when ranks cannot map each other's memory",
       [](Options& o, const char*) { o.flat = true; }},
      {"reproducible", 0, "", "as under coll_rondo_reproducible",
       [](Options& o, const char*) { o.reproducible = true; }},
      {"stages", 0, "N", "most stages to list (12)",
       [](Options& o, const char* text) { o.stages = static_cast<size_t>(parse_integer(text, 0, INT_MAX)); }},
      {"latency", 0, "US", "for the model: microseconds for a small message (2)",
       [](Options& o, const char* text) { o.fabric.latency_us = parse_rate(text); }},
      {"bandwidth", 0, "GB/S", "for the model: what a node sends each second (25)",
       [](Options& o, const char* text) { o.fabric.gb_per_s = parse_rate(text); }},
      {"help", 'h', "", "print this text",
       [](Options& o, const char*) { o.action = Action::kHelp; }},
      {"version", 0, "", "print the version",
       [](Options& o, const char*) { o.action = Action::kVersion; }},
  };
  // clang-format on
  return table;
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options options;
  auto given = read_command_line(argc, argv, flags(), options);
  std::string action;
  for (const char* name : {"check", "rules", "explain"}) {
    if (given.erase(name) == 0) continue;
    if (!action.empty()) throw UsageError("--" + action + " cannot be combined with --" + name);
    action = name;
  }
  if (action == "rules") given.erase("tuning-file");
  const bool informs = given.count("help") != 0 || given.count("version") != 0;
  if (action != "explain" && !informs && !given.empty()) {
    throw UsageError("--" + std::string(*given.begin()) + " needs --explain");
  }
  if (options.nodes > kMostRanks / options.ranks_per_node) {
    throw UsageError("a job may have at most " + std::to_string(kMostRanks) + " ranks");
  }
  if (const int rank = std::max(options.rank, options.root); rank >= options.ranks()) {
    throw UsageError("there is no rank " + std::to_string(rank) + " among " +
                     std::to_string(options.ranks()));
  }
  if (options.gpus_per_node == 0 || options.gpus_per_node > options.ranks_per_node) {
    options.gpus_per_node = options.ranks_per_node;
  }
  return options;
}

std::string usage() {
  return "Usage: rondo-info\n"
         "       [mpirun ...] rondo-info --check\n"
         "       rondo-info --rules [--tuning-file FILE]\n"
         "       rondo-info --explain [OPTION]...\n"
         "Describes this build of Rondo and this node, diagnoses the installation, or explains a\n"
         "call in any job.\n"
         "Defaults are in parentheses.\n\n" +
         describe(flags());
}

}  // namespace rondo::info

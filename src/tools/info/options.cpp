#include "tools/info/options.h"

#include "tools/flags.h"
#include "tools/info/this_machine.h"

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

// Null stands for this node.
std::vector<tools::Named<const model::Machine*>> machines() {
  std::vector<tools::Named<const model::Machine*>> table;
  for (const model::Machine& machine : model::built_in_machines())
    table.push_back({machine.name.c_str(), &machine});
  table.push_back({"here", nullptr});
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
       [](Options& o, const char* text) { o.tuned = tuning::load_whole(text); }},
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
      {"machine", 'm', "NAME", "model its links: nvswitch8, mesh4, pcie8, islands4 or here",
       [](Options& o, const char* text) { o.machine_name = tools::parse_name(text, machines()).name; }},
      {"nics", 0, "N", "on each node of that machine, up to 8 (its own)",
       [](Options& o, const char* text) { o.nics = parse_integer(text, 1, 8); }},
      {"unmappable", 0, "", "on that machine, as with buffers that peers cannot map",
       [](Options& o, const char*) { o.unmappable = true; }},
      {"stages", 0, "N", "most stages to list (12)",
       [](Options& o, const char* text) { o.stages = static_cast<size_t>(parse_integer(text, 0, INT_MAX)); }},
      {"latency", 0, "US", "for the model: microseconds for a small message (2)",
       [](Options& o, const char* text) { o.fabric.latency_us = parse_rate(text); }},
      {"bandwidth", 0, "GB/S", "for the model: of a node (25), or of each NIC of a machine",
       [](Options& o, const char* text) { o.fabric.gb_per_s = parse_rate(text); }},
      {"help", 'h', "", "print this text",
       [](Options& o, const char*) { o.action = Action::kHelp; }},
      {"version", 0, "", "print the version",
       [](Options& o, const char*) { o.action = Action::kVersion; }},
  };
  // clang-format on
  return table;
}

template <class Given>
void fit_machine(Options& options, const Given& given) {
  const model::Machine* const known =
      tools::parse_name(options.machine_name.c_str(), machines()).value;
  model::Machine& machine = options.machine.emplace(known != nullptr ? *known : this_machine());
  if (given.count("ranks") == 0)
    options.ranks_per_node = options.gpus_per_node != 0 ? options.gpus_per_node : machine.size();
  if (options.gpus_per_node != 0 && options.gpus_per_node != options.ranks_per_node)
    throw UsageError("--machine models one rank on each GPU");
  if (options.ranks_per_node > machine.size())
    throw UsageError(machine.name + " has no more GPUs than " + std::to_string(machine.size()));

  const bool has_rate = given.count("bandwidth") != 0 || machine.nics.empty();
  if (options.nics != 0) machine.fit_nics(options.nics, has_rate ? 0 : machine.nics.front().rate);
  for (model::Machine::Nic& nic : machine.nics)
    nic.rate = has_rate ? options.fabric.gb_per_s : nic.rate;
  machine.keep_gpus(options.ranks_per_node);
  const auto lacks_nic = [](const model::Machine::Gpu& gpu) { return gpu.nic < 0; };
  if (options.nodes > 1 && std::any_of(machine.gpus.begin(), machine.gpus.end(), lacks_nic))
    throw UsageError("hwloc shows no RDMA port of known rate here: give --nics and --bandwidth");

  // The model follows every message of every rank.
  if (options.nodes > 256 / options.ranks_per_node || options.size > uint64_t{4} << 30)
    throw UsageError("--machine models at most 256 ranks and 4 GiB");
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
  for (const char* name : {"nics", "unmappable"}) {
    if (given.count(name) != 0 && options.machine_name.empty())
      throw UsageError(std::string("--") + name + " needs --machine");
  }
  if (!options.machine_name.empty() && !informs) fit_machine(options, given);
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

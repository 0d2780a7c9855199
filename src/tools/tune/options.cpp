#include "tools/tune/options.h"

#include "tools/flags.h"
#include "tuning/winners.h"

namespace rondo::tune {
namespace {

using plan::Family;
using tools::parse_name;
using tools::UsageError;

void set_families(Options& options, const char* text) {
  std::vector<tools::Named<Family>> table;
  for (const Family family : tunable_families()) table.push_back({name_of(family), family});
  std::set<Family> chosen;
  for (const std::string_view name : tools::split_at_commas(text)) {
    chosen.insert(parse_name(name, table).value);
  }
  options.families.assign(chosen.begin(), chosen.end());
}

const std::vector<tools::Flag<Options>>& flags() {
  using Action = Options::Action;
  // clang-format off
  static const std::vector<tools::Flag<Options>> table = {
      {"output", 'o', "FILE", "the tuning file to write or add to (rondo-tuning.toml)",
       [](Options& o, const char* text) { o.output = text; }},
      {"collectives", 'c', "LIST", "which to tune (all in which the job has a choice)", set_families},
      {"min-bytes", 'b', "SIZE", "first size; each is four times the one before (4K)",
       [](Options& o, const char* text) { o.min_bytes = tools::parse_size(text); }},
      {"max-bytes", 'e', "SIZE", "no size is larger (256M)",
       [](Options& o, const char* text) { o.max_bytes = tools::parse_size(text); }},
      {"time", 't', "SECONDS", "time to spend on each algorithm at each size (0.05)",
       [](Options& o, const char* text) { o.seconds_per_point = tools::parse_positive(text, 3600, "a number of seconds"); }},
      {"help", 'h', "", "print this text",
       [](Options& o, const char*) { o.action = Action::kHelp; }},
      {"version", 0, "", "print the version",
       [](Options& o, const char*) { o.action = Action::kVersion; }},
  };
  // clang-format on
  return table;
}

}  // namespace

std::vector<size_t> Options::sizes() const {
  std::vector<size_t> sizes;
  for (size_t size = min_bytes; size <= max_bytes; size *= tuning::kSizeStep) sizes.push_back(size);
  return sizes;
}

bench::Options Options::for_bench(Family family) const {
  const char* const name =
      family == Family::kReduceScatter ? "reduce_scatter_block" : name_of(family);
  bench::Options options;
  options.collectives = {&parse_name(name, bench::collectives())};
  options.forms = {bench::Form::kBlocking};
  options.sizes = sizes();
  options.type = &parse_name("float", bench::types());
  options.op = &parse_name("sum", bench::operators());
  options.seconds_per_point = seconds_per_point;
  options.wire_limit = false;
  return options;
}

std::vector<Family> tunable_families() {
  return {Family::kAllreduce, Family::kAllgather, Family::kReduceScatter,
          Family::kBcast,     Family::kReduce,    Family::kAlltoall};
}

Options parse_options(int argc, char** argv) {
  Options options;
  read_command_line(argc, argv, flags(), options);
  if (options.output.empty()) throw UsageError("--output is empty");
  if (options.sizes().empty()) throw UsageError("--min-bytes is larger than --max-bytes");
  return options;
}

std::string usage() {
  return "Usage: mpirun -n RANKS rondo-tune [OPTION]...\n"
         "Times Rondo's algorithms and chunk sizes for a job of this shape, and writes the\n"
         "fastest as rules for coll_rondo_tuning_file. Defaults are in parentheses.\n\n" +
         describe(flags());
}

}  // namespace rondo::tune

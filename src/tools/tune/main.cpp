// rondo-tune: finds the fastest algorithms for a job of one shape. See rondo-tune(1).

#include <mpi.h>

#include "base/size_text.h"
#include "config.h"
#include "tools/bench/launch.h"
#include "tools/tune/output.h"
#include "tools/tune/overrides.h"
#include "tools/tune/trials.h"
#include "tuning/file.h"

namespace rondo::tune {
namespace {

using plan::Family;
using tools::UsageError;

constexpr const char* kTool = "rondo-tune";

std::vector<Family> families_for(const Options& options, const plan::Rule& job) {
  if (job.nodes != 0) return options.families.empty() ? tunable_families() : options.families;
  if (job.gpus == 1) {
    throw UsageError("ranks on one GPU have one algorithm; run it on several GPUs or nodes");
  }
  std::vector<Family> only = {Family::kAllreduce};
  if (options.families.empty() || options.families == only) return only;
  throw UsageError("--collectives: inside a node only allreduce has several algorithms");
}

// Only rank 0 need see the file.
void check_output(const Options& options, const bench::World& world, const plan::Rule& job,
                  const std::vector<Family>& families) {
  const std::string obstacle =
      world.rank() == 0 ? obstacle_to_adding(options.output, job, families) : "";
  int blocked = obstacle.empty() ? 0 : 1;
  MPI_Bcast(&blocked, 1, MPI_INT, 0, world.control());
  if (blocked != 0) throw UsageError(obstacle);
}

// The parameter is for all ranks of a node together, and `end` for one.
void record_end_of_staging(const Options& options, const JobShape& shape, uint64_t end) {
  const uint64_t size = std::min(end * shape.most_on_a_node, kLargestSize);
  std::cout << "Calls are best staged below " << bytes_text(end) << ": network_min_size is "
            << bytes_text(size);
  if (const std::optional<uint64_t> earlier = network_min_size_in(options.output)) {
    std::cout << ", but the file keeps its " << bytes_text(*earlier) << ".\n";
    return;
  }
  std::cout << ".\n";
  add_to_file(options.output, shape.origin, tuning::text_of_staging(size));
}

void tune(const Options& options, bench::World& world, const bench::Gpu& gpu) {
  const bench::Counters counters;
  if (!counters.exist()) throw UsageError("Rondo is not loaded; 'rondo-info --check' says why");
  if (value_of_parameter("enable") == 0) throw UsageError("coll_rondo_enable is 0");
  const uint64_t network_min_size = value_of_parameter("network_min_size");
  const JobShape shape = find_shape(world, gpu);
  plan::Rule job = shape.conditions;
  const std::vector<Family> families = families_for(options, job);
  check_output(options, world, job, families);
  if (world.rank() == 0) std::cout << "Tuning for " << shape.describe() << ".\n";

  Trials trials(options, families, shape, world, gpu, counters);
  std::vector<tuning::Race> all_races;
  size_t added = 0;
  for (const Family family : families) {
    const std::vector<tuning::Race> races = trials.run(family);
    all_races.insert(all_races.end(), races.begin(), races.end());
    job.family = family;
    const std::vector<plan::Rule> rules = rules_from(races, job);
    added += rules.size();
    if (world.rank() != 0) continue;
    print_winners(std::cout, family, races);
    // After each collective, so that a job that runs out of time leaves what it has found.
    if (!rules.empty()) add_to_file(options.output, shape.origin, tuning::text_of(rules));
  }
  if (added == 0) {
    throw UsageError("no call had a choice of algorithm, so nothing was written: " +
                     all_races.back().trouble);
  }
  if (world.rank() != 0) return;
  if (const auto end = end_of_staging(all_races, network_min_size / shape.most_on_a_node))
    record_end_of_staging(options, shape, *end);
  std::cout << "Rules added to " << options.output << ": " << added << '\n';
}

int run_job(const Options& options, const bench::Gpu& gpu) {
  bench::World world(bench::Options{});
  try {
    tune(options, world, gpu);
  } catch (const UsageError& error) {
    return bench::refuse(kTool, error, world.rank());
  } catch (const std::exception& error) {
    bench::report_fatal(kTool, error, world.rank());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  return EXIT_SUCCESS;
}

int run(int argc, char** argv) {
  const Options options = parse_options(argc, argv);
  if (options.action != Options::Action::kRun) {
    const bool helps = options.action == Options::Action::kHelp;
    if (bench::local_rank() == 0)
      std::cout << (helps ? usage() : "rondo-tune " PACKAGE_VERSION "\n");
    return EXIT_SUCCESS;
  }
  const bench::Gpu gpu(bench::local_rank());
  MPI_Init(&argc, &argv);
  const int status = run_job(options, gpu);
  MPI_Finalize();
  return status;
}

}  // namespace
}  // namespace rondo::tune

int main(int argc, char** argv) {
  try {
    return rondo::tune::run(argc, argv);
  } catch (const rondo::tools::UsageError& error) {
    return rondo::bench::refuse(rondo::tune::kTool, error, rondo::bench::local_rank());
  } catch (const std::exception& error) {
    std::cerr << rondo::tune::kTool << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

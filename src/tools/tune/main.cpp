// rondo-tune: finds the fastest algorithms for a job of one shape. See rondo-tune(1).

#include <mpi.h>

#include "config.h"
#include "tools/bench/launch.h"
#include "tools/tune/output.h"
#include "tools/tune/trials.h"

namespace rondo::tune {
namespace {

using plan::Family;
using tools::UsageError;

constexpr const char* kTool = "rondo-tune";

// The conditions that every rule of this run has.
plan::Rule job_of(const bench::World& world, const bench::Hardware& hardware) {
  plan::Rule job;
  job.ranks = static_cast<uint64_t>(world.ranks());
  if (hardware.nodes > 1) {
    job.nodes = hardware.nodes;
  } else {
    job.gpus = static_cast<uint64_t>(hardware.gpus);
  }
  return job;
}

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

void tune(const Options& options, bench::World& world, const bench::Gpu& gpu) {
  const bench::Counters counters;
  if (!counters.exist()) throw UsageError("Rondo is not loaded; 'rondo-info --check' says why");
  const bench::Hardware hardware = world.survey(&gpu, 0);
  plan::Rule job = job_of(world, hardware);
  const std::vector<Family> families = families_for(options, job);
  check_output(options, world, job, families);

  Trials trials(options, families, world, gpu, counters);
  size_t added = 0;
  for (const Family family : families) {
    const std::vector<tuning::Race> races = trials.run(family);
    job.family = family;
    const std::vector<plan::Rule> rules = rules_from(races, job);
    added += rules.size();
    if (world.rank() != 0) continue;
    print_winners(std::cout, family, races);
    if (rules.empty()) continue;
    // After each collective, so that a job that runs out of time leaves what it has found.
    add_rules(options.output, "Measured on " + hardware.gpu_name + ", under " + hardware.mpi_name,
              rules);
  }
  if (added == 0) {
    throw UsageError(
        "no call had a choice of algorithm, so nothing was written; try larger sizes, "
        "or see why with --mca coll_rondo_report 1");
  }
  if (world.rank() == 0) std::cout << "Rules added to " << options.output << ": " << added << '\n';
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

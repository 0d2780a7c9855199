// rondo-bench: times and checks MPI calls on GPU buffers. It is a plain MPI program, so the
// same binary measures Rondo and anything else. See rondo-bench(1).

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

#include "config.h"
#include "tools/bench/launch.h"
#include "tools/bench/measurement.h"
#include "tools/bench/report.h"
#include "tools/bench/workspace.h"

namespace rondo::bench {
namespace {

constexpr const char* kTool = "rondo-bench";

void print_information(const Options& options) {
  if (options.action == Options::Action::kHelp) std::cout << usage();
  if (options.action == Options::Action::kVersion) {
    std::cout << "rondo-bench " PACKAGE_VERSION "\n";
    if (options.nccl) std::cout << "NCCL " + nccl::library().version + '\n';
  }
  if (options.action != Options::Action::kList) return;
  for (const Collective& each : collectives()) {
    if (options.nccl ? nccl::has(each) : !each.is(kSubarrays)) std::cout << each.name << '\n';
  }
}

size_t largest_of(const std::vector<Point>& points) {
  size_t largest = 0;
  for (const Point& point : points) largest = std::max(largest, point.buffer_bytes());
  return largest;
}

// All ranks find it at once, so the job can end in order.
struct WaitedForKernel : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Returns the number of wrong elements.
uint64_t run_points(Bench bench, Report& report) {
  const Options& options = bench.options;
  const World& world = bench.world;
  const std::vector<Point> points = list_points(options, world);
  if (world.rank() == 0) report.print_heading(points.front());
  uint64_t wrong = 0;
  uint64_t seed = 0;
  const bool exact = options.allocator == Allocator::kExact;
  std::optional<Workspace> workspace;
  for (const Point& point : points) {
    if (!options.move_buffers && (exact || !workspace)) {
      workspace.emplace(options, bench.gpu, exact ? point.buffer_bytes() : largest_of(points),
                        world.rank());
      bench.buffer_sets = workspace->sets();
      bench.twin_buffers = &workspace->twin();
    }
    const Measurement measurement = bench.measure(point, ++seed);
    if (world.rank() == 0) report.print_row(point, measurement);
    wrong += measurement.wrong;
    if (measurement.waited != 0) {
      throw WaitedForKernel(std::string(point.collective->name) + " of " +
                            std::to_string(point.size) +
                            " bytes waited for the program's kernel on " +
                            std::to_string(measurement.waited) + " ranks");
    }
  }
  return wrong;
}

uint64_t run_reductions(Options options, const World& world, const Gpu* gpu) {
  // A mistake in the last must not wait for the others to be measured.
  for (const auto& reduction : options.reductions) {
    std::tie(options.type, options.op) = reduction;
    Workspace::check_pool_size(options, largest_of(list_points(options, world)));
  }
  const Counters counters;
  Report report(std::cout, options, world.survey(gpu, options.copy_size), counters.exist());
  Bench bench = {options, world, gpu, {}, nullptr, counters};
  std::optional<nccl::Communicator> nccl;
  if (options.loads_nccl()) bench.nccl = &nccl.emplace(world.control(), *gpu);
  std::optional<StreamComms> stream_comms;
  if (options.uses_stream() && !options.nccl) {
    bench.stream_comms = &stream_comms.emplace(world, gpu->stream());
    if (options.has_form(Form::kGraph) && !stream_comms->can_capture()) {
      throw UsageError(
          "--forms graph needs Rondo, one node, and MPS if ranks share a GPU; "
          "this job's calls cannot be captured");
    }
  }
  std::optional<ComputeKernel> kernel;
  if (options.overlap_kernel) bench.kernel = &kernel.emplace(*gpu);
  std::optional<HeldKernel> held_kernel;
  if (options.beside_kernel()) {
    bench.held_kernel = &held_kernel.emplace(options.kernel_patience + longest_timing(options));
  }
  uint64_t wrong = 0;
  for (const Allocator allocator : options.allocators) {
    options.allocator = allocator;
    for (const auto& reduction : options.reductions) {
      std::tie(options.type, options.op) = reduction;
      wrong += run_points(bench, report);
    }
  }
  return wrong;
}

void make_device_call(const World& world) {
  constexpr int kBytes = 4 << 20;
  const Memory memory = Gpu::allocate_device(kBytes);
  MPI_Allreduce(MPI_IN_PLACE, memory.get(), kBytes, MPI_BYTE, MPI_BOR, world.measured());
}

int run_job(const Options& options, const Gpu* gpu) {
  const World world(options);
  try {
    if (options.gpu_in_use) make_device_call(world);
    const uint64_t wrong = run_reductions(options, world, options.gpu_in_use ? nullptr : gpu);
    if (wrong == 0 || world.rank() != 0) return EXIT_SUCCESS;
    std::cerr << "rondo-bench: " << wrong << " elements were wrong\n";
  } catch (const UsageError& error) {
    return refuse(kTool, error, world.rank());
  } catch (const WaitedForKernel& error) {
    if (world.rank() != 0) return EXIT_SUCCESS;
    std::cerr << "rondo-bench: " << error.what() << '\n';
  } catch (const std::exception& error) {
    report_fatal(kTool, error, world.rank());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  return EXIT_FAILURE;
}

int run(int argc, char** argv) {
  const Options options = parse_options(argc, argv);
  if (options.action != Options::Action::kRun) {
    if (local_rank() == 0) print_information(options);
    return EXIT_SUCCESS;
  }
  if (options.loads_nccl()) nccl::library();  // If it is missing, no job need start.
  std::unique_ptr<Gpu> gpu;
  if (options.residency != Residency::kHost || options.gpu_in_use) {
    gpu = std::make_unique<Gpu>(local_rank());
  }
  MPI_Init(&argc, &argv);
  const int status = run_job(options, gpu.get());
  MPI_Finalize();
  return status;
}

}  // namespace
}  // namespace rondo::bench

int main(int argc, char** argv) {
  try {
    return rondo::bench::run(argc, argv);
  } catch (const rondo::bench::UsageError& error) {
    return rondo::bench::refuse(rondo::bench::kTool, error, rondo::bench::local_rank());
  } catch (const std::exception& error) {
    std::cerr << "rondo-bench: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

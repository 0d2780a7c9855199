#include "tools/bench/measurement.h"

#include <algorithm>
#include <deque>

#include "tools/bench/operation.h"
#include "tools/bench/sampler.h"

namespace rondo::bench {
namespace {

constexpr double kWarmupShare = 0.25;  // Of the time for the timed calls.

uint64_t sum_over_ranks(uint64_t value, MPI_Comm comm) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, comm);
  return value;
}

}  // namespace

Measurement Bench::measure(const Point& point, uint64_t seed) const {
  const Collective& collective = *point.collective;
  Pattern pattern(*options.type, collective.is(kReduces) ? options.op : nullptr,
                  collective.is(kLocal) ? 2 : world.ranks(), seed);
  std::deque<Operation> operations;
  for (const Buffers& buffers : buffer_sets) {
    operations.emplace_back(point, options, world, buffers);
    if (nccl != nullptr) operations.back().use(*nccl, point, options);
  }
  const Layout& layout = operations.front().layout();
  size_t turn = 0;
  const auto next = [&]() -> Operation& {
    if (++turn == operations.size()) turn = 0;
    return operations[turn];
  };
  const auto prepare = [&] {
    for (const Buffers& buffers : buffer_sets) buffers.prepare(layout, pattern);
  };
  std::function<void()> call = [&] {
    if (options.after_kernel) gpu->run_empty_kernel();
    next().run();
  };

  const Schedule timed = {options.most_iterations, options.seconds_per_point,
                          collective.is(kRunsAhead), options.residency == Residency::kHost};
  Schedule warmup = timed;
  warmup.most_calls = options.most_warmups;
  warmup.seconds *= kWarmupShare;

  const Sampler sampler(world.control(), counters);
  Measurement result;
  prepare();
  result.first_seconds = sampler.time_once([&] { next().run(); });
  // Each set is mapped before the warm-up, however short that is.
  for (size_t set = 1; set < operations.size(); ++set) call();
  sampler.measure(call, warmup);
  const Timing timing = sampler.measure(call, timed);

  result.seconds = timing.seconds;
  result.calls = timing.calls;
  result.activity = counters.summarise(timing.counts, world.control());
  if (options.paired && !collective.is(kLocal)) {
    twin_buffers->prepare(layout, pattern);
    Operation twin(point, options, world, *twin_buffers, Operation::Venue::kTwin);
    const auto [own, alone] =
        sampler.measure_in_turns([&] { operations.front().run(); }, [&] { twin.run(); }, timed);
    if (counters.exist() && counters.summarise(alone.counts, world.control()).paths != "none") {
      throw UsageError("--paired: calls on the duplicate reached Rondo; try --mca coll ^han");
    }
    result.seconds = own.seconds;
    result.calls = own.calls;
    result.alone_seconds = alone.seconds;
    twin_buffers->prepare(layout, pattern);
    twin.run();
    result.wrong += twin_buffers->count_wrong(layout, pattern);
  }

  if (options.measures_overlap()) {
    double computing = timing.seconds;
    if (kernel != nullptr) {
      computing = result.kernel_seconds = kernel->calibrate(timing.seconds, sampler);
      call = [&] { next().run_beside(*kernel); };
    } else {
      call = [&] { next().run_while_computing(timing.seconds, options.overlap_tests); };
    }
    const double exposed = sampler.measure(call, timed).seconds - computing;
    result.overlap = std::clamp(1 - exposed / timing.seconds, 0.0, 1.0);
  }

  // A call of its own, so that an earlier call's result cannot pass for it. It comes last, so that
  // it takes the path that was timed.
  prepare();
  for (size_t set = 0; set < operations.size(); ++set) call();
  for (const Buffers& buffers : buffer_sets) result.wrong += buffers.count_wrong(layout, pattern);
  result.wrong = sum_over_ranks(result.wrong, world.control());
  result.least_bytes =
      sum_over_ranks(layout.elements_moved(), world.control()) * options.type->size;
  if (!options.host_ranks.empty()) {
    const size_t own = options.host_ranks.count(world.rank()) != 0 ? layout.elements_moved() : 0;
    result.pcie_bytes = sum_over_ranks(own, world.control()) * options.type->size;
  }
  result.wire = measure_wire_limit(point, options, world, sampler);
  return result;
}

}  // namespace rondo::bench

#include "tools/bench/measurement.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "tools/bench/sampler.h"
#include "tools/bench/workspace.h"

namespace rondo::bench {
namespace {

constexpr double kWarmupShare = 0.25;  // Of the time for the timed calls.

uint64_t sum_over_ranks(uint64_t value, MPI_Comm comm) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, comm);
  return value;
}

Schedule timed_schedule(const Point& point, const Options& options) {
  return {options.most_iterations, options.seconds_per_point, point.collective->is(kRunsAhead),
          options.residency == Residency::kHost};
}

Schedule warmup_schedule(const Point& point, const Options& options) {
  Schedule warmup = timed_schedule(point, options);
  warmup.most_calls = options.most_warmups;
  warmup.seconds *= kWarmupShare;
  return warmup;
}

}  // namespace

double longest_timing(const Options& options) {
  return kLongestOverrun * options.seconds_per_point;
}

Pattern Bench::pattern_of(const Point& point, uint64_t seed) const {
  const Collective& collective = *point.collective;
  return {*options.type, collective.is(kReduces) ? options.op : nullptr,
          collective.is(kLocal) ? 2 : world.ranks(), seed};
}

Venue Bench::venue_of(const Point& point) const {
  MPI_Comm comm = point.collective->is(kOnGrid) ? world.grid() : world.measured();
  if (is_on_stream(point.form) && !options.nccl) comm = stream_comms->copy_of(comm);
  return {comm, gpu, options.nccl ? nccl : nullptr};
}

void Bench::watch(Measurement& result, const std::function<void()>& calls) const {
  if (held_kernel == nullptr) return calls();
  if (!held_kernel->outlasts(calls)) result.waited = 1;
}

Measurement Bench::measure(const Point& point, uint64_t seed) const {
  const Sampler sampler(world.control(), counters);
  Measurement result = options.move_buffers ? measure_moving(point, seed, sampler)
                                            : measure_repeated(point, seed, sampler);
  const auto calls_per_run = static_cast<double>(point.calls_per_run());
  result.seconds /= calls_per_run;
  result.first_seconds /= calls_per_run;
  result.calls *= point.calls_per_run();
  result.wrong = sum_over_ranks(result.wrong, world.control());
  if (held_kernel != nullptr) result.waited = sum_over_ranks(result.waited, world.control());

  const size_t moved = point.collective->layout(point.shape).elements_moved() * options.type->size;
  result.least_bytes = sum_over_ranks(moved, world.control());
  if (!options.host_ranks.empty()) {
    const bool is_on_host = options.host_ranks.count(world.rank()) != 0;
    result.pcie_bytes = sum_over_ranks(is_on_host ? moved : 0, world.control());
  }
  result.wire = measure_wire_limit(point, options, world, sampler);
  return result;
}

Measurement Bench::measure_repeated(const Point& point, uint64_t seed,
                                    const Sampler& sampler) const {
  Pattern pattern = pattern_of(point, seed);
  std::deque<Operation> operations;
  for (const Buffers& buffers : buffer_sets) {
    operations.emplace_back(point, options, buffers, venue_of(point));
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

  const Schedule timed = timed_schedule(point, options);
  Measurement result;
  Timing first;
  Timing timing;
  prepare();
  watch(result, [&] { first = sampler.time_once([&] { next().run(); }); });
  // Each set is mapped before the warm-up, however short that is. No kernel is held meanwhile, so
  // that a library can do here what it has put off until the GPU is idle.
  for (size_t set = 1; set < operations.size(); ++set) call();
  sampler.measure(call, warmup_schedule(point, options));
  watch(result, [&] { timing = sampler.measure(call, timed); });

  result.first_seconds = first.seconds;
  result.seconds = timing.seconds;
  result.calls = timing.calls;
  result.activity = counters.summarise(timing.counts, world.control());
  if (point.form == Form::kGraph) {
    // Calls are counted when they are captured, and their replays are not.
    result.activity = counters.summarise(first.counts, world.control());
    result.activity.bytes_moved = 0;
  }
  if ((options.paired || options.paired_nccl) && !point.collective->is(kLocal))
    measure_pair(result, point, operations.front(), pattern, sampler);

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

  // In place, each call of a batch would take the result of the one before as its input.
  if (is_on_stream(point.form) && point.shape.in_place) call = [&] { next().run_batch(1); };

  // A call of its own, so that an earlier call's result cannot pass for it. It comes last, so that
  // it takes the path that was timed.
  prepare();
  watch(result, [&] {
    for (size_t set = 0; set < operations.size(); ++set) call();
  });
  for (const Buffers& buffers : buffer_sets) result.wrong += buffers.count_wrong(layout, pattern);
  return result;
}

void Bench::measure_pair(Measurement& result, const Point& point, Operation& own, Pattern& pattern,
                         const Sampler& sampler) const {
  const Venue venue = options.paired_nccl ? Venue{MPI_COMM_NULL, gpu, nccl}
                                          : Venue{world.twin_of(venue_of(point).comm)};
  Operation twin(point, options, *twin_buffers, venue);
  twin_buffers->prepare(twin.layout(), pattern);
  const auto [with, alone] = sampler.measure_in_turns([&] { own.run(); }, [&] { twin.run(); },
                                                      timed_schedule(point, options));
  if (options.paired && counters.exist() &&
      counters.summarise(alone.counts, world.control()).paths != "none") {
    throw UsageError("--paired: calls on the duplicate reached Rondo; try --mca coll ^han");
  }
  result.seconds = with.seconds;
  result.calls = with.calls;
  result.alone_seconds = alone.seconds;
  twin_buffers->prepare(twin.layout(), pattern);
  twin.run();
  result.wrong += twin_buffers->count_wrong(twin.layout(), pattern);
}

// The first call on each pair of buffers is timed and checked. Its data is new as well, so that
// what is read through a stale mapping cannot pass. Warm-up calls then let the library cache all
// that it will, which the next move makes stale.
Measurement Bench::measure_moving(const Point& point, uint64_t seed, const Sampler& sampler) const {
  Measurement result;
  Counts counts;
  std::vector<double> samples;
  std::unique_ptr<Workspace> workspace;
  const double start = seconds_now();
  const auto wants_more = [&] {
    const double spent = sampler.largest_of_all_ranks(seconds_now() - start);
    return samples.size() < options.most_iterations &&
           (samples.size() < kFewestCalls || spent < options.seconds_per_point);
  };
  for (uint64_t moves = 0; wants_more(); ++moves) {
    // The old buffers are freed only once the new ones exist, which therefore lie elsewhere.
    workspace = std::make_unique<Workspace>(options, gpu, point.buffer_bytes(), world.rank());
    const Buffers& buffers = workspace->sets().front();
    Operation operation(point, options, buffers, venue_of(point));
    const auto call = [&] { operation.run(); };
    Pattern pattern = pattern_of(point, seed + (moves << 32));
    buffers.prepare(operation.layout(), pattern);
    Timing timing;
    watch(result, [&] { timing = sampler.time_once(call); });
    result.wrong += buffers.count_wrong(operation.layout(), pattern);
    if (moves == 0) {
      result.first_seconds = timing.seconds;
    } else {
      samples.push_back(timing.seconds);
      counts.add(timing.counts);
    }
    sampler.measure(call, warmup_schedule(point, options));
  }
  result.calls = samples.size();
  result.seconds = median(std::move(samples));
  result.activity = counters.summarise(counts, world.control());
  return result;
}

}  // namespace rondo::bench

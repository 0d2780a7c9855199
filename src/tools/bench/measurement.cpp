#include "tools/bench/measurement.h"

#include <algorithm>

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
  Operation operation(point, options, world, buffers);
  const Layout& layout = operation.layout();
  std::function<void()> call = [&] { operation.run(); };

  const Schedule timed = {options.most_iterations, options.seconds_per_point,
                          collective.is(kRunsAhead), options.residency == Residency::kHost};
  Schedule warmup = timed;
  warmup.most_calls = options.most_warmups;
  warmup.seconds *= kWarmupShare;

  const Sampler sampler(world.control(), counters);
  buffers.prepare(layout, pattern);
  sampler.measure(call, warmup);
  const Timing timing = sampler.measure(call, timed);

  Measurement result;
  result.seconds = timing.seconds;
  result.calls = timing.calls;
  result.activity = counters.summarise(timing.counts, world.control());
  if (options.overlap_tests != Options::kNoOverlap) {
    call = [&] { operation.run_while_computing(timing.seconds, options.overlap_tests); };
    const double exposed = sampler.measure(call, timed).seconds - timing.seconds;
    result.overlap = std::clamp(1 - exposed / timing.seconds, 0.0, 1.0);
  }

  // A call of its own, so that an earlier call's result cannot pass for it. It comes last, so that
  // it takes the path that was timed.
  buffers.prepare(layout, pattern);
  call();
  result.wrong = sum_over_ranks(buffers.count_wrong(layout, pattern), world.control());
  result.least_bytes =
      sum_over_ranks(layout.elements_moved(), world.control()) * options.type->size;
  result.wire = measure_wire_limit(point, options, world, sampler);
  return result;
}

}  // namespace rondo::bench

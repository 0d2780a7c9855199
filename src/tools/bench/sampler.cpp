#include "tools/bench/sampler.h"

#include <algorithm>

namespace rondo::bench {
namespace {

// Long enough to hide the clock's cost and to take in work that is done only every so many calls.
constexpr double kBatchSeconds = 100e-6;

// A round is at most this many times the calls before it, in case those were unusually quick.
constexpr size_t kGrowth = 8;

size_t calls_that_fit(double seconds, double seconds_per_call, size_t most) {
  const double calls = seconds / std::max(seconds_per_call, 1e-9) + 1;
  return static_cast<size_t>(std::clamp(calls, 1.0, static_cast<double>(most)));
}

}  // namespace

double median(std::vector<double> samples) {
  if (samples.empty()) return 0;
  // The lower of two middle samples, since disturbances only ever add time.
  const auto middle = samples.begin() + static_cast<std::ptrdiff_t>((samples.size() - 1) / 2);
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

// Calls run back to back in rounds. Between rounds the ranks agree on the time used, so that all of
// them choose the same length for the next one.
Timing Sampler::measure(const std::function<void()>& call, const Schedule& schedule) const {
  Timing timing;
  std::vector<double> samples;
  double spent = 0;
  size_t round = 1;
  size_t batch = 1;
  const auto wants_more = [&] {
    const double allowance = timing.calls < kFewestCalls ? kLongestOverrun : 1;
    return timing.calls < schedule.most_calls && spent < allowance * schedule.seconds;
  };

  while (wants_more()) {
    const size_t batches = round / batch;
    samples.reserve(samples.size() + batches);
    const Counts before = counters_.read();
    barrier();
    const double start = seconds_now();
    for (size_t done = 0; done < batches; ++done) {
      samples.push_back(time_batch(call, batch, schedule.barrier_between_calls));
    }
    const double own_seconds = seconds_now() - start;
    timing.counts.add_difference(counters_.read(), before);

    const double seconds = largest_of_all_ranks(own_seconds);
    const double per_call = seconds / static_cast<double>(batches * batch);
    spent += seconds;
    timing.calls += batches * batch;
    const size_t most =
        std::clamp<size_t>(schedule.most_calls - timing.calls, 1, kGrowth * timing.calls);
    round = calls_that_fit(schedule.seconds - spent, per_call, most);
    if (schedule.batch_short_calls) {
      batch = calls_that_fit(kBatchSeconds, per_call, std::max<size_t>(1, round / kGrowth));
    }
  }
  timing.seconds = largest_of_all_ranks(median(std::move(samples)));
  return timing;
}

std::array<Timing, 2> Sampler::measure_in_turns(const std::function<void()>& first,
                                                const std::function<void()>& second,
                                                const Schedule& schedule) const {
  // Rondo's ranks ask each other once in so many small calls, and that must count.
  constexpr size_t kLongestTurn = 256;
  constexpr double kFewestTurns = 5;
  second();  // Untimed, as it may set the communicator up.
  const size_t calls = calls_that_fit(schedule.seconds / kFewestTurns, time_once(second).seconds,
                                      std::min(kLongestTurn, schedule.most_calls));
  std::array<Timing, 2> timings;
  std::array<std::vector<double>, 2> samples;
  const double start = seconds_now();
  do {
    for (const size_t side : {0U, 1U}) {
      const Counts before = counters_.read();
      barrier();
      const double seconds =
          time_batch(side == 0 ? first : second, calls, schedule.barrier_between_calls);
      timings[side].counts.add_difference(counters_.read(), before);
      timings[side].calls += calls;
      samples[side].push_back(largest_of_all_ranks(seconds));
    }
  } while (timings[0].calls + calls <= schedule.most_calls &&
           largest_of_all_ranks(seconds_now() - start) < 2 * schedule.seconds);
  for (const size_t side : {0U, 1U}) timings[side].seconds = median(std::move(samples[side]));
  return timings;
}

double Sampler::time_batch(const std::function<void()>& call, size_t calls,
                           bool with_barriers) const {
  const size_t calls_per_stretch = with_barriers ? 1 : calls;
  double seconds = 0;
  for (size_t done = 0; done < calls; done += calls_per_stretch) {
    if (with_barriers) barrier();
    const double start = seconds_now();
    for (size_t each = 0; each < calls_per_stretch; ++each) call();
    seconds += seconds_now() - start;
  }
  return seconds / static_cast<double>(calls);
}

Timing Sampler::time_once(const std::function<void()>& call) const {
  Timing timing;
  const Counts before = counters_.read();
  barrier();
  const double seconds = time_batch(call, 1, false);
  timing.counts.add_difference(counters_.read(), before);
  timing.seconds = largest_of_all_ranks(seconds);
  timing.calls = 1;
  return timing;
}

// Made of messages, so that it is the same whichever collectives are being compared, and does not
// show in their counters.
void Sampler::barrier() const {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(control_, &rank);
  MPI_Comm_size(control_, &ranks);
  for (int distance = 1; distance < ranks; distance *= 2) {
    MPI_Sendrecv(nullptr, 0, MPI_BYTE, (rank + distance) % ranks, 0, nullptr, 0, MPI_BYTE,
                 (rank + ranks - distance) % ranks, 0, control_, MPI_STATUS_IGNORE);
  }
}

double Sampler::largest_of_all_ranks(double value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, control_);
  return value;
}

}  // namespace rondo::bench

// Times a call that all ranks make together, as often as a time budget allows.
#pragma once

#include <mpi.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <vector>

#include "tools/bench/counters.h"

namespace rondo::bench {

inline double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Zero if there are no samples.
double median(std::vector<double> samples);

// A median needs three samples, but they are not worth more than a few times the budget.
inline constexpr size_t kFewestCalls = 3;
inline constexpr double kLongestOverrun = 4;

struct Schedule {
  size_t most_calls = 0;
  double seconds = 0;
  bool barrier_between_calls = false;  // Untimed; it keeps any rank from running ahead.
  bool batch_short_calls = false;      // A sample is then the mean of a batch of calls.
};

struct Timing {
  double seconds = 0;  // The slowest rank's median.
  size_t calls = 0;
  Counts counts;  // What these calls added to this rank's counters.
};

class Sampler {
 public:
  // Ranks agree over `control`, which must not be the communicator that is being measured.
  Sampler(MPI_Comm control, const Counters& counters) : control_(control), counters_(counters) {}

  Timing measure(const std::function<void()>& call, const Schedule& schedule) const;
  // In short turns, so that a change in the machine's speed meets both alike.
  std::array<Timing, 2> measure_in_turns(const std::function<void()>& first,
                                         const std::function<void()>& second,
                                         const Schedule& schedule) const;
  // The slowest rank's seconds, from a barrier on.
  Timing time_once(const std::function<void()>& call) const;

  double largest_of_all_ranks(double value) const;

 private:
  double time_batch(const std::function<void()>& call, size_t calls, bool with_barriers) const;
  void barrier() const;

  MPI_Comm control_;
  const Counters& counters_;
};

}  // namespace rondo::bench

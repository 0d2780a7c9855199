#include "engine/mapping_sweeps.h"

#include "base/parameters.h"
#include "cuda/context.h"
#include "engine/lock.h"
#include "engine/progress_thread.h"

namespace rondo::engine {
namespace {

constexpr std::chrono::milliseconds kSweepPeriod(500);

Clock::time_point next_sweep;
// Never destroyed at exit: a forked child has no thread.
auto& timer = *new std::unique_ptr<ProgressThread>;

bool sweep_from_timer() {
  const std::unique_lock lock(engine_mutex, std::try_to_lock);
  if (lock) sweep_mappings_if_due(Clock::now());
  return true;
}

}  // namespace

void tend_mappings() {
  sweep_mappings_if_due(Clock::now());
  if (!parameters.mapping_timer || timer) return;
  timer = ProgressThread::start(sweep_from_timer, kSweepPeriod);
  if (timer) timer->wake();
}

void sweep_mappings_if_due(Clock::time_point now) {
  if (now < next_sweep) return;
  next_sweep = now + kSweepPeriod;
  cuda::Context::sweep_everywhere(now);
}

void stop_mapping_timer() { timer.reset(); }

}  // namespace rondo::engine

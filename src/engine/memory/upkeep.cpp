#include "engine/memory/upkeep.h"

#include "base/parameters.h"
#include "cuda/resources.h"
#include "engine/lock.h"
#include "engine/progress_thread.h"

namespace rondo::engine {
namespace {

constexpr std::chrono::milliseconds kSweepPeriod(500);
// Asking whether a context is idle takes as long as a small call.
constexpr std::chrono::milliseconds kPauseIfBusy(1);

Clock::time_point next_export_sweep;
Clock::time_point next_mapping_sweep;
Clock::time_point next_idle_check;
// Never destroyed at exit: a forked child has no thread.
auto& timer = *new std::unique_ptr<ProgressThread>;

bool is_due(Clock::time_point& next, Clock::time_point now) {
  if (now < next) return false;
  next = now + kSweepPeriod;
  return true;
}

void tend_contexts() {
  const Clock::time_point now = Clock::now();
  sweep_exports_if_due(now);
  const bool sweeps = is_due(next_mapping_sweep, now);
  const bool checks = now >= next_idle_check;
  for (const auto& context : cuda::Context::all()) {
    if (cuda::Resources* const resources = context->resources_if_made()) {
      sweeps ? resources->mappings.sweep(now) : resources->mappings.trim();
    }
    if (checks && context->has_backlog() && !context->clear_backlog())
      next_idle_check = now + kPauseIfBusy;
  }
}

bool tend_from_timer() {
  const std::unique_lock lock(engine_mutex, std::try_to_lock);
  const cuda::IdleChecksAllowed by_the_user;
  if (lock) tend_contexts();
  return true;
}

}  // namespace

void do_upkeep() {
  tend_contexts();
  if (!parameters.mapping_timer || timer) return;
  timer = ProgressThread::start(tend_from_timer, kSweepPeriod);
  if (timer) timer->wake();
}

void sweep_exports_if_due(Clock::time_point now) {
  if (!is_due(next_export_sweep, now)) return;
  for (const auto& context : cuda::Context::all()) context->exports().sweep();
}

void stop_mapping_timer() { timer.reset(); }

}  // namespace rondo::engine

// Drives operations: a blocking one by its caller, the others by Open MPI's progress loop and,
// while the program makes no MPI call, by a thread.
#pragma once

#include <sched.h>

#include "engine/library.h"
#include "engine/lock.h"
#include "engine/operation.h"

namespace rondo::engine {

// All of these need the lock, but for progress().

// Has the library call progress() from now on.
void enlist();

// Spins until done() is true, keeping other MPI traffic moving. Needs the lock, held once.
template <class Done, class WaitsInLibrary>
void wait_until(const Done& done, const WaitsInLibrary& waits_in_library) {
  // Most waits are a few microseconds, and Open MPI's loop would lengthen them.
  constexpr unsigned kSpinsPerProgress = 32;
  // More ranks than cores, unknown to Open MPI, must not starve the one that is awaited.
  constexpr unsigned kTurnsBeforeYielding = 1024;
  for (uint64_t spins = 1, turns = 0; !done(); ++spins) {
    if (spins % kSpinsPerProgress != 0 && !waits_in_library()) continue;
    // So that a long wait is watched.
    if (++turns == kTurnsBeforeYielding) enlist();
    const Unlocked unlocked;
    library.progress();
    if (turns > kTurnsBeforeYielding) sched_yield();
  }
}

template <class Done>
void wait_until(const Done& done) {
  wait_until(done, [] { return false; });
}

// Loads the kernels, unless that is done or the context stays busy. It first waits for `ready`.
template <class Ready>
void load_kernels(cuda::Context& context, const Ready& ready) {
  try {
    cuda::KernelModule& kernels = context.resources().kernels;
    if (kernels.loaded()) return;
    wait_until(ready);
    if (kernels.try_to_load()) return;
    const Clock::time_point deadline = kernels.next_deadline();
    wait_until([&] { return Clock::now() >= deadline || kernels.try_to_load(); });
  } catch (const Declined&) {
    // Whatever needs the context's resources meets this again, and tells the peers.
  }
}

void run_blocking(Communicator& communicator, Operation& operation);
// Takes over an operation that was begun or restarted, and completes its request in time.
void run_in_background(Operation& operation);
// Drops what is left of its operations: initialisations of requests that were never started.
void forget(const Communicator& communicator);
// While it is false, Open MPI's loop, which serves all MPI traffic, need not call progress().
inline std::atomic<bool> progress_is_wanted{false};
// Returns the number of requests completed.
int progress();

// While one exists no operation is advanced, not even from a nested call of Open MPI's loop.
class ProgressPaused {
 public:
  ProgressPaused();
  ~ProgressPaused();
  ProgressPaused(const ProgressPaused&) = delete;
  ProgressPaused& operator=(const ProgressPaused&) = delete;
};

// Stops the threads and gives back all CUDA resources. Takes the lock itself.
void shut_down();

}  // namespace rondo::engine

// Drives operations: a blocking one by its caller, the others by Open MPI's progress loop and,
// while the program makes no MPI call, by a thread.
#pragma once

#include <sched.h>

#include <atomic>

#include "engine/library.h"
#include "engine/lock.h"

namespace rondo::engine {

class Operation;
struct Communicator;

// All of these need the lock, but for progress().

// Has the library call progress() from now on.
void enlist();

// Spins until done() is true, keeping other MPI traffic moving. Needs the lock, held once.
template <class Done, class WaitsInLibrary>
void wait_until(const Done& done, const WaitsInLibrary& waits_in_library) {
  // Most waits are a few microseconds, and Open MPI's loop would lengthen them.
  constexpr unsigned kSpinsPerProgress = 32;
  // More ranks than cores, unknown to Open MPI, must not starve the one that is awaited.
  constexpr unsigned kSpinsBeforeYielding = 1024;
  for (uint64_t spins = 1, long_spins = 0; !done(); ++spins) {
    if (spins % kSpinsPerProgress != 0 && !waits_in_library()) continue;
    // So that a long wait is watched.
    if (++long_spins == kSpinsBeforeYielding) enlist();
    const Unlocked unlocked;
    library.progress();
    if (long_spins > kSpinsBeforeYielding) sched_yield();
  }
}

template <class Done>
void wait_until(const Done& done) {
  wait_until(done, [] { return false; });
}

// Shows a blocking call to the watchdog.
class Watched {
 public:
  explicit Watched(Operation& operation);
  ~Watched();
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;

 private:
  Operation& operation_;
};

// Takes over an operation, and completes its request in time: perhaps before this returns.
void leave_to_progress(Operation& operation);
bool is_left_to_progress(const Operation& operation);
// Drops what is left of its operations: initialisations of requests that were never started.
void forget(const Communicator& communicator);

// While it is false, Open MPI's loop, which serves all MPI traffic, need not call progress().
inline std::atomic<bool> progress_is_wanted{false};
// Returns the number of requests completed.
int progress();

// Stops the threads and gives back all CUDA resources. Takes the lock itself.
void shut_down();

}  // namespace rondo::engine

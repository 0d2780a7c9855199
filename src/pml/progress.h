// Drives transfers: from Open MPI's progress loop and, while the program makes no MPI call, from a
// thread. Only the first completes requests.
#pragma once

#include <memory>

#include "engine/progress.h"
#include "pml/mover.h"
#include "pml/transfer.h"

namespace rondo::pml {

// Whether another thread than the caller's may be at work here. Until then, calls on host buffers
// do without the lock.
inline std::atomic<bool> is_shared{false};

inline std::unique_lock<std::recursive_mutex> lock_if_shared() {
  if (!is_shared.load(std::memory_order_relaxed)) return {};
  return std::unique_lock(engine::engine_mutex);
}

// These need no lock.
int progress();
void want_progress();

// The rest need it.

// Takes a transfer to its end.
void adopt(std::unique_ptr<Transfer> transfer);
size_t transfers_under_way();
// Completes a request of the program's, once the lock is let go.
void complete_later(MPI_Request request, const RondoOutcome& outcome);
void wake_thread();

// For a call that cannot return before a copy of its own has ended.
template <class Done>
void await(const Done& done) {
  engine::wait_until([&] {
    const bool is_done = done();
    mover.launch();
    return is_done;
  });
}

// Takes the lock itself.
void stop_progress();

}  // namespace rondo::pml

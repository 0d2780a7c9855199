#include "engine/progress.h"

#include <algorithm>

#include "engine/memory/upkeep.h"
#include "engine/operation.h"
#include "engine/progress_thread.h"
#include "engine/stream/stream_watch.h"
#include "engine/transport/network.h"

namespace rondo::engine {
namespace {

constexpr std::chrono::microseconds kNap(100);

struct Background {
  std::vector<Operation*> operations;  // in the order of their starts
  std::vector<Operation*> blocking;
  std::atomic<size_t> count{0};
  std::atomic<Clock::time_point> next_chores{};
  std::atomic<bool> program_polled{false};
  bool saw_device = false;
  // Set while operations are being advanced, which may enter Open MPI's loop and so come back here.
  bool advancing = false;
  bool enlisted = false;
  std::unique_ptr<ProgressThread> thread;
};

// Never destroyed: MPI_Finalize may run from an exit handler, and a forked child has no thread.
Background& background = *new Background;

// Due whenever an operation comes or goes. A device leaves exports and UCX to be looked after.
void note_operations() {
  background.count.store(background.operations.size(), std::memory_order_relaxed);
  progress_is_wanted.store(
      background.saw_device || !background.operations.empty() || !background.blocking.empty(),
      std::memory_order_relaxed);
}

void add_to(std::vector<Operation*>& operations, Operation& operation) {
  operations.push_back(&operation);
  background.saw_device |= operation.state().on_device();
  note_operations();
}

int advance_all() {
  if (std::exchange(background.advancing, true)) return 0;
  std::vector<Operation*>& operations = background.operations;
  int completed = 0;
  // By index: Open MPI may start another from inside one of these.
  for (size_t i = 0; i < operations.size();) {
    Operation& operation = *operations[i];
    if (!operation.advance(Caller::kProgram)) {
      ++i;
      continue;
    }
    operations.erase(operations.begin() + static_cast<ptrdiff_t>(i));
    note_operations();
    operation.state().previous.complete(operation.state().error);
    ++completed;
  }
  background.advancing = false;
  return completed;
}

// The others on a communicator wait behind its first operation.
void watch_operations(Clock::time_point now) {
  std::vector<const Communicator*> watched;
  for (const auto* operations : {&background.operations, &background.blocking}) {
    for (size_t i = 0; i < operations->size(); ++i) {
      Operation& operation = *(*operations)[i];
      const Communicator* const communicator = &operation.state().communicator;
      if (std::count(watched.begin(), watched.end(), communicator) != 0) continue;
      watched.push_back(communicator);
      operation.watch(now);
    }
  }
}

void do_chores_if_due() {
  const Clock::time_point now = Clock::now();
  // Relaxed: a hint.
  if (now < background.next_chores.load(std::memory_order_relaxed)) return;
  const std::unique_lock lock(engine_mutex, std::try_to_lock);
  if (!lock || std::exchange(background.advancing, true)) return;
  background.next_chores.store(now + Watchdog::kPeriod, std::memory_order_relaxed);
  sweep_exports_if_due(now);
  watch_operations(now);
  background.advancing = false;
}

// Returns whether there is more for the thread to do.
bool drive_from_thread() {
  if (background.program_polled.exchange(false, std::memory_order_relaxed)) {
    return background.count.load(std::memory_order_relaxed) != 0;
  }
  const std::unique_lock lock(engine_mutex, std::try_to_lock);
  if (!lock) return true;
  bool more = false;
  for (Operation* operation : background.operations) {
    operation->advance(Caller::kProgressThread);
    more |= operation->needs_driving();
  }
  return more;
}

}  // namespace

void enlist() {
  if (!std::exchange(background.enlisted, true)) library.enlist();
}

Watched::Watched(Operation& operation) : operation_(operation) {
  add_to(background.blocking, operation);
  if (background.saw_device) enlist();
}

Watched::~Watched() {
  std::vector<Operation*>& blocking = background.blocking;
  blocking.erase(std::find(blocking.begin(), blocking.end(), &operation_));
  note_operations();
}

void leave_to_progress(Operation& operation) {
  enlist();
  add_to(background.operations, operation);
  advance_all();
  if (!parameters.progress_thread || !is_left_to_progress(operation) || !operation.needs_driving())
    return;
  if (!background.thread) background.thread = ProgressThread::start(drive_from_thread, kNap);
  if (background.thread) background.thread->wake();
}

bool is_left_to_progress(const Operation& operation) {
  return std::count(background.operations.begin(), background.operations.end(), &operation) != 0;
}

void forget(const Communicator& communicator) {
  std::vector<Operation*>& operations = background.operations;
  const auto is_its = [&](Operation* each) { return &each->state().communicator == &communicator; };
  operations.erase(std::remove_if(operations.begin(), operations.end(), is_its), operations.end());
  note_operations();
}

int progress() {
  // UCX may owe a peer a reply, or the end of a message, after this rank's call is over. Looking
  // can cost a system call, so it is seldom.
  constexpr unsigned kCallsPerLook = 1024;
  constexpr unsigned kCallsPerClock = 16;
  thread_local unsigned calls = 0;
  if (++calls % kCallsPerClock == 0) do_chores_if_due();
  if (calls % kCallsPerLook == 0 && Network::exists()) {
    if (const std::unique_lock lock(engine_mutex, std::try_to_lock); lock) Network::linger();
  }
  // Relaxed: both are hints, and the lock orders the rest.
  if (background.count.load(std::memory_order_relaxed) == 0) return 0;
  background.program_polled.store(true, std::memory_order_relaxed);
  const std::unique_lock lock(engine_mutex, std::try_to_lock);
  if (lock) return advance_all();
  // The holder may be the progress thread, waiting for this very core.
  sched_yield();
  return 0;
}

void shut_down() {
  background.thread.reset();
  stop_mapping_timer();
  StreamWatch::shut_down();
  const Locked locked;
  background.enlisted = false;
  Network::shut_down();
  cuda::Context::forget_all();
}

}  // namespace rondo::engine

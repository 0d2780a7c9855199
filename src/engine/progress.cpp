#include "engine/progress.h"

#include <algorithm>

#include "engine/network.h"
#include "engine/progress_thread.h"
#include "engine/upkeep.h"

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
  unsigned pauses = 0;
  bool enlisted = false;
  std::unique_ptr<ProgressThread> thread;
};

// Never destroyed: MPI_Finalize may run from an exit handler, and a forked child has no thread.
Background& background = *new Background;

// Due whenever an operation comes or goes. A device leaves mappings and UCX to be looked after.
void note_operations() {
  background.count.store(background.operations.size(), std::memory_order_relaxed);
  progress_is_wanted.store(
      background.saw_device || !background.operations.empty() || !background.blocking.empty(),
      std::memory_order_relaxed);
}

int advance_all() {
  if (background.pauses != 0) return 0;
  const ProgressPaused paused;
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
    operation.previous().complete(operation.error());
    ++completed;
  }
  return completed;
}

// The others on a communicator wait behind its first operation.
void watch_operations(Clock::time_point now) {
  std::vector<const Communicator*> watched;
  for (const auto* operations : {&background.operations, &background.blocking}) {
    for (size_t i = 0; i < operations->size(); ++i) {
      Operation& operation = *(*operations)[i];
      if (std::count(watched.begin(), watched.end(), operation.communicator()) != 0) continue;
      watched.push_back(operation.communicator());
      operation.watch(now);
    }
  }
}

void do_chores_if_due() {
  const Clock::time_point now = Clock::now();
  // Relaxed: a hint.
  if (now < background.next_chores.load(std::memory_order_relaxed)) return;
  const std::unique_lock lock(engine_mutex, std::try_to_lock);
  if (!lock || background.pauses != 0) return;
  const ProgressPaused paused;
  background.next_chores.store(now + Watch::kPeriod, std::memory_order_relaxed);
  sweep_exports_if_due(now);
  watch_operations(now);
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

ProgressPaused::ProgressPaused() { ++background.pauses; }
ProgressPaused::~ProgressPaused() { --background.pauses; }

void enlist() {
  if (!std::exchange(background.enlisted, true)) library.enlist();
}

void run_blocking(Communicator& communicator, Operation& operation) {
  operation.begin(communicator, false);
  std::vector<Operation*>& blocking = background.blocking;
  blocking.push_back(&operation);
  background.saw_device |= operation.on_device();
  note_operations();
  std::optional<cuda::IdleChecksAllowed> allowed;
  if (operation.on_device()) {
    enlist();
    allowed.emplace();
    load_kernels(*operation.context(), [&] { return operation.default_stream_finished(); });
  }
  wait_until([&] { return operation.advance(Caller::kProgram); },
             [&] { return operation.waits_in_library(); });
  blocking.erase(std::find(blocking.begin(), blocking.end(), &operation));
  note_operations();
  if (operation.on_device()) do_upkeep();
}

void run_in_background(Operation& operation) {
  enlist();
  std::vector<Operation*>& operations = background.operations;
  // A request may be started before its initialisation is over.
  if (std::count(operations.begin(), operations.end(), &operation) != 0) return;
  std::optional<cuda::IdleChecksAllowed> allowed;
  if (operation.on_device()) {
    allowed.emplace();
    // Before the call's own kernels make the context busy.
    load_kernels(*operation.context(), [] { return true; });
    do_upkeep();
  }
  operations.push_back(&operation);
  background.saw_device |= operation.on_device();
  note_operations();
  advance_all();
  // If it has completed, it may be gone.
  if (std::count(operations.begin(), operations.end(), &operation) == 0) return;
  operation.fence();
  if (!parameters.progress_thread || !operation.needs_driving()) return;
  if (!background.thread) background.thread = ProgressThread::start(drive_from_thread, kNap);
  if (background.thread) background.thread->wake();
}

void forget(const Communicator& communicator) {
  std::vector<Operation*>& operations = background.operations;
  const auto is_its = [&](Operation* each) { return each->communicator() == &communicator; };
  operations.erase(std::remove_if(operations.begin(), operations.end(), is_its), operations.end());
  note_operations();
}

int progress() {
  // UCX may owe a peer a reply, or the end of a message, after this rank's call is over. Looking
  // can cost a system call, so it is seldom.
  constexpr unsigned kTurnsPerLook = 1024;
  constexpr unsigned kTurnsPerClock = 16;
  thread_local unsigned turns = 0;
  if (++turns % kTurnsPerClock == 0) do_chores_if_due();
  if (turns % kTurnsPerLook == 0 && Network::exists()) {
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
  const Locked locked;
  background.enlisted = false;
  Network::shut_down();
  cuda::Context::forget_all();
}

}  // namespace rondo::engine

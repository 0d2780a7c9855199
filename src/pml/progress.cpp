#include "pml/progress.h"

#include "engine/memory/upkeep.h"
#include "engine/progress_thread.h"
#include "pml/far.h"
#include "pml/matching.h"
#include "pml/peers.h"
#include "pml/send.h"

namespace rondo::pml {
namespace {

// A message that the program leaves alone is taken up after one or two of these.
constexpr std::chrono::microseconds kNap(200);

using Completions = std::vector<std::pair<MPI_Request, RondoOutcome>>;

struct Activity {
  std::vector<std::unique_ptr<Transfer>> transfers;
  Completions completions;
  // Set during a turn, whose calls to the PML may enter Open MPI's loop and so come back here.
  bool is_turning = false;
  // Relaxed: these are hints, and the lock orders the rest.
  std::atomic<bool> is_wanted{false};
  std::atomic<bool> program_is_near{false};
  std::atomic<bool> thread_is_woken{false};
  std::unique_ptr<engine::ProgressThread> thread;
};

// Never destroyed: MPI_Finalize may run from an exit handler, and a forked child has no thread.
Activity& activity = *new Activity;
thread_local bool is_on_thread = false;

// Returns whether a backlog is left.
bool flush_channels() {
  bool is_flushed = true;
  for (const auto& outlet : peers->outlets()) is_flushed &= outlet->notes.flush();
  for (const auto& inlet : peers->inlets()) is_flushed &= inlet->replies.flush();
  return !is_flushed;
}

void read_channels() {
  if (peers->has_newcomers()) peers->admit_newcomers();
  for (const auto& inlet : peers->inlets()) inlet->read_notes();
  for (const auto& outlet : peers->outlets()) {
    drain(outlet->channel().replies, [](uint32_t /*kind*/, Span<const std::byte> bytes) {
      deliver_reply(note_in<Reply>(bytes));
    });
  }
}

void advance_transfers(const Turn& turn) {
  auto& transfers = activity.transfers;
  // By index: another component may start a transfer from inside one of these.
  for (size_t i = 0; i < transfers.size(); ++i) {
    if (!transfers[i]->advance(turn) || !turn.is_in_mpi) continue;
    const std::unique_ptr<Transfer> ended = std::move(transfers[i]);
    if (ended->outcome.error == MPI_SUCCESS || ended->outcome.error == MPI_ERR_TRUNCATE)
      count(ended->path);
    activity.completions.emplace_back(ended->request, ended->outcome);
  }
  transfers.erase(std::remove(transfers.begin(), transfers.end(), nullptr), transfers.end());
}

// Returns whether there is more to do.
bool turn_in_mpi() {
  const Turn turn{true, Clock::now()};
  read_channels();
  const bool awaits_matches = settle_receives();
  const bool has_errands = far::poll();
  advance_transfers(turn);
  mover.launch_if_due(turn.now);
  const bool has_backlog = flush_channels();
  if (has_backlog) wake_thread();
  return awaits_matches || has_errands || has_backlog || !activity.transfers.empty();
}

bool turn_from_thread() {
  is_on_thread = true;
  activity.thread_is_woken.store(false, std::memory_order_relaxed);
  if (activity.program_is_near.exchange(false, std::memory_order_relaxed)) return true;
  const std::unique_lock lock(engine::engine_mutex, std::try_to_lock);
  if (!lock || activity.is_turning) return true;
  read_channels();
  const bool awaits_matches = foresee_matches();
  advance_transfers({false, Clock::now()});
  mover.launch();
  const auto needs_driving = [](const auto& transfer) { return transfer->needs_driving(); };
  return flush_channels() || awaits_matches ||
         std::any_of(activity.transfers.begin(), activity.transfers.end(), needs_driving);
}

// Seldom, since a thread that waits would otherwise keep the others from the lock.
void do_chores_now_and_then() {
  constexpr unsigned kCallsPerLook = 128;
  thread_local unsigned calls = 0;
  if (++calls % kCallsPerLook != 0) return;
  const std::unique_lock lock(engine::engine_mutex, std::try_to_lock);
  if (!lock) return;
  engine::sweep_exports_if_due(Clock::now());
  if (beneath.has_threads) look_for_missed_completions();
}

}  // namespace

void want_progress() { activity.is_wanted.store(true); }

int progress() {
  if (is_shared.load(std::memory_order_relaxed)) do_chores_now_and_then();
  if (!activity.is_wanted.load(std::memory_order_relaxed)) return 0;
  activity.program_is_near.store(true, std::memory_order_relaxed);
  std::unique_lock lock(engine::engine_mutex, std::try_to_lock);
  if (!lock) {
    // The holder may be the progress thread, waiting for this very core.
    sched_yield();
    return 0;
  }
  if (std::exchange(activity.is_turning, true)) return 0;
  // First, so that a wish which comes during the turn is not lost.
  activity.is_wanted.store(false);
  if (or_abort(turn_in_mpi)) activity.is_wanted.store(true, std::memory_order_relaxed);
  activity.is_turning = false;
  if (activity.completions.empty()) return 0;
  Completions completions = std::exchange(activity.completions, {});
  // Another component's callback may take locks of its own.
  lock.unlock();
  for (const auto& [request, outcome] : completions) beneath.complete(request, &outcome);
  const auto completed = static_cast<int>(completions.size());
  // The list is used again: a new one of this size has malloc tidy all its memory first.
  completions.clear();
  if (lock.try_lock() && activity.completions.empty()) activity.completions.swap(completions);
  return completed;
}

void adopt(std::unique_ptr<Transfer> transfer) {
  if (transfer->needs_driving() && !is_on_thread) wake_thread();
  activity.transfers.push_back(std::move(transfer));
  want_progress();
}

size_t transfers_under_way() { return activity.transfers.size(); }

void complete_later(MPI_Request request, const RondoOutcome& outcome) {
  activity.completions.emplace_back(request, outcome);
  want_progress();
}

void wake_thread() {
  activity.program_is_near.store(true, std::memory_order_relaxed);
  is_shared.store(true, std::memory_order_relaxed);
  if (!parameters.progress_thread || activity.thread_is_woken.load(std::memory_order_relaxed))
    return;
  if (!activity.thread) {
    activity.thread =
        engine::ProgressThread::start([] { return or_abort(turn_from_thread); }, kNap);
  }
  activity.thread_is_woken.store(true, std::memory_order_relaxed);
  if (activity.thread) activity.thread->wake();
}

void stop_progress() {
  activity.thread.reset();
  const engine::Locked locked;
  activity.transfers.clear();
  activity.completions.clear();
  activity.is_wanted = activity.thread_is_woken = false;
}

}  // namespace rondo::pml

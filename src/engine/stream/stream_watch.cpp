#include "engine/stream/stream_watch.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "base/log.h"
#include "cuda/resources.h"
#include "engine/diag/watchdog.h"
#include "engine/progress_thread.h"

namespace rondo::engine {
namespace {

// It has a lock of its own: a thread that holds the engine's may be stuck in a launch, behind a
// stream that is full.
struct StreamWatches {
  std::mutex mutex;
  std::vector<StreamWatch*> all;
  std::unique_ptr<ProgressThread> thread;
};

// Never destroyed: MPI_Finalize may run from an exit handler, and a forked child has no thread.
StreamWatches& stream_watches = *new StreamWatches;

uint64_t word_from_kernel(const uint64_t& word) { return __atomic_load_n(&word, __ATOMIC_RELAXED); }

}  // namespace

StreamWatch::StreamWatch(cuda::Context& context, int rank, int ranks, std::string name)
    : context_(context), rank_(rank), ranks_(ranks), name_(std::move(name)) {
  const cuda::Scope scope(context);
  memory_ =
      context.resources().bounce.take(sizeof(kernels::StreamReport), cuda::BounceKind::kStaging);
  report() = {};
  if (parameters.hang_timeout == 0) return;
  const std::lock_guard lock(stream_watches.mutex);
  stream_watches.all.push_back(this);
  std::unique_ptr<ProgressThread>& thread = stream_watches.thread;
  if (!thread) thread = ProgressThread::start(look_at_all, 5 * Watchdog::kPeriod);
  if (thread) thread->wake();
}

StreamWatch::~StreamWatch() {
  context_.put_off([kept_for_kernels = memory_] {});
  const std::lock_guard lock(stream_watches.mutex);
  std::vector<StreamWatch*>& all = stream_watches.all;
  all.erase(std::remove(all.begin(), all.end(), this), all.end());
}

void StreamWatch::shut_down() { stream_watches.thread.reset(); }

bool StreamWatch::look_at_all() {
  const std::lock_guard lock(stream_watches.mutex);
  for (StreamWatch* watch : stream_watches.all) watch->look(Clock::now());
  return !stream_watches.all.empty();
}

// A kernel that waits renews its report every millisecond.
void StreamWatch::look(Clock::time_point now) {
  const uint64_t waits_in = __atomic_exchange_n(&report().waits_in, 0, __ATOMIC_RELAXED);
  if (waits_in == 0 || waits_in > static_cast<uint64_t>(Collective::kEnd)) return;
  const uint64_t number = word_from_kernel(report().started[rank_]);
  if (std::exchange(number_, number) != number) {
    since_ = now;
    has_told_ = false;
  }
  if (has_told_ || now - since_ < std::chrono::seconds(parameters.hang_timeout)) return;
  has_told_ = true;
  // The lowest rank that has come speaks for all.
  for (int rank = 0; rank < rank_ && !parameters.hang_abort; ++rank) {
    if (word_from_kernel(report().started[rank]) == number) return;
  }
  say("rank " + std::to_string(rank_) + " has waited " +
      std::to_string((now - since_) / std::chrono::seconds(1)) + " s in " +
      traits_of(static_cast<Collective>(waits_in - 1)).name + " on the stream of " + name_ + ": " +
      cause() + (parameters.hang_abort ? "; ending the job" : "; still waiting"));
  if (parameters.hang_abort) end_job();
}

std::string StreamWatch::cause() const {
  std::vector<int> absent;
  for (int rank = 0; rank < ranks_; ++rank) {
    if (word_from_kernel(report().started[rank]) < number_) absent.push_back(rank);
  }
  if (absent.empty()) return "all ranks have come this far, but perhaps not with the same call";
  return (absent.size() == 1 ? "rank " + list_of(absent) + " has"
                             : "ranks " + list_of(absent) + " have") +
         " not arrived";
}

// This thread may not call MPI, but the launcher ends a job when one of its ranks fails. Kernels
// are told to end, since one that spins on can harm an MPS server. The process ends at the same
// moment, so that the program never sees their unfinished results.
void StreamWatch::end_job() {
  for (const StreamWatch* watch : stream_watches.all)
    __atomic_store_n(&watch->report().gives_up, 1, __ATOMIC_RELAXED);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace rondo::engine

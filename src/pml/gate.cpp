#include "pml/gate.h"

#include <atomic>
#include <thread>

#include "cuda/resources.h"
#include "engine/memory/upkeep.h"
#include "engine/progress.h"
#include "pml/beneath.h"

namespace rondo::pml {
namespace {

// A thread's calls that have followed each other that closely.
struct Burst {
  Clock::time_point last_return;
  bool has_marked = false;
};

struct LatestMark {
  std::thread::id thread;
  uint64_t context = 0;
  std::weak_ptr<Gate::Mark> mark;
};

thread_local Burst burst;
// Pauses in a burst are shorter than this; zero until it has been measured.
std::atomic<Clock::duration> longest_pause{};
// Never destroyed, as MPI_Finalize may run from an exit handler.
LatestMark& latest = *new LatestMark;

// Nothing is quicker to queue than an event or a wait for one, which take about as long as each
// other: 0.2 microseconds on a Xeon of 2 GHz. The cap is for a processor that is slow just now.
Clock::duration least_time_to_queue_work(cuda::Context& context) {
  constexpr int kTries = 8;
  const cuda::Scope scope(context);
  try {
    cuda::Owned<CUevent> event = context.streams().take_event();
    CUstream stream = context.streams().get(cuda::Stream::kAfterLegacy);
    Clock::duration least = std::chrono::nanoseconds(300);
    for (int i = 0; i < kTries; ++i) {
      const Clock::time_point start = Clock::now();
      RONDO_CUDA(cuEventRecord, event.get(), stream);
      least = std::min(least, Clock::now() - start);
    }
    context.streams().give_back(std::move(event));
    return least;
  } catch (const std::runtime_error&) {
    return {};
  }
}

void load_kernels(cuda::Context& context) {
  try {
    cuda::KernelModule& kernels = context.resources().kernels;
    if (kernels.try_to_load()) return;
    const Clock::time_point deadline = kernels.next_deadline();
    engine::wait_until([&] { return Clock::now() >= deadline || kernels.try_to_load(); });
  } catch (const NeedsFallback&) {
    // Whatever needs the context's resources meets this again, and takes another path.
  }
}

}  // namespace

// A clock that is too coarse to time the driver gives a limit of zero, which no pause is within.
Visit::Visit() {
  if (Clock::now() - burst.last_return >= longest_pause.load(std::memory_order_relaxed))
    burst.has_marked = false;
}

Visit::~Visit() { burst.last_return = Clock::now(); }

Gate::Gate(cuda::Context& context) {
  const std::thread::id thread = std::this_thread::get_id();
  if (burst.has_marked && latest.thread == thread && latest.context == context.id()) {
    mark_ = latest.mark.lock();
    return;
  }
  const cuda::IdleChecksAllowed allowed;
  load_kernels(context);
  engine::do_upkeep();
  if (longest_pause.load() == Clock::duration::zero())
    longest_pause = least_time_to_queue_work(context);
  if (settings.wait_for_stream) mark_ = std::make_shared<Mark>(context);
  is_open();
  latest = {thread, context.id(), mark_};
  burst.has_marked = true;
}

}  // namespace rondo::pml

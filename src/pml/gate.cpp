#include "pml/gate.h"

#include <thread>

#include "cuda/resources.h"
#include "engine/memory/upkeep.h"
#include "engine/progress.h"
#include "pml/beneath.h"

namespace rondo::pml {
namespace {

// The calls that have followed each other that closely.
struct Burst {
  std::thread::id thread;
  Clock::time_point last_return;
  std::optional<uint64_t> context;  // that has been marked
  std::weak_ptr<Gate::Mark> mark;
  Clock::duration longest_pause{};  // between two of them; zero until it has been measured
};

// Never destroyed, as MPI_Finalize may run from an exit handler.
Burst& burst = *new Burst;

// Nothing is quicker to queue than an event or a wait for one, which take about as long as each
// other: 0.2 microseconds on a Xeon of 2 GHz. The cap is for a processor that is slow just now.
Clock::duration least_time_to_queue_work(cuda::Context& context) {
  constexpr int kTries = 8;
  Clock::duration least = std::chrono::nanoseconds(300);
  for (int i = 0; i < kTries; ++i) {
    cuda::Fence fence(context, CU_STREAM_LEGACY);
    const Clock::time_point start = Clock::now();
    fence.set();
    least = std::min(least, Clock::now() - start);
  }
  return least;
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

Visit::Visit() {
  const std::thread::id thread = std::this_thread::get_id();
  if (std::exchange(burst.thread, thread) != thread ||
      Clock::now() - burst.last_return > burst.longest_pause) {
    burst.context.reset();
  }
}

// A call that waits lets go of the lock, so the burst may be another thread's by now.
Visit::~Visit() {
  if (burst.thread == std::this_thread::get_id()) burst.last_return = Clock::now();
}

Gate::Gate(cuda::Context& context) {
  if (burst.context == context.id()) {
    mark_ = burst.mark.lock();
    return;
  }
  const cuda::IdleChecksAllowed allowed;
  load_kernels(context);
  engine::do_upkeep();
  if (burst.longest_pause == Clock::duration::zero())
    burst.longest_pause = least_time_to_queue_work(context);
  if (settings.wait_for_stream) mark_ = std::make_shared<Mark>(context);
  is_open();
  burst.context = context.id();
  burst.mark = mark_;
}

}  // namespace rondo::pml

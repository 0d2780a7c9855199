// Launches Rondo's kernels on one stream. It gathers independent jobs into as few launches as it
// can.
#pragma once

#include "base/span.h"
#include "cuda/kernel_module.h"
#include "cuda/kernels/batch.h"
#include "cuda/replays.h"
#include "cuda/streams.h"

namespace rondo::cuda {

// Tickets grow with each submit(); 0 is always complete.
using Ticket = uint64_t;

// The many launches of a pipeline hide behind each other, and would only crowd out others' graphs.
enum class Recurs : uint8_t { kMaybe, kInAPipeline };

// All functions but complete() need the context to be current.
class Launcher {
 public:
  // Jobs need the kernels to be loaded. Throws NeedsFallback.
  Launcher(Context& context, const KernelModule& kernels, Stream stream = Stream::kIndependent);

  // Its twin on Stream::kAfterLegacy. Throws NeedsFallback.
  Launcher& behind_legacy();

  // Keeps the grids of the next submit() to so many thread blocks.
  void limit_grid(uint32_t blocks) { most_blocks_ = blocks; }
  // Has the jobs of the next submit() advance side by side, since they use different links.
  void interleave() { interleaves_ = true; }
  // `addresses` holds the sources, then the destinations.
  void combine(Reduction reduction, uint64_t bytes, Span<uint64_t> addresses, unsigned sources,
               bool prefix);
  void reshape(const kernels::Cursor& source, const kernels::Cursor& destination, uint64_t bytes);
  // Launches what was gathered; later jobs run after it.
  Ticket submit(Recurs recurs = Recurs::kMaybe);
  // Forgets what was gathered, so that a call that has failed leaves no job to the next.
  void discard();

  // Throws Error if a kernel has faulted.
  bool complete(Ticket ticket) {
    // Acquire: what the kernel wrote before its ticket is read or announced after this.
    if (ticket <= __atomic_load_n(flag(), __ATOMIC_ACQUIRE)) return true;
    health_.poll(context_, stream_);
    return false;
  }

  // A kernel writes its ticket just before it ends. This waits for that end, or returns false if a
  // ticket is still to come.
  bool settle();

  CUstream stream() const { return stream_; }

 private:
  enum class Ending : uint8_t { kSilent, kTicket };

  uint64_t* flag() const { return static_cast<uint64_t*>(flag_.get()); }
  void add_combine_job(Reduction reduction, uint64_t bytes, Span<uint64_t> addresses,
                       unsigned sources, bool prefix);
  void launch_combines(Ending ending);
  void launch_reshapes(Ending ending);
  template <class Batch>
  void launch(Kernel kernel, Batch& batch, size_t used_bytes, Ending ending);

  Context& context_;
  const KernelModule& kernels_;
  CUstream stream_;
  Replays replays_;
  Owned<CUdeviceptr> counter_;
  Owned<void*> flag_;
  HealthCheck health_;
  std::unique_ptr<Launcher> twin_;
  Ticket last_ticket_ = 0;
  Ticket settled_ticket_ = 0;

  // Since the last submit().
  Recurs recurs_ = Recurs::kMaybe;
  uint32_t most_blocks_ = UINT32_MAX;
  bool interleaves_ = false;
  uint64_t bytes_moved_ = 0;
  Kernel combine_kernel_ = Kernel::kNone;
  unsigned addresses_used_ = 0;
  std::array<uint64_t, kernels::CombineBatch::kMaxAddresses> addresses_{};
  kernels::CombineBatch combines_{};
  kernels::ReshapeBatch reshapes_{};
};

}  // namespace rondo::cuda

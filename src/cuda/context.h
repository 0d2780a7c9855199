// One of the program's CUDA contexts. Rondo creates none of its own, and takes resources in one
// only when this rank has device buffers there.
//
// Loading kernels, closing a mapping and freeing memory wait for every kernel in the context, and
// one of those may in turn be waiting for an MPI call to return. So Rondo makes such driver calls
// only after idle(). Until then, releases are put off in the context's backlog.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "cuda/driver.h"
#include "cuda/exports.h"
#include "topo/pci_address.h"

namespace rondo::cuda {

using GpuId = std::array<char, sizeof(CUuuid)>;

struct Resources;
class Streams;

// Only while one exists can this thread find a context idle. It is for a thread that the program
// has sent into a collective on device buffers, and which therefore launches nothing meanwhile.
class IdleChecksAllowed {
 public:
  explicit IdleChecksAllowed(bool are = true) : before_(std::exchange(allowed, allowed || are)) {}
  ~IdleChecksAllowed() { allowed = before_; }
  IdleChecksAllowed(const IdleChecksAllowed&) = delete;
  IdleChecksAllowed& operator=(const IdleChecksAllowed&) = delete;

  static bool here() { return allowed; }

 private:
  static inline thread_local bool allowed = false;
  bool before_;
};

class Context : public std::enable_shared_from_this<Context> {
 public:
  // The context in which `allocation` is used. A reset gives a new one. Every GPU can use managed
  // memory, so for that it is the thread's current context, if it has one.
  static std::shared_ptr<Context> of(const Allocation& allocation);
  // For a rank with no device buffer: the thread's current one or, failing that, one that it has
  // used before. Null if there is none.
  static std::shared_ptr<Context> any();
  static const std::vector<std::shared_ptr<Context>>& all();
  // What a busy context holds is left to the end of the process.
  static void forget_all();

  Context(CUcontext handle, uint64_t id);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  CUcontext handle() const { return handle_; }
  uint64_t id() const { return id_; }
  CUdevice device() const { return device_; }
  const GpuId& gpu() const { return gpu_; }
  std::optional<topo::PciAddress> address() const;
  Exports& exports() { return *exports_; }
  // Those that this process may use: MPS can set a limit.
  unsigned multiprocessors() const { return multiprocessors_; }
  uint64_t cache_bytes() const { return cache_bytes_; }
  // Whether the host may touch managed memory while a kernel runs.
  bool shares_managed_memory() const { return shares_managed_memory_; }

  // What a call has shown of the other ranks of the node: how many use this GPU, and another.
  void note_other_ranks(int here, int elsewhere) {
    // A call that shows as many ranks as any before tells that those which were here have moved.
    is_shared_ = here != 0 || (is_shared_ && elsewhere < most_others_);
    most_others_ = std::max(most_others_, here + elsewhere);
    exports_->note_elsewhere(elsewhere);
  }
  bool under_mps() const { return under_mps_; }
  // Whether a kernel has to wait for the GPU to switch from another rank's context, and whether
  // that cannot be ruled out.
  bool is_time_sliced() const { return !under_mps_ && is_shared_; }
  bool may_be_time_sliced() const { return !under_mps_ && exports_->sharers() > 1; }
  // The most ranks whose kernels run on the GPU at the same time.
  unsigned concurrent_ranks() const {
    return under_mps_ ? static_cast<unsigned>(exports_->sharers()) : 1;
  }

  Streams& streams() { return *streams_; }
  // Made on first use; throws NeedsFallback.
  Resources& resources();
  Resources* resources_if_made() { return resources_.get(); }

  // Whether Rondo's handles are known to be valid: the program may reset or destroy the context.
  bool alive() const { return witness_.on_device && still_exists(witness_); }

  // Whether no work is queued on any stream. It never waits for the program's.
  bool idle();
  // `bytes` are those of peers' memory that stay alive until then.
  void put_off(std::function<void()> release, uint64_t bytes = 0) {
    backlog_.push_back(std::move(release));
    backlog_bytes_ += bytes;
  }
  uint64_t backlog_bytes() const { return backlog_bytes_; }
  bool has_backlog() const { return !backlog_.empty(); }
  // Returns whether the context was idle, or gone, so that the backlog is now empty.
  bool clear_backlog();

 private:
  // Null if the thread has none that lives.
  static std::shared_ptr<Context> current();

  void part_from_peers();

  CUcontext handle_;
  uint64_t id_;
  CUdevice device_ = 0;
  GpuId gpu_{};
  unsigned multiprocessors_ = 0;
  uint64_t cache_bytes_ = 0;
  bool shares_managed_memory_ = false;
  bool under_mps_ = false;
  bool is_shared_ = false;
  int most_others_ = 0;
  std::optional<Exports> exports_;
  // Asking about a dead handle is undefined, but asking about an address is not.
  Allocation witness_;
  std::unique_ptr<Streams> streams_;
  std::unique_ptr<Resources> resources_;
  std::vector<std::function<void()>> backlog_;
  uint64_t backlog_bytes_ = 0;
};

// Whether the GPU's link to its CPU is coherent, as NVLink-C2C is.
inline bool is_coherent(CUdevice device) {
  int value = 0;
  driver().cuDeviceGetAttribute(
      &value, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, device);
  return value != 0;
}

// For memory that Rondo has just allocated. If that fails, gives it up and throws NeedsFallback.
Allocation locate_own(Context& context, CUdeviceptr address);

// Clears a little of Rondo's own device memory, and waits for that. Throws NeedsFallback.
void zero(Context& context, CUdeviceptr address, uint64_t bytes);

// Makes a context current, and keeps this thread's driver calls from ruining a graph that the
// program is capturing. It restores the caller's context and capture mode.
class Scope {
 public:
  explicit Scope(CUcontext context) {
    CUcontext current = nullptr;
    driver().cuCtxGetCurrent(&current);
    // Should the push fail, so do the calls inside the scope, and they say why.
    pushed_ = current != context && driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
    relaxed_ = driver().cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS;
  }
  explicit Scope(const Context& context) : Scope(context.handle()) {}
  ~Scope() {
    if (relaxed_) driver().cuThreadExchangeStreamCaptureMode(&mode_);
    CUcontext popped = nullptr;
    if (pushed_) driver().cuCtxPopCurrent(&popped);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  bool pushed_;
  bool relaxed_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// A driver resource, released unless its context has gone first. A release that would wait for
// kernels goes to the backlog. The Context must outlive it.
template <class Handle>
class Owned {
 public:
  Owned() = default;
  Owned(Context& context, Handle handle, CUresult (*release)(Handle))
      : context_(&context), handle_(handle), release_(release) {}
  Owned(Owned&& other) noexcept { swap(other); }
  Owned& operator=(Owned&& other) noexcept {
    Owned(std::move(other)).swap(*this);
    return *this;
  }
  ~Owned() {
    if (context_ == nullptr) return;
    const auto release = [context = context_, handle = handle_, function = release_] {
      if (!context->alive()) return;
      const Scope scope(*context);
      function(handle);
    };
    if (waits_for_kernels(reinterpret_cast<void*>(release_))) {
      context_->put_off(release);
    } else {
      release();
    }
  }

  Handle get() const { return handle_; }
  explicit operator bool() const { return context_ != nullptr; }

 private:
  void swap(Owned& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    std::swap(release_, other.release_);
  }

  Context* context_ = nullptr;
  Handle handle_{};
  CUresult (*release_)(Handle) = nullptr;
};

}  // namespace rondo::cuda

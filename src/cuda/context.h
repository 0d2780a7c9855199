// One of the program's CUDA contexts. Rondo creates none of its own, and takes resources in one
// only when this rank has work to do there.
#pragma once

#include <array>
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

class Context : public std::enable_shared_from_this<Context> {
 public:
  // The context in which `allocation` is used. A reset gives a new one.
  static std::shared_ptr<Context> of(const Allocation& allocation);
  static void forget_all();
  static void keep_no_mappings();
  // Has owners revoke, and importers drop, what is stale or idle.
  static void sweep_everywhere(Clock::time_point now);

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
  // Whether a kernel may have to wait for the GPU to switch from another rank's context.
  bool takes_turns() const { return !under_mps_ && exports_->sharers() > 1; }

  // Made on first use; throws Declined.
  Resources& resources();

  // False once the program has reset or destroyed the context, and all Rondo's handles with it.
  bool alive() const;

 private:
  void part_from_peers();

  CUcontext handle_;
  uint64_t id_;
  CUdevice device_ = 0;
  GpuId gpu_{};
  bool under_mps_ = false;
  std::optional<Exports> exports_;
  // Asking about a dead handle is undefined, but asking about an address is not.
  Allocation witness_;
  std::unique_ptr<Resources> resources_;
};

// For memory that Rondo has just allocated. If that fails, frees it and throws Declined.
Allocation locate_own(CUdeviceptr address);

// Makes a context current, and restores the caller's.
class Scope {
 public:
  explicit Scope(CUcontext context) {
    CUcontext current = nullptr;
    driver().cuCtxGetCurrent(&current);
    // Should the push fail, so do the calls inside the scope, and they say why.
    pushed_ = current != context && driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
  }
  explicit Scope(const Context& context) : Scope(context.handle()) {}
  ~Scope() {
    CUcontext popped = nullptr;
    if (pushed_) driver().cuCtxPopCurrent(&popped);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  bool pushed_;
};

// A driver resource, released unless its context has gone first. The Context must outlive it.
template <class Handle>
class Owned {
 public:
  Owned() = default;
  Owned(const Context& context, Handle handle, CUresult (*release)(Handle))
      : context_(&context), handle_(handle), release_(release) {}
  Owned(Owned&& other) noexcept { swap(other); }
  Owned& operator=(Owned&& other) noexcept {
    Owned(std::move(other)).swap(*this);
    return *this;
  }
  ~Owned() {
    if (context_ == nullptr || !context_->alive()) return;
    const Scope scope(*context_);
    release_(handle_);
  }

  Handle get() const { return handle_; }
  explicit operator bool() const { return context_ != nullptr; }

 private:
  void swap(Owned& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    std::swap(release_, other.release_);
  }

  const Context* context_ = nullptr;
  Handle handle_{};
  CUresult (*release_)(Handle) = nullptr;
};

}  // namespace rondo::cuda

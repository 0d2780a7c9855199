// The host memory through which messages pass.
#pragma once

#include "cuda/bounce_pool.h"

namespace rondo::pml {

// For a whole message. Every receive on the device may need as much as its count allows, since the
// sender may be on the host. So it is pageable, and takes up only the pages that are written.
class HostMemory {
 public:
  // Throws std::bad_alloc.
  explicit HostMemory(uint64_t bytes);
  ~HostMemory();
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;

  std::byte* data() const { return pages_.data; }
  void note_written(uint64_t bytes) { pages_.written = std::max(pages_.written, bytes); }

  static void drop_idle();

  struct Pages {
    std::byte* data;
    uint64_t bytes;
    uint64_t written;
  };

 private:
  Pages pages_;
};

// For one chunk on its way to or from a GPU. It is pinned, if that can be had.
class HostChunk {
 public:
  // `context` is null for a buffer on the host.
  HostChunk(cuda::Context* context, uint64_t bytes);

  std::byte* data() const {
    return pinned_ ? static_cast<std::byte*>(pinned_->data) : pageable_->data();
  }
  // 0 unless it is pinned.
  uint64_t kernel_address() const { return pinned_ ? pinned_->kernel_address : 0; }

 private:
  cuda::Bounce pinned_;
  std::optional<HostMemory> pageable_;
};

}  // namespace rondo::pml

// The last resort: device buffers are packed into host memory around Open MPI's own collective.
// It needs no agreement, since peers cannot tell it from a call on host buffers.
#pragma once

#include "cuda/pinned_pool.h"
#include "engine/residency.h"

namespace rondo::engine {

class Staging {
 public:
  Staging(const Call& call, const Residency& residency) : call_(call), residency_(residency) {}

  // Sets host memory aside for the sides that touch a device.
  Images reserve();
  void release();

  // Both return when the copy is complete, and throw Error.
  void copy_in() { copy(call_.inputs, true); }
  void copy_out() { copy(call_.outputs, false); }

 private:
  struct Image {
    cuda::PinnedBuffer pinned;
    std::unique_ptr<std::byte[]> pageable;
  };

  void copy(const std::vector<Block>& blocks, bool to_host);
  void copy_on_stream(const std::vector<Block>& blocks, bool to_host);

  const Call& call_;
  const Residency& residency_;
  std::array<Image, kSides> memory_;
  Images images_{};
};

}  // namespace rondo::engine

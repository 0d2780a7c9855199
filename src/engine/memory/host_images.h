// The copies in host memory of a staged call's device buffers.
#pragma once

#include "cuda/resources.h"
#include "engine/memory/residency.h"

namespace rondo::engine {

// Some of a block's packed bytes, and their copy in host memory.
struct PackedPart {
  uint64_t offset;
  uint64_t bytes;
  std::byte* data;
  bool to_host;
};

// Works on any mixture of memory, with no kernel or pinned buffer. `is_on_host` spares it asking
// the driver about each run. Throws Error.
void copy_run_by_run(const Block& block, const PackedPart& part, bool is_on_host = false);

class HostImages {
 public:
  HostImages(const Call& call, const Residency& residency) : call_(call), residency_(residency) {}

  // Sets host memory aside for the sides that touch a device.
  Images reserve();

  // Both throw Error. The first is due until it returns true; the second is complete on return.
  bool copy_in();
  void copy_out() { copy(call_.outputs, false); }

 private:
  struct Image {
    cuda::Bounce pinned;
    std::unique_ptr<std::byte[]> pageable;
  };

  bool is_staged(const Block& block) const;
  bool suits_stream(const Block& block) const;
  std::byte* host_place(const Block& block) const {
    return images_[block.side] + block.image_offset;
  }
  uint64_t kernel_place(const Block& block) const {
    return memory_[block.side].pinned->kernel_address + block.image_offset;
  }
  cuda::Ticket start_fetch();
  void copy(const std::vector<Block>& blocks, bool to_host);
  void copy_on_stream(const std::vector<Block>& blocks, bool to_host);

  const Call& call_;
  const Residency& residency_;
  std::array<Image, kSides> memory_;
  Images images_{};
  cuda::Ticket fetch_ = 0;  // while a kernel copies the inputs
};

}  // namespace rondo::engine

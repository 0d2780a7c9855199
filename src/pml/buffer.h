// The buffer of a send or a receive, as a stream of packed bytes, and the ways to copy a part of
// it.
#pragma once

#include "engine/memory/residency.h"
#include "pml/glue.h"
#include "pml/host_memory.h"
#include "pml/mover.h"

namespace rondo::pml {

// Whether a buffer is known to be on the host. It needs no lock.
bool is_surely_on_host(const RondoMessage& message);

// An allocation. It cannot be freed while a message uses it, so the next need not ask the driver.
struct Home {
  Home(const cuda::Allocation& its_allocation, std::shared_ptr<cuda::Context> its_context);
  ~Home();
  Home(const Home&) = delete;
  Home& operator=(const Home&) = delete;

  cuda::Allocation allocation;
  std::shared_ptr<cuda::Context> context;
  std::optional<cuda::Region> region;  // once it has been offered
};

// For a message whose request has been freed: the program may learn of its end before Rondo does.
void forget_homes();

class Buffer {
 public:
  // Throws Error if the driver will not tell where it is.
  explicit Buffer(const RondoMessage& message);
  // Packed bytes in Rondo's own memory.
  Buffer(cuda::Context& context, const cuda::ScratchPool::Lease& scratch, uint64_t bytes);

  // Due before the first copy. Throws Error if that many bytes run past the end of device memory.
  void limit_to(uint64_t bytes);

  // Null unless some of it is on a device.
  cuda::Context* context() const { return home_ ? home_->context.get() : nullptr; }
  // How peers can map all of it and keep it, or null.
  const cuda::Region* region();
  // Whether it is in memory that any user of CUDA IPC could map.
  bool has_ipc_handle() const { return home_->allocation.sharing == cuda::Sharing::kLegacyIpc; }
  // Where it lies, if it is contiguous and the PML beneath can take it. Otherwise null.
  std::byte* plain_bytes() const;
  // Whether kernels can reach it. If not, says why, should that deserve it.
  bool suits_kernels();
  kernels::Cursor cursor_at(uint64_t offset) const { return {origin_of(block_), offset, *layout_}; }

  // By a kernel, which must suit it.
  Work copy_to(const kernels::Cursor& destination, uint64_t offset, uint64_t bytes);
  Work copy_from(const kernels::Cursor& source, uint64_t offset, uint64_t bytes);
  // By the best way there is. Throws Error.
  Work copy(const HostChunk& chunk, uint64_t offset, uint64_t bytes, bool to_host);
  // By the slowest, which is complete on return.
  void copy_runs(std::byte* packed, uint64_t offset, uint64_t bytes, bool to_host) const;

  // Whether all those copies have ended, well or not.
  bool is_quiet() const { return !latest_ || latest_->has_ended(); }

 private:
  void look_at_all_runs();

  engine::Block block_;
  std::shared_ptr<Home> home_;  // of its first device byte
  bool is_in_one_allocation_ = false;
  bool is_in_one_context_ = false;
  std::optional<Layout> layout_;
  Work latest_;
};

// Tells the user why a message takes a slower path, if that is a fault in the set-up.
void explain(const NeedsFallback& trouble);

}  // namespace rondo::pml

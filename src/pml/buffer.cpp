#include "pml/buffer.h"

#include <atomic>

#include "base/log.h"
#include "cuda/host_ranges.h"
#include "engine/memory/host_images.h"
#include "mpi/types.h"
#include "pml/beneath.h"

namespace rondo::pml {
namespace {

// The latest homes. Never destroyed, as MPI_Finalize may run from an exit handler.
auto& recent_homes = *new std::array<std::weak_ptr<Home>, 4>;
size_t next_home = 0;
std::atomic<size_t> living_homes{0};

// Null for host memory.
std::shared_ptr<Home> home_of(uint64_t address) {
  for (const std::weak_ptr<Home>& recent : recent_homes) {
    std::shared_ptr<Home> home = recent.lock();
    if (home && home->allocation.contains(address)) return home;
  }
  const cuda::Allocation allocation = cuda::locate(address);
  if (!allocation.on_device) return nullptr;
  auto home = std::make_shared<Home>(allocation, cuda::Context::of(allocation));
  recent_homes[next_home++ % recent_homes.size()] = home;
  return home;
}

// A type of absolute addresses may gather pieces from anywhere.
bool may_be_scattered(const RondoMessage& message) {
  return message.buffer == MPI_BOTTOM && !message.is_contiguous && cuda::initialised();
}

engine::Residency residency_of(const engine::Block& block) {
  engine::Call call;
  call.inputs.push_back(block);
  return engine::Residency::of(call);
}

}  // namespace

bool is_surely_on_host(const RondoMessage& message) {
  if (message.bytes == 0) return true;
  const auto is_host = [](uint64_t address) {
    // While messages are on a device, Buffer has a quicker way than to ask the driver.
    return rondo_on_heap_or_stack(address) ||
           (living_homes.load(std::memory_order_relaxed) == 0 && !cuda::on_device(address));
  };
  return is_host(message.first) &&
         (message.is_contiguous || (!may_be_scattered(message) && is_host(message.last)));
}

Home::Home(const cuda::Allocation& its_allocation, std::shared_ptr<cuda::Context> its_context)
    : allocation(its_allocation), context(std::move(its_context)) {
  ++living_homes;
}

Home::~Home() { --living_homes; }

void forget_homes() { recent_homes = {}; }

Buffer::Buffer(const RondoMessage& message) {
  block_.address = message.first;
  block_.bytes = message.bytes;
  block_.count = message.count;
  if (message.bytes == 0) return;
  home_ = home_of(message.first);
  if (!message.is_contiguous) {
    block_.address = reinterpret_cast<uint64_t>(message.buffer);
    block_.type = mpi::flattened(message.type);
    if (!home_) home_ = home_of(message.last);
    if (!home_ && may_be_scattered(message)) look_at_all_runs();
  }
  is_in_one_allocation_ = is_in_one_context_ = home_ && home_->allocation.contains(message.first) &&
                                               home_->allocation.contains(message.last);
}

Buffer::Buffer(cuda::Context& context, const cuda::ScratchPool::Lease& scratch, uint64_t bytes)
    : home_(std::make_shared<Home>(scratch.allocation(), context.shared_from_this())),
      is_in_one_allocation_(true),
      is_in_one_context_(true) {
  block_.address = scratch.address();
  block_.bytes = bytes;
}

void Buffer::look_at_all_runs() {
  engine::for_each_run(block_, [&](uint64_t address, uint64_t /*bytes*/) {
    if (!home_) home_ = home_of(address);
  });
}

// A receive may well name more memory than there is, and more than its message needs.
void Buffer::limit_to(uint64_t bytes) {
  if (!home_ || is_in_one_allocation_ || bytes == 0) return;
  block_.bytes = bytes;
  if (block_.type) block_.count = divide_up(bytes, block_.type->flat().size());
  const engine::Residency residency = residency_of(block_);
  is_in_one_context_ = residency.uniform() && residency.context() == context();
  layout_.reset();
}

const cuda::Region* Buffer::region() {
  if (!is_in_one_allocation_) return nullptr;
  if (!home_->region) home_->region = context()->exports().keepable_region(home_->allocation);
  return home_->region ? &*home_->region : nullptr;
}

// Stream-ordered and virtual memory belong to no context. Given such a buffer, Open MPI 5.0.7 may
// pop the program's context, and UCX 1.18 fails in CUDA IPC.
std::byte* Buffer::plain_bytes() const {
  const bool suits = !home_ || (beneath.is_cuda_aware && is_in_one_allocation_ &&
                                home_->allocation.context != nullptr);
  return suits && !block_.type ? reinterpret_cast<std::byte*>(block_.address) : nullptr;
}

bool Buffer::suits_kernels() {
  if (layout_ || !is_in_one_context_) return layout_.has_value();
  try {
    context()->resources().kernels.require();
    layout_ = block_.type ? block_.type->layout_in(*context(), block_.count) : Layout();
  } catch (const NeedsFallback& trouble) {
    explain(trouble);
  }
  return layout_.has_value();
}

Work Buffer::copy_to(const kernels::Cursor& destination, uint64_t offset, uint64_t bytes) {
  return latest_ = mover.add(*context(), {cursor_at(offset), destination, bytes}, false);
}

Work Buffer::copy_from(const kernels::Cursor& source, uint64_t offset, uint64_t bytes) {
  return latest_ = mover.add(*context(), {source, cursor_at(offset), bytes}, true);
}

Work Buffer::copy(const HostChunk& chunk, uint64_t offset, uint64_t bytes, bool to_host) {
  // A kernel is sooner done with few bytes, and shares its launch. But the copy engine need not
  // wait until a shared GPU switches to this process.
  constexpr uint64_t kMostBytesForKernel = 32 << 10;
  if (chunk.kernel_address() != 0 && is_in_one_context_) {
    const bool wants_kernel =
        block_.type || (bytes <= kMostBytesForKernel && !context()->may_be_time_sliced());
    const bool by_kernel = wants_kernel && suits_kernels();
    if (by_kernel || !block_.type) {
      const kernels::Cursor device =
          by_kernel ? cursor_at(offset) : kernels::Cursor{block_.address, offset, {}};
      const kernels::Cursor host{
          by_kernel ? chunk.kernel_address() : reinterpret_cast<uint64_t>(chunk.data()), 0, {}};
      Copy copy{to_host ? device : host, to_host ? host : device, bytes};
      if (!by_kernel) copy.way = to_host ? Copy::Way::kEngineToHost : Copy::Way::kEngineToDevice;
      return latest_ = mover.add(*context(), copy, false);
    }
  }
  copy_runs(chunk.data(), offset, bytes, to_host);
  return nullptr;
}

void Buffer::copy_runs(std::byte* packed, uint64_t offset, uint64_t bytes, bool to_host) const {
  engine::copy_run_by_run(block_, {offset, bytes, packed, to_host}, !home_);
}

void explain(const NeedsFallback& trouble) {
  if (deserves_notice(trouble.reason())) {
    notice(trouble.reason(), trouble.what());
  } else if (verbose(1)) {
    say(std::string("a message takes a slower path (") + text_of(trouble.reason()).name + ") " +
        trouble.what());
  }
}

}  // namespace rondo::pml

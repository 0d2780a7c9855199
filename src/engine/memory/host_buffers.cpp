#include "engine/memory/host_buffers.h"

#include <algorithm>
#include <cstring>

#include "base/counters.h"
#include "cuda/resources.h"

namespace rondo::engine {
namespace {

// A larger one is better moved once: it may be that the host has only initialised it.
bool is_managed_on_host(const Block& block, const Call& call, const Residency& residency) {
  constexpr uint64_t kMostBytes = 256 << 10;
  if (block.bytes == 0 || call.image_bytes[block.side] > kMostBytes) return false;
  const cuda::Allocation* const allocation = residency.allocation_of(block);
  const Ends ends = ends_of(block);
  return allocation != nullptr && allocation->managed && ends.last - ends.first < kMostBytes &&
         cuda::resides_on_host(ends.first, ends.last - ends.first + 1);
}

}  // namespace

bool has_managed_data_on_host(const Call& call, const Residency& residency) {
  const auto is_there = [&](const Block& block) {
    return is_managed_on_host(block, call, residency);
  };
  return residency.has_managed_memory() && residency.context()->shares_managed_memory() &&
         (std::any_of(call.inputs.begin(), call.inputs.end(), is_there) ||
          std::any_of(call.outputs.begin(), call.outputs.end(), is_there));
}

HostBuffers::HostBuffers(Call call, const Residency& residency, cuda::Context& context)
    : call_(std::move(call)),
      inputs_(redirect(call_.inputs, residency, context)),
      outputs_(redirect(call_.outputs, residency, context)) {}

HostBuffers::Bounced HostBuffers::redirect(std::vector<Block>& blocks, const Residency& residency,
                                           cuda::Context& context) {
  const cuda::Scope scope(context);
  Bounced bounced;
  std::vector<Block*> moved;
  uint64_t bytes = 0;
  for (Block& block : blocks) {
    if (block.bytes == 0) continue;
    if (residency.uniform(block.side)) {
      if (!context.shares_managed_memory() || !is_managed_on_host(block, call_, residency))
        continue;
    } else if (residency.touches_device(block.side)) {
      throw NeedsFallback(Fallback::k_mixed, "");
    } else if (const auto pinned =
                   block.type ? std::nullopt : cuda::pinned_address(block.address, block.bytes)) {
      block.address = *pinned;
      continue;
    }
    moved.push_back(&block);
    bounced.blocks.emplace_back(block, bytes);
    bytes += round_up(call_.kernel_bytes(block), kernels::kPackBytes);
  }
  if (moved.empty()) return bounced;
  bounced.buffer = context.resources().bounce.take(bytes, cuda::BounceKind::kStaging);
  for (size_t i = 0; i < moved.size(); ++i) {
    moved[i]->address = bounced.buffer->kernel_address + bounced.blocks[i].second;
    moved[i]->type = nullptr;
  }
  return bounced;
}

// The elements of a reduction keep their padding, which is not copied.
void HostBuffers::copy(const Bounced& bounced, bool to_bounce) const {
  for (const auto& [block, offset] : bounced.blocks) {
    std::byte* const start = static_cast<std::byte*>(bounced.buffer->data) + offset;
    counters.bytes_bounced.add(block.bytes);
    const uint64_t origin = origin_of(block);
    std::byte* place = start;
    for_each_run(block, [&](uint64_t address, uint64_t bytes) {
      if (call_.traits().reduces()) place = start + (address - origin);
      auto* const run = reinterpret_cast<std::byte*>(address);
      std::memcpy(to_bounce ? place : run, to_bounce ? run : place, bytes);
      place += bytes;
    });
  }
}

}  // namespace rondo::engine

#include "engine/memory/host_images.h"

#include <algorithm>
#include <cstring>

namespace rondo::engine {
namespace {

// The address of a packed byte, and the bytes from there to the end of its run.
std::pair<uint64_t, uint64_t> run_at(const Layout& layout, const std::vector<Piece>& pieces,
                                     uint64_t offset) {
  uint64_t address = 0;
  uint64_t run = UINT64_MAX;
  const auto descend = [&](const Axis& axis) {
    address += offset / axis.bytes * static_cast<uint64_t>(axis.stride);
    offset %= axis.bytes;
    run = axis.bytes;
  };
  std::for_each_n(layout.axes, layout.axis_count, descend);
  for (const Piece* piece = pieces.data(); !pieces.empty();) {
    offset -= piece->start;
    address += static_cast<uint64_t>(piece->displacement);
    descend(piece->axis);
    if (piece->children == 0) break;
    const Piece* const children = &pieces[piece->first_child];
    const auto starts_later = [](uint64_t at, const Piece& child) { return at < child.start; };
    piece = std::upper_bound(children, children + piece->children, offset, starts_later) - 1;
  }
  return {address + offset, run - offset};
}

// Calls visit(address, bytes) for each contiguous run of a part of a block, in packed order.
template <class Visit>
void for_each_run_of(const Block& block, const PackedPart& part, const Visit& visit) {
  if (!block.type) return visit(block.address + part.offset, part.bytes);
  const Layout layout = block.type->flat().layout(block.count);
  for (uint64_t done = 0; done < part.bytes;) {
    const auto [address, run] = run_at(layout, block.type->flat().pieces(), part.offset + done);
    const uint64_t bytes = std::min(run, part.bytes - done);
    visit(origin_of(block) + address, bytes);
    done += bytes;
  }
}

// Joins copies that continue each other, as the blocks of most collectives do.
template <class Copy>
class JoinedCopy {
 public:
  explicit JoinedCopy(Copy copy) : copy_(copy) {}

  void add(uint64_t device, uint64_t host, uint64_t bytes) {
    if (device != device_ + bytes_ || host != host_ + bytes_) {
      flush();
      device_ = device;
      host_ = host;
    }
    bytes_ += bytes;
  }

  void flush() {
    if (bytes_ != 0) copy_(device_, host_, std::exchange(bytes_, 0));
  }

 private:
  Copy copy_;
  uint64_t device_ = 0;
  uint64_t host_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace

void copy_run_by_run(const Block& block, const PackedPart& part, bool is_on_host) {
  cuda::Allocation allocation;
  std::optional<cuda::Scope> scope;
  CUstream stream = nullptr;
  std::byte* packed = part.data;
  const auto finish = [&] {
    if (scope) RONDO_CUDA(cuStreamSynchronize, stream);
    scope.reset();
  };
  for_each_run_of(block, part, [&](uint64_t address, uint64_t bytes) {
    if (!is_on_host && !allocation.contains(address)) {
      finish();
      allocation = cuda::locate(address);
      if (allocation.on_device) {
        const auto context = cuda::Context::of(allocation);
        scope.emplace(*context);
        stream = context->streams().get(cuda::Stream::kIndependent);
      }
    }
    auto* const run = reinterpret_cast<std::byte*>(address);
    if (!allocation.on_device) {
      std::memcpy(part.to_host ? packed : run, part.to_host ? run : packed, bytes);
    } else if (part.to_host) {
      RONDO_CUDA(cuMemcpyDtoHAsync, packed, address, bytes, stream);
    } else {
      RONDO_CUDA(cuMemcpyHtoDAsync, address, packed, bytes, stream);
    }
    packed += bytes;
  });
  finish();
}

Images HostImages::reserve() {
  for (const Side side : {kSendSide, kReceiveSide}) {
    if (!residency_.touches_device(side)) continue;
    Image& image = memory_[side];
    try {
      image.pinned = residency_.context()->resources().bounce.take(call_.image_bytes[side],
                                                                   cuda::BounceKind::kStaging);
      images_[side] = static_cast<std::byte*>(image.pinned->data);
    } catch (const NeedsFallback&) {
      image.pageable.reset(new std::byte[call_.image_bytes[side]]);
      images_[side] = image.pageable.get();
    }
  }
  return images_;
}

bool HostImages::is_staged(const Block& block) const {
  return block.bytes != 0 && images_[block.side] != nullptr;
}

bool HostImages::suits_stream(const Block& block) const {
  return images_[block.side] == nullptr ||
         (memory_[block.side].pinned && residency_.uniform(block.side));
}

bool HostImages::copy_in() {
  if (fetch_ == 0) fetch_ = start_fetch();
  if (fetch_ == 0) {
    copy(call_.inputs, true);
  } else if (!residency_.context()->resources().launcher.complete(fetch_)) {
    return false;
  }
  fetch_ = 0;
  return true;
}

// A kernel brings small inputs sooner than the copy engine does. Returns 0 if it does not apply.
cuda::Ticket HostImages::start_fetch() {
  constexpr uint64_t kMostFetchedBytes = 32 << 10;
  uint64_t total = 0;
  for (const Block& block : call_.inputs) {
    if (!is_staged(block)) continue;
    if (block.type || !suits_stream(block)) return 0;
    total += block.bytes;
  }
  // A copy to the host need not wait until a shared GPU switches to this process.
  if (total == 0 || total > kMostFetchedBytes || residency_.context()->may_be_time_sliced())
    return 0;
  cuda::Resources& resources = residency_.context()->resources();
  if (!resources.kernels.loaded()) return 0;

  const cuda::Scope scope(*residency_.context());
  try {
    JoinedCopy joined([&](uint64_t device, uint64_t host, uint64_t bytes) {
      uint64_t addresses[] = {device, host};
      resources.launcher.combine({}, bytes, {addresses, std::size(addresses)}, 1, false);
    });
    for (const Block& block : call_.inputs) {
      if (is_staged(block)) joined.add(block.address, kernel_place(block), block.bytes);
    }
    joined.flush();
    return resources.launcher.submit();
  } catch (const Error&) {
    // The peers are waiting, and a copy may yet work.
    return 0;
  }
}

// All inputs of a call lie on one side, as do all outputs, but for Reduce_local's two inputs.
void HostImages::copy(const std::vector<Block>& blocks, bool to_host) {
  const auto staged = [&](const Block& block) { return is_staged(block); };
  const auto suits = [&](const Block& block) { return suits_stream(block); };
  if (std::none_of(blocks.begin(), blocks.end(), staged)) return;
  try {
    if (std::all_of(blocks.begin(), blocks.end(), suits)) return copy_on_stream(blocks, to_host);
  } catch (const NeedsFallback&) {
    // Without the kernel that packs; nothing has been queued yet.
  } catch (const Error&) {
    // The peers are waiting, so the plainer way is worth a try, once the stream is quiet.
    const cuda::Scope scope(*residency_.context());
    cuda::Launcher& launcher = residency_.context()->resources().launcher;
    launcher.discard();
    RONDO_CUDA(cuStreamSynchronize, launcher.stream());
  }
  for (const Block& block : blocks) {
    if (is_staged(block)) copy_run_by_run(block, {0, block.bytes, host_place(block), to_host});
  }
}

void HostImages::copy_on_stream(const std::vector<Block>& blocks, bool to_host) {
  cuda::Context& context = *residency_.context();
  const cuda::Scope scope(context);
  cuda::Launcher& launcher = context.resources().launcher;
  for (const Block& block : blocks) {
    if (block.bytes == 0 || !block.type) continue;
    context.resources().kernels.require();
    block.type->layout_in(context, block.count);
  }

  JoinedCopy contiguous([&](uint64_t device, uint64_t place, uint64_t bytes) {
    void* const host = reinterpret_cast<void*>(place);
    if (to_host) {
      RONDO_CUDA(cuMemcpyDtoHAsync, host, device, bytes, launcher.stream());
    } else {
      RONDO_CUDA(cuMemcpyHtoDAsync, device, host, bytes, launcher.stream());
    }
  });
  for (const Block& block : blocks) {
    if (!is_staged(block)) continue;
    if (!block.type) {
      contiguous.add(block.address, reinterpret_cast<uint64_t>(host_place(block)), block.bytes);
      continue;
    }
    const kernels::Cursor device{origin_of(block), 0, block.type->layout_in(context, block.count)};
    const kernels::Cursor host{kernel_place(block), 0, {}};
    launcher.reshape(to_host ? device : host, to_host ? host : device, block.bytes);
  }
  launcher.submit();
  contiguous.flush();
  RONDO_CUDA(cuStreamSynchronize, launcher.stream());
}

}  // namespace rondo::engine

#include "tools/bench/buffers.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

namespace rondo::bench {
namespace {

constexpr size_t kWindowElements = 256 * kPeriod;

Memory allocate_host(size_t bytes) {
  constexpr size_t kPage = 4096;
  void* const memory = std::aligned_alloc(kPage, (bytes + kPage - 1) / kPage * kPage);
  if (memory == nullptr) {
    throw std::runtime_error("cannot allocate " + std::to_string(bytes) + " bytes of host memory");
  }
  return {static_cast<std::byte*>(memory), std::free};
}

// Nothing after the outputs is written.
size_t end_of_outputs(const Layout& layout) {
  return layout.outputs.empty() ? 0 : layout.outputs.back().offset + layout.outputs.back().length;
}

size_t count_differences(const std::byte* found, const std::byte* expected, size_t elements,
                         size_t element_size) {
  if (std::memcmp(found, expected, elements * element_size) == 0) return 0;
  size_t differences = 0;
  for (size_t at = 0; at < elements * element_size; at += element_size) {
    if (std::memcmp(found + at, expected + at, element_size) != 0) ++differences;
  }
  return differences;
}

}  // namespace

Buffers::Buffers(const Options& options, const Gpu* gpu, Heap& heap, size_t bytes, int rank)
    : gpu_(gpu),
      element_size_(options.type->size),
      poison_(kPeriod * element_size_, std::byte{kPoison}) {
  const std::vector<size_t>& offsets = options.offsets;
  const size_t offset = offsets[static_cast<size_t>(rank) % offsets.size()] * element_size_;
  if (options.host_ranks.count(rank) != 0) {
    gpu_ = nullptr;
    data_ = {Gpu::allocate_pinned(offset + bytes), Gpu::allocate_pinned(offset + bytes), offset};
    return;
  }
  const auto allocate = [&] {
    return options.residency == Residency::kHost ? allocate_host(offset + bytes)
                                                 : heap.allocate(offset, bytes);
  };
  data_ = {allocate(), allocate(), offset};
  if (options.residency == Residency::kHost) return;
  window_ = Gpu::allocate_pinned(std::min(bytes, kWindowElements * element_size_));
  if (options.residency == Residency::kStaged) {
    pinned_ = {Gpu::allocate_pinned(bytes), Gpu::allocate_pinned(bytes)};
  }
}

std::byte* Buffers::for_mpi(Side side) const { return pinned_.send ? pinned_[side] : data_[side]; }

void Buffers::copy(Direction direction, std::byte* to, const std::byte* from,
                   size_t elements) const {
  if (elements == 0) return;
  if (gpu_ != nullptr) {
    gpu_->copy(direction, to, from, elements * element_size_);
  } else {
    std::memcpy(to, from, elements * element_size_);
  }
}

// The filled part doubles with each copy, so only one period crosses the bus.
void Buffers::fill(std::byte* to, size_t elements, const std::byte* period) const {
  copy(Direction::kToDevice, to, period, std::min(elements, kPeriod));
  for (size_t done = kPeriod; done < elements; done *= 2) {
    copy(Direction::kWithinDevice, to + done * element_size_, to, std::min(done, elements - done));
  }
}

void Buffers::prepare(const Layout& layout, Pattern& pattern) const {
  fill(data_[Side::kReceive], end_of_outputs(layout), poison_.data());
  if (pinned_.receive) {
    std::memset(pinned_[Side::kReceive], kPoison, end_of_outputs(layout) * element_size_);
  }
  for (const Input& input : layout.inputs) {
    fill(data_[input.side] + input.offset * element_size_, input.length,
         pattern.period({input.contributor, input.contributor}, 0));
  }
  if (gpu_ != nullptr) Gpu::wait_for_device();
}

size_t Buffers::count_wrong(const Layout& layout, Pattern& pattern) const {
  size_t window_start = 0;
  size_t window_end = 0;
  const auto on_host = [&](size_t offset, size_t length) -> const std::byte* {
    const std::byte* const result = data_[Side::kReceive] + offset * element_size_;
    if (gpu_ == nullptr) return result;
    if (offset + length > window_end) {
      window_start = offset;
      window_end = std::min(offset + kWindowElements, end_of_outputs(layout));
      copy(Direction::kToHost, window_.get(), result, window_end - window_start);
      gpu_->wait();
    }
    return window_.get() + (offset - window_start) * element_size_;
  };

  size_t wrong = 0;
  const auto compare = [&](size_t start, size_t end, const std::byte* period) {
    for (size_t at = start; at < end; at += kPeriod) {
      const size_t length = std::min(kPeriod, end - at);
      wrong += count_differences(on_host(at, length), period, length, element_size_);
    }
  };
  size_t checked = layout.outputs.empty() ? 0 : layout.outputs.front().offset;
  for (const Output& output : layout.outputs) {
    compare(checked, output.offset, poison_.data());
    checked = output.offset + output.length;
    compare(output.offset, checked, pattern.period(output.sources, output.source_offset));
  }
  return wrong;
}

void Buffers::stage_inputs(const Layout& layout) const {
  if (!pinned_.send || layout.inputs.empty()) return;
  for (const Input& input : layout.inputs) {
    const size_t start = input.offset * element_size_;
    copy(Direction::kToHost, pinned_[input.side] + start, data_[input.side] + start, input.length);
  }
  gpu_->wait();
}

void Buffers::stage_outputs(const Layout& layout) const {
  if (!pinned_.receive || layout.outputs.empty()) return;
  copy(Direction::kToDevice, data_[Side::kReceive], pinned_[Side::kReceive],
       end_of_outputs(layout));
  gpu_->wait();
}

}  // namespace rondo::bench

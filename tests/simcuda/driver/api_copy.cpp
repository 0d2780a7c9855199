// Copies and fills. Each returns as early as CUDA's "API synchronization behavior" lets it.
#include <algorithm>
#include <cstring>
#include <optional>

#include "driver.h"

using simcuda::address_of;
using simcuda::Driver;
using simcuda::entry;
using simcuda::require;
using simcuda::Stream;

namespace {

// Up to this size, pageable input is set aside and reaches the device after the call returns.
constexpr size_t kStagedBytes = size_t{64} << 10;

// One side of a copy, checked at the call and kept alive until the copy has run.
class Span {
 public:
  Span(const Driver& driver, uint64_t address, size_t bytes)
      : parts_(driver.memory.covering(address, bytes)), start_(simcuda::pointer_to(address)) {
    if (is_pageable()) {
      require(address != 0 && !driver.memory.is_device_address(address) &&
              !driver.memory.containing(address));
      return;
    }
    for (const auto& part : parts_) require(!part->reservation || part->open_to.any());
    start_ = parts_.front()->alias + (address - parts_.front()->address);
  }

  bool is_pageable() const { return parts_.empty(); }
  bool is_pinned() const { return !is_pageable() && in_host_memory(*parts_.front()); }
  bool is_device_only() const { return !is_pageable() && !host_can_access(*parts_.front()); }

  std::byte* data() const {
    if (std::any_of(parts_.begin(), parts_.end(),
                    [](auto& part) { return part->released.load(); })) {
      throw simcuda::Error{CUDA_ERROR_ILLEGAL_ADDRESS,
                           "memory was freed or unmapped before a queued copy or fill used it"};
    }
    return start_;
  }

 private:
  std::vector<std::shared_ptr<simcuda::Region>> parts_;
  std::byte* start_;
};

enum class Direction : uint8_t { kAny, kToDevice, kFromDevice, kOnDevice };

// Null for the synchronous form, which uses the legacy stream.
using AsyncStream = std::optional<CUstream>;

Stream stream_for(Driver& driver, const AsyncStream& async) {
  driver.healthy_context();
  return driver.stream(async.value_or(nullptr));
}

void submit(Driver& driver, const Stream& stream, std::function<void()> work, bool wait) {
  const auto task = driver.scheduler.submit({stream, std::move(work)});
  if (wait) driver.finish({task}, *stream.context);
}

CUresult copy(const char* function, Direction direction, uint64_t to, uint64_t from, size_t bytes,
              const AsyncStream& async = std::nullopt) {
  return entry(function, [&](Driver& driver) {
    const Stream stream = stream_for(driver, async);
    if (bytes == 0) return;
    const Span target(driver, to, bytes);
    const Span source(driver, from, bytes);
    const bool on_device = direction == Direction::kOnDevice;
    if (on_device || direction == Direction::kToDevice) require(!target.is_pageable());
    if (on_device || direction == Direction::kFromDevice) require(!source.is_pageable());

    if (source.is_pageable() && target.is_device_only() && bytes <= kStagedBytes) {
      if (!async) driver.finish(driver.scheduler.unfinished(stream), *stream.context);
      std::vector<std::byte> staged(source.data(), source.data() + bytes);
      auto work = [target, staged = std::move(staged)] {
        std::memcpy(target.data(), staged.data(), staged.size());
      };
      submit(driver, stream, std::move(work), false);
      return;
    }
    const bool between_hosts = source.is_pinned() && target.is_pinned();
    const bool wait = async ? source.is_pageable() || target.is_pageable() || between_hosts
                            : !source.is_device_only() || !target.is_device_only();
    const auto work = [=] { std::memmove(target.data(), source.data(), bytes); };
    submit(driver, stream, work, wait);
  });
}

template <class Word>
CUresult fill(const char* function, uint64_t address, Word value, size_t count,
              const AsyncStream& async = std::nullopt) {
  return entry(function, [&](Driver& driver) {
    const Stream stream = stream_for(driver, async);
    if (count == 0) return;
    require(address % sizeof(Word) == 0 && count <= SIZE_MAX / sizeof(Word));
    const Span target(driver, address, count * sizeof(Word));
    require(!target.is_pageable());
    const auto work = [=] { std::fill_n(reinterpret_cast<Word*>(target.data()), count, value); };
    submit(driver, stream, work, !async && target.is_pinned());
  });
}

}  // namespace

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy(__func__, Direction::kAny, to, from, bytes);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(__func__, Direction::kAny, to, from, bytes, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return copy(__func__, Direction::kToDevice, to, address_of(from), bytes);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return copy(__func__, Direction::kToDevice, to, address_of(from), bytes, stream);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return copy(__func__, Direction::kFromDevice, address_of(to), from, bytes);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(__func__, Direction::kFromDevice, address_of(to), from, bytes, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy(__func__, Direction::kOnDevice, to, from, bytes);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(__func__, Direction::kOnDevice, to, from, bytes, stream);
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t count) {
  return fill(__func__, address, value, count);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream) {
  return fill(__func__, address, value, count, stream);
}

CUresult cuMemsetD32(CUdeviceptr address, unsigned value, size_t count) {
  return fill(__func__, address, value, count);
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count, CUstream stream) {
  return fill(__func__, address, value, count, stream);
}

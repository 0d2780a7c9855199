#include "tools/bench/gpu.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <vector>

#include "base/span.h"
#include "cuda/driver.h"
#include "tools/bench/sampler.h"

namespace rondo::bench {
namespace {

CUdeviceptr device_address(const std::byte* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): MPI takes device addresses as pointers
std::byte* pointer_to(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

Memory owning(CUdeviceptr address) {
  return {pointer_to(address), [=](std::byte* /*memory*/) { cuda::driver().cuMemFree(address); }};
}

// The median time of `action`, after one untimed run, over `most` runs or a twentieth of a second.
template <class Action>
double median_seconds(size_t most, Action action) {
  action();
  std::vector<double> samples;
  const double deadline = seconds_now() + 0.05;
  while (samples.empty() || (samples.size() < most && seconds_now() < deadline)) {
    const double start = seconds_now();
    action();
    samples.push_back(seconds_now() - start);
  }
  return median(std::move(samples));
}

void initialise_driver() {
  const std::string remedy = "; --buffers host needs no GPU";
  const cuda::Driver* const driver = cuda::find_driver();
  if (driver == nullptr) throw std::runtime_error("there is no CUDA driver" + remedy);
  if (driver->missing != nullptr) {
    throw std::runtime_error(std::string("the CUDA driver is too old to have ") + driver->missing);
  }
  const CUresult result = driver->cuInit(0);
  if (result != CUDA_SUCCESS) throw std::runtime_error(cuda::describe("cuInit", result) + remedy);
}

}  // namespace

Gpu::Gpu(int local_rank) {
  initialise_driver();
  int count = 0;
  RONDO_CUDA(cuDeviceGetCount, &count);
  RONDO_CUDA(cuDeviceGet, &device_, local_rank % std::max(count, 1));
  CUcontext context = nullptr;
  RONDO_CUDA(cuDevicePrimaryCtxRetain, &context, device_);
  RONDO_CUDA(cuCtxSetCurrent, context);
  RONDO_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
}

Gpu::~Gpu() {
  if (module_ != nullptr) cuda::driver().cuModuleUnload(module_);
  cuda::driver().cuStreamDestroy(stream_);
}

std::string Gpu::name() const {
  std::array<char, 256> text = {};
  RONDO_CUDA(cuDeviceGetName, text.data(), static_cast<int>(text.size()), device_);
  return text.data();
}

Gpu::Uuid Gpu::uuid() const {
  CUuuid found = {};
  RONDO_CUDA(cuDeviceGetUuid, &found, device_);
  Uuid bytes = {};
  std::copy(std::begin(found.bytes), std::end(found.bytes), bytes.begin());
  return bytes;
}

int Gpu::resident_threads() const {
  int multiprocessors = 0;
  int threads = 0;
  RONDO_CUDA(cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
             device_);
  RONDO_CUDA(cuDeviceGetAttribute, &threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
             device_);
  return multiprocessors * threads;
}

Memory Gpu::allocate_device(size_t bytes) {
  CUdeviceptr address = 0;
  RONDO_CUDA(cuMemAlloc, &address, bytes);
  return owning(address);
}

Memory Gpu::allocate_async(size_t bytes) const {
  CUdeviceptr address = 0;
  RONDO_CUDA(cuMemAllocAsync, &address, bytes, stream_);
  wait();
  return owning(address);
}

Memory Gpu::allocate_managed(size_t bytes) const {
  CUdeviceptr address = 0;
  RONDO_CUDA(cuMemAllocManaged, &address, bytes, CU_MEM_ATTACH_GLOBAL);
  RONDO_CUDA(cuMemsetD8Async, address, 0, bytes, stream_);
  wait();
  return owning(address);
}

Memory Gpu::allocate_virtual(size_t bytes, CUmemAllocationHandleType exportable_as) const {
  constexpr size_t kChunk = size_t{20} << 20;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = exportable_as;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device_;
  size_t granule = 0;
  RONDO_CUDA(cuMemGetAllocationGranularity, &granule, &properties,
             CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  const size_t chunk = round_up(kChunk, granule);
  const size_t range = round_up(bytes, chunk);
  CUdeviceptr address = 0;
  RONDO_CUDA(cuMemAddressReserve, &address, range, 0, 0, 0);
  Memory memory(pointer_to(address), [=](std::byte* /*memory*/) {
    for (size_t at = 0; at < range; at += chunk) cuda::driver().cuMemUnmap(address + at, chunk);
    cuda::driver().cuMemAddressFree(address, range);
  });
  for (size_t at = 0; at < range; at += chunk) {
    CUmemGenericAllocationHandle handle = 0;
    RONDO_CUDA(cuMemCreate, &handle, chunk, &properties, 0);
    RONDO_CUDA(cuMemMap, address + at, chunk, 0, handle, 0);
    RONDO_CUDA(cuMemRelease, handle);
  }
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  RONDO_CUDA(cuMemSetAccess, address, range, &access, 1);
  return memory;
}

Memory Gpu::allocate_pinned(size_t bytes) {
  void* pointer = nullptr;
  RONDO_CUDA(cuMemAllocHost, &pointer, bytes);
  return {static_cast<std::byte*>(pointer),
          [](std::byte* memory) { cuda::driver().cuMemFreeHost(memory); }};
}

void Gpu::copy(Direction direction, std::byte* to, const std::byte* from, size_t bytes) const {
  switch (direction) {
    case Direction::kToDevice:
      RONDO_CUDA(cuMemcpyHtoDAsync, device_address(to), from, bytes, stream_);
      break;
    case Direction::kToHost:
      RONDO_CUDA(cuMemcpyDtoHAsync, to, device_address(from), bytes, stream_);
      break;
    case Direction::kWithinDevice:
      RONDO_CUDA(cuMemcpyDtoDAsync, device_address(to), device_address(from), bytes, stream_);
      break;
  }
}

void Gpu::wait() const { RONDO_CUDA(cuStreamSynchronize, stream_); }

void Gpu::wait_for_device() { cuda::check(cuda::driver().cuCtxSynchronize(), "cuCtxSynchronize"); }

void Gpu::run_empty_kernel() const {
  if (module_ == nullptr) {
    RONDO_CUDA(cuModuleLoadData, &module_, rondo_kernel_image);
    RONDO_CUDA(cuModuleGetFunction, &empty_kernel_, module_, "rondo_empty");
  }
  RONDO_CUDA(cuLaunchKernel, empty_kernel_, 1, 1, 1, 1, 1, 1, 0, stream_, nullptr, nullptr);
  wait();
}

double Gpu::measure_launch_floor() const {
  return median_seconds(2000, [&] { run_empty_kernel(); });
}

double Gpu::measure_copy_rate(size_t bytes) const {
  // Several copies share one wait, so that the launch does not count against the memory.
  constexpr int kRoundTrips = 4;
  const Memory here = allocate_device(bytes);
  const Memory there = allocate_device(bytes);
  RONDO_CUDA(cuMemsetD8Async, device_address(here.get()), 0x5a, bytes, stream_);
  const double seconds = median_seconds(50, [&] {
    for (int trip = 0; trip < kRoundTrips; ++trip) {
      copy(Direction::kWithinDevice, there.get(), here.get(), bytes);
      copy(Direction::kWithinDevice, here.get(), there.get(), bytes);
    }
    wait();
  });
  const double bytes_per_copy = 2 * static_cast<double>(bytes);
  return 2 * kRoundTrips * bytes_per_copy / seconds;
}

double Gpu::measure_pcie_rate(size_t bytes) const {
  const Memory host = allocate_pinned(bytes);
  const Memory device = allocate_device(bytes);
  const double seconds = median_seconds(50, [&] {
    copy(Direction::kToDevice, device.get(), host.get(), bytes);
    copy(Direction::kToHost, host.get(), device.get(), bytes);
    wait();
  });
  return 2 * static_cast<double>(bytes) / seconds;
}

}  // namespace rondo::bench

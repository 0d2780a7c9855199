// The little of CUDA that the benchmark needs: one GPU's primary context, memory and a stream.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace rondo::bench {

using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

enum class Direction { kToDevice, kToHost, kWithinDevice };

// Every method throws if the driver reports an error.
class Gpu {
 public:
  using Uuid = std::array<char, 16>;

  // Makes the primary context of GPU `local_rank` modulo their number current. It stays so until
  // the process ends, because MPI may still use it in MPI_Finalize.
  explicit Gpu(int local_rank);
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  std::string name() const;
  Uuid uuid() const;
  // How many threads it can hold at once.
  int resident_threads() const;
  CUstream stream() const { return stream_; }

  static Memory allocate_device(size_t bytes);
  Memory allocate_async(size_t bytes) const;
  // Managed memory starts out on the device.
  Memory allocate_managed(size_t bytes) const;
  // One range over many chunks, as in PyTorch's expandable segments.
  Memory allocate_virtual(size_t bytes, CUmemAllocationHandleType exportable_as) const;
  static Memory allocate_pinned(size_t bytes);

  // Queues a copy; wait() completes it.
  void copy(Direction direction, std::byte* to, const std::byte* from, size_t bytes) const;
  void wait() const;
  // After any lesser wait for a kernel, the driver is slower to answer whether a stream is idle.
  static void wait_for_device();

  // Launches it, and synchronises its stream.
  void run_empty_kernel() const;
  // The seconds that this takes.
  double measure_launch_floor() const;

  // Bytes read plus bytes written per second, in device-to-device copies of this size.
  double measure_copy_rate(size_t bytes) const;
  // Bytes per second, in a copy of this size from pinned host memory and then one back.
  double measure_pcie_rate(size_t bytes) const;

 private:
  CUdevice device_ = 0;
  CUstream stream_ = nullptr;
  // Loaded on demand, since most ranks never launch.
  mutable CUmodule module_ = nullptr;
  mutable CUfunction empty_kernel_ = nullptr;
};

}  // namespace rondo::bench

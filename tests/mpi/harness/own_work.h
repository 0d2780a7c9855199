// GPU work of the program's own, beside which a test makes its calls.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <future>
#include <ostream>

#include "../../simcuda/test_kernels.h"
#include "harness/memory.h"

namespace rondo::test {

enum class StreamKind : std::uint8_t { kNonBlocking, kBlocking, kPerThread, kLegacy };

// Those whose work a call does not wait for.
inline constexpr std::array kOtherStreams{StreamKind::kNonBlocking, StreamKind::kBlocking,
                                          StreamKind::kPerThread};

std::ostream& operator<<(std::ostream& text, StreamKind kind);

// A stream and a kernel of test_kernels.h. Making one or destroying it waits for all GPU work.
class OwnKernel {
 public:
  OwnKernel(const char* name, StreamKind kind);
  ~OwnKernel();
  OwnKernel(const OwnKernel&) = delete;
  OwnKernel& operator=(const OwnKernel&) = delete;

  void launch(void* parameter) const;
  // With all the shared memory that a block can have, so that it needs an empty multiprocessor.
  void launch_on_whole_multiprocessor(void* parameter) const;
  [[nodiscard]] cudaStream_t stream() const { return stream_; }

 private:
  StreamKind kind_;
  cudaStream_t stream_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

// A kernel that runs until the host releases it. A call that waits for it makes it time out.
class HeldKernel {
 public:
  explicit HeldKernel(StreamKind kind);

  void start(std::chrono::milliseconds limit = std::chrono::seconds(5));

  // These make no driver call.
  void release() { flags_->released = 1; }
  [[nodiscard]] bool timed_out() const { return flags_->timed_out != 0; }

  void wait() const;
  [[nodiscard]] cudaStream_t stream() const { return kernel_.stream(); }

  // Releases it, waits, and fails the test if it had timed out.
  void expect_still_running();

 private:
  OwnKernel kernel_;
  Allocation pinned_{sizeof(simcuda::HostFlags), Memory::kPinned};
  simcuda::HostFlags* flags_;
};

// A graph that another thread records in global mode, from begin() to expect_intact(). Meanwhile
// the test must leave CUDA alone, or it would spoil the capture itself.
class Recording {
 public:
  explicit Recording(StreamKind kind);

  void begin();

  // Ends the capture and runs the graph. Fails the test unless both succeed.
  void expect_intact();

 private:
  cudaError_t record(int device);

  OwnKernel kernel_;
  Allocation words_{2 * sizeof(int), Memory::kExact};
  cudaGraph_t graph_ = nullptr;
  std::promise<void> begun_;
  std::promise<void> may_end_;
  std::future<cudaError_t> ended_;
};

}  // namespace rondo::test

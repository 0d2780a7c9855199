// Kernels with which a test plays the program's own GPU work. A real driver compiles the PTX below.
// The simulated one ignores it, and runs the bodies of the same names in driver/test_kernels.cpp.
#pragma once

#include <atomic>
#include <cstdint>

namespace simcuda {

// The parameter of the kernel "copy_word", which copies four bytes.
struct CopyWord {
  uint64_t to;
  uint64_t from;
};

// Lies in pinned memory, where the host and the kernel both see it.
struct HostFlags {
  std::atomic<uint32_t> released = 0;   // Set by the host.
  std::atomic<uint32_t> timed_out = 0;  // Set by the kernel.
};

// The parameter of the kernel "wait_for_host", which runs until it is released or its time is up.
// A call that wrongly waits for it therefore fails a test and does not hang it.
struct WaitForHost {
  uint64_t flags;  // The address of a HostFlags.
  uint64_t nanoseconds;
};

inline constexpr char kTestKernelsPtx[] = R"(
.version 7.0
.target sm_60
.address_size 64

.visible .entry copy_word(.param .align 8 .b8 given[16]) {
  .reg .b64 %to, %from;
  .reg .b32 %word;
  ld.param.u64 %to, [given];
  ld.param.u64 %from, [given+8];
  ld.volatile.u32 %word, [%from];
  st.volatile.u32 [%to], %word;
  ret;
}

.visible .entry wait_for_host(.param .align 8 .b8 given[16]) {
  .reg .b64 %flags, %limit, %deadline, %now;
  .reg .b32 %released;
  .reg .pred %done, %early;
  ld.param.u64 %flags, [given];
  ld.param.u64 %limit, [given+8];
  mov.u64 %now, %globaltimer;
  add.u64 %deadline, %now, %limit;
again:
  mov.u64 %now, %globaltimer;
  ld.volatile.u32 %released, [%flags];
  setp.ne.u32 %done, %released, 0;
  @%done ret;
  setp.lt.u64 %early, %now, %deadline;
  @%early bra again;
  st.volatile.u32 [%flags+4], 1;
  membar.sys;
  ret;
}
)";

}  // namespace simcuda

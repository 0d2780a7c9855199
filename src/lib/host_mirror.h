// A copy in host memory of one buffer argument, for an Open MPI without Rondo's component, which
// may not take device pointers. It has the buffer's layout, so only the argument's base changes.
#pragma once

#include <cuda.h>

#include <vector>

#include "mpi/buffer_view.h"

namespace rondo::lib {

// Throws Error.
bool is_gpu_address(uint64_t address);

// All of it needs the stream's context to be current, and throws Error or Refusal.
class HostMirror {
 public:
  HostMirror(std::vector<mpi::ArgumentBlock> blocks, CUstream stream);
  ~HostMirror();
  HostMirror(const HostMirror&) = delete;
  HostMirror& operator=(const HostMirror&) = delete;

  // What stands for this address of the buffer. It is the same if no block is on a GPU.
  void* in_place_of(void* address) const {
    return reinterpret_cast<void*>(reinterpret_cast<uint64_t>(address) + shift_);
  }
  void copy_in() const;
  // It leaves the gaps of a derived type alone, which the program may be writing.
  void copy_out() const;

 private:
  void copy(uint64_t address, uint64_t bytes, bool is_on_gpu, bool to_mirror) const;

  std::vector<mpi::ArgumentBlock> blocks_;
  CUstream stream_;
  void* pages_ = nullptr;
  size_t bytes_ = 0;
  uint64_t shift_ = 0;
};

}  // namespace rondo::lib

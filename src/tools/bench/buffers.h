// A rank's send and receive buffers, and the filling, staging and checking of them.
#pragma once

#include <cstddef>
#include <vector>

#include "tools/bench/data.h"
#include "tools/bench/gpu.h"
#include "tools/bench/heap.h"
#include "tools/bench/layout.h"
#include "tools/bench/options.h"

namespace rondo::bench {

class Buffers {
 public:
  // `gpu` is null for host buffers. Each of the two buffers gets `bytes`.
  Buffers(const Options& options, const Gpu* gpu, Heap& heap, size_t bytes, int rank);

  // The address to give MPI.
  std::byte* for_mpi(Side side) const;

  // Poisons the outputs and writes the inputs.
  void prepare(const Layout& layout, Pattern& pattern) const;

  // The number of output elements that differ from what they should be, and of elements in the
  // gaps between them that were overwritten.
  size_t count_wrong(const Layout& layout, Pattern& pattern) const;

  // What a program that stages by hand does before and after the call. Otherwise nothing.
  void stage_inputs(const Layout& layout) const;
  void stage_outputs(const Layout& layout) const;

 private:
  struct Pair {
    Memory send;
    Memory receive;
    size_t offset = 0;

    std::byte* operator[](Side side) const {
      return (side == Side::kSend ? send : receive).get() + offset;
    }
  };

  void copy(Direction direction, std::byte* to, const std::byte* from, size_t elements) const;
  void fill(std::byte* to, size_t elements, const std::byte* period) const;

  const Gpu* gpu_;  // Null if the data is in host memory.
  size_t element_size_;
  std::vector<std::byte> poison_;  // One period of it.
  Pair data_;
  Pair pinned_;    // Only when staging by hand.
  Memory window_;  // Device results pass through it to be checked.
};

}  // namespace rondo::bench

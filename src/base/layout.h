// Where the bytes of a datatype lie in memory, in the form that kernels and peers read.
//
// A block of a call is a stream of "packed" bytes. A layout maps an offset in that stream to an
// address: first through a few nested axes, which describe every regular type in constant space,
// then, for irregular types, through a tree of pieces.
#pragma once

#include <cstdint>

namespace rondo {

// Each `bytes` packed bytes lie `stride` bytes after the ones before.
struct Axis {
  uint64_t bytes;
  int64_t stride;
};

// Repetitions of a contiguous run or, if there are children, of a sequence of other pieces.
struct Piece {
  uint64_t start;  // packed offset in the parent's sequence
  int64_t displacement;
  Axis axis;
  uint32_t first_child;
  uint32_t children;
};

// The default is contiguous memory.
struct Layout {
  static constexpr unsigned kMaxAxes = 4;

  uint64_t pieces = 0;      // address of the tree, whose root comes first; 0 if there is none
  uint32_t alignment = 16;  // a power of two that divides every run, stride and displacement
  uint32_t axis_count = 0;
  Axis axes[kMaxAxes] = {};  // outermost first
};

}  // namespace rondo

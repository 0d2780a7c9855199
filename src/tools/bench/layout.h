// What a collective means: where a rank's inputs lie and what each of its outputs must hold.
// Filling, checking, staging and the count of bytes moved all follow from this description.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tools/bench/data.h"

namespace rondo::bench {

// One call as one rank sees it. Lengths and offsets in this file count elements.
struct Shape {
  int ranks = 1;
  int rank = 0;
  int root = 0;
  bool in_place = false;
  size_t block = 0;             // The length that goes to, or comes from, one peer.
  size_t edge = 0;              // The side of the cube that is transposed, or whose faces are sent.
  size_t messages = 0;          // How many a rank sends in a halo exchange.
  std::vector<int> neighbours;  // In MPI's order: below, then above, in each dimension.
};

enum class Side { kSend, kReceive };

struct Input {
  Side side;
  size_t offset;
  size_t length;
  int contributor;
};

// A stretch of the receive buffer that holds the reduction of the inputs of `sources`, from their
// element `source_offset` on. With one source it is a copy.
struct Output {
  size_t offset;
  size_t length;
  RankRange sources;
  size_t source_offset;
};

// A cube is stored with x varying fastest.
enum class Axis { kZ, kY, kX };

// One step of a point-to-point pattern: a block goes to one rank, and one comes from another.
// Either rank may be MPI_PROC_NULL.
struct Shift {
  int to;
  int from;
  size_t offset = 0;  // Of the block, in both buffers.
  // If set, the buffers are cubes, and the last plane across this axis becomes the first.
  std::optional<Axis> face = {};
};

struct Layout {
  std::vector<Input> inputs;
  std::vector<Output> outputs;  // In rising order of offset.
  size_t unmoved = 0;           // Elements of the inputs and outputs that no algorithm need touch.
  std::vector<Shift> shifts = {};  // Only for a point-to-point pattern.

  // The least traffic possible: each input read once and each output written once.
  size_t elements_moved() const;
};

namespace layouts {

Layout allreduce(const Shape& shape);
Layout reduce(const Shape& shape);
Layout reduce_scatter(const Shape& shape);
Layout scan(const Shape& shape);
Layout exscan(const Shape& shape);
Layout reduce_local(const Shape& shape);
Layout bcast(const Shape& shape);
Layout allgather(const Shape& shape);
Layout gather(const Shape& shape);
Layout scatter(const Shape& shape);
Layout alltoall(const Shape& shape);
Layout neighbor_allgather(const Shape& shape);
Layout neighbor_alltoall(const Shape& shape);

// From slabs [edge][edge / ranks][edge] to slabs [edge][edge][edge / ranks], as in a parallel FFT.
Layout transpose(const Shape& shape);

}  // namespace layouts
}  // namespace rondo::bench

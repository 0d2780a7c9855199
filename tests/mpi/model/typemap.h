// Derived datatypes, each built twice: by MPI, and as a plain list of its bytes from the standard's
// definitions. Strides and offsets in bytes must keep the element's alignment.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "model/element.h"

namespace rondo::test {

struct Typemap {
  struct Run {
    long offset;
    long length;
  };

  Typemap() = default;
  explicit Typemap(const Element& element);

  // Adds `count` consecutive copies of `part`, the first at `offset`.
  void append(const Typemap& part, long offset, long count = 1);

  [[nodiscard]] long extent() const { return upper - lower; }
  [[nodiscard]] Bytes pack(const std::uint8_t* buffer, long count) const;
  void unpack(const Bytes& packed, std::uint8_t* buffer) const;

  std::vector<Run> runs;  // in the order in which they travel
  long size = 0;
  long lower = 0;
  long upper = 0;
};

// A committed datatype, freed with its last copy.
class Type {
 public:
  explicit Type(const Element& element);
  Type(MPI_Datatype derived, Typemap map);

  [[nodiscard]] MPI_Datatype handle() const { return *handle_; }
  [[nodiscard]] const Typemap& map() const { return *map_; }
  [[nodiscard]] long extent() const { return map_->extent(); }

  // Lets go of MPI's object and keeps the map.
  void free_handle() { handle_.reset(); }

  // For a user's operator, which is given only the handle.
  static const Typemap& typemap_of(MPI_Datatype derived);

 private:
  std::shared_ptr<Typemap> map_;
  std::shared_ptr<MPI_Datatype> handle_;
};

struct Strides {
  int count;
  int length;
  long stride;
};

struct Piece {
  int length;
  long offset;
};

struct Member {
  Type type;
  int length;
  long offset;
};

// One dimension of a subarray.
struct Range {
  int size;
  int start;
  int length;
};

// One dimension of a block-cyclic array, as `process` of `processes` sees it.
struct Cycle {
  int size;
  int block;
  int processes;
  int process;
};

Type contiguous(int count, const Type& part);
Type strided(Strides strides, const Type& part);
Type byte_strided(Strides strides, const Type& part);
Type indexed(const std::vector<Piece>& pieces, const Type& part);
Type byte_indexed(const std::vector<Piece>& pieces, const Type& part);
Type indexed_block(int length, const std::vector<int>& offsets, const Type& part);
Type structure(const std::vector<Member>& members);
Type resized(const Type& part, long lower, long extent);
Type duplicate(const Type& part);
Type subarray(const std::vector<Range>& ranges, int order, const Type& part);
Type distributed_array(const std::vector<Cycle>& cycles, int order, const Type& part);

}  // namespace rondo::test

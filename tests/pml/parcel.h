// The buffer of one message, between guard bytes, and the check of every byte of it afterwards.
#pragma once

#include <mpi.h>

#include <memory>
#include <string>

#include "harness/memory.h"
#include "model/shapes.h"

namespace rondo::test {

struct ParcelSpec {
  long bytes = 0;  // with a shape, a multiple of kShapedUnitBytes
  Memory memory = Memory::kDevice;
  const Shape* shape = nullptr;  // of integers; none for plain bytes
  long misalignment = 0;
};
constexpr long kShapedUnitBytes = kShapeUnit * sizeof(int);

// What the message of that name holds, whoever sends it from whatever buffer.
Bytes contents_of(std::uint64_t name, long bytes);

class Parcel {
 public:
  // It starts out holding that message or, with no name, only guard bytes.
  explicit Parcel(const ParcelSpec& spec, std::uint64_t name = 0);

  [[nodiscard]] void* data() const { return start_ + origin_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype type() const { return type_.handle(); }
  void free_type() { type_.free_handle(); }

  void fill(std::uint64_t name);
  // Whether it holds the first `bytes` of that message, and nothing else has changed.
  [[nodiscard]] bool holds(std::uint64_t name, long bytes) const;
  [[nodiscard]] bool holds(std::uint64_t name) const { return holds(name, bytes_); }
  // The same for a truncated message, of which MPI promises nothing.
  [[nodiscard]] bool has_intact_guards() const;

  void isend(int peer, int tag, MPI_Request* request, MPI_Comm comm = MPI_COMM_WORLD) const;
  void irecv(int peer, int tag, MPI_Request* request, MPI_Comm comm = MPI_COMM_WORLD) const;
  void send(int peer, int tag, MPI_Comm comm = MPI_COMM_WORLD) const;
  MPI_Status receive(int peer, int tag, MPI_Comm comm = MPI_COMM_WORLD) const;

 private:
  [[nodiscard]] Bytes image_with(const Bytes& packed) const;

  long bytes_;
  Type type_;
  int count_;
  long origin_;  // of the buffer argument, in the image
  long image_bytes_;
  std::shared_ptr<Allocation> allocation_;
  char* start_;
};

long bytes_in(const MPI_Status& status);
int error_class_of(int code);

// The ranks after and before this one, in a ring.
int next_rank();
int previous_rank();

}  // namespace rondo::test

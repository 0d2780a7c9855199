// What is timed: a collective or a point-to-point pattern, with all of its arguments bound.
#pragma once

#include <mpi.h>

#include <array>
#include <memory>

#include "tools/bench/buffers.h"
#include "tools/bench/point.h"

namespace rondo::bench {

class Call {
 public:
  Call() = default;
  virtual ~Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // In the blocking form this is the whole call. In the forms on a stream it queues the call.
  virtual void start() = 0;
  virtual void test() {}
  virtual void finish() {}
};

// Collective, for the persistent form.
std::unique_ptr<Call> bind_collective(const Point& point, const Options& options,
                                      const Buffers& buffers, MPI_Comm comm);

std::unique_ptr<Call> bind_messages(const Point& point, const Options& options,
                                    const Buffers& buffers, MPI_Comm comm, const Layout& layout);

// The committed datatype of a box in a three-dimensional C array.
class Subarray {
 public:
  using Triple = std::array<int, 3>;

  Subarray(Triple array, Triple box, Triple corner, MPI_Datatype element) {
    MPI_Type_create_subarray(3, array.data(), box.data(), corner.data(), MPI_ORDER_C, element,
                             &type_);
    MPI_Type_commit(&type_);
  }
  ~Subarray() { MPI_Type_free(&type_); }
  Subarray(const Subarray&) = delete;
  Subarray& operator=(const Subarray&) = delete;

  MPI_Datatype type() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

}  // namespace rondo::bench

// A call's arguments, kept valid after the call returns: the program may free its types and
// operator at once, and Fortran's bindings free their arrays.
#pragma once

#include "mpi/summary.h"

namespace rondo::mpi {

class HeldArguments {
 public:
  void hold(const RondoArguments& arguments, const Summary& summary, int ranks);
  void release();
  const RondoArguments& arguments() const { return arguments_; }

 private:
  struct Arrays {
    NumberArray counts;
    NumberArray displacements;
    std::vector<MPI_Datatype> types;
  };

  void hold(engine::Side side, int blocks);
  void retain(void* object);

  RondoArguments arguments_{};
  std::array<Arrays, engine::kSides> arrays_;
  std::vector<void*> retained_;
};

}  // namespace rondo::mpi

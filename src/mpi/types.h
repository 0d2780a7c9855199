// MPI's datatypes and operators in the engine's terms.
#pragma once

#include <memory>

#include "base/reduction.h"
#include "engine/memory/datatype.h"
#include "mpi/services.h"

namespace rondo::mpi {

inline RondoTypeInfo info_of(MPI_Datatype type) {
  RondoTypeInfo info;
  rondo_type_info(type, &info);
  return info;
}

Reduction reduction_of(MPI_Op op, MPI_Datatype type);

// Made on first use and kept until the type is destroyed. Both need the engine's lock.
const std::shared_ptr<engine::Datatype>& flattened(MPI_Datatype type);
void forget_flattened_types();

}  // namespace rondo::mpi

// Rondo's component, if Open MPI has loaded it.
#pragma once

#include <dlfcn.h>

#include "mpi/library_services.h"

namespace rondo::lib {

// Null without it. MPI must have been initialised.
inline const mpi::LibraryServices* component() {
  static const auto* const found =
      static_cast<const mpi::LibraryServices*>(dlsym(RTLD_DEFAULT, mpi::LibraryServices::kSymbol));
  return found != nullptr && found->version == mpi::LibraryServices::kVersion ? found : nullptr;
}

}  // namespace rondo::lib

#include "tools/tune/overrides.h"

#include <mpi.h>

#include <stdexcept>
#include <string>

namespace rondo::tune {
namespace {

void write_variable(const char* name, const void* value) {
  int index = 0;
  int length = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  int code = MPI_T_cvar_get_index(name, &index);
  if (code == MPI_SUCCESS) code = MPI_T_cvar_handle_alloc(index, nullptr, &handle, &length);
  if (code == MPI_SUCCESS) {
    code = MPI_T_cvar_write(handle, value);
    MPI_T_cvar_handle_free(&handle);
  }
  if (code == MPI_SUCCESS) return;
  throw std::runtime_error(std::string("cannot set ") + name + ": MPI_T error " +
                           std::to_string(code));
}

}  // namespace

void force(Algorithm algorithm, uint64_t chunk_size) {
  const bool over_network = uses_network(algorithm);
  const size_t chunk = chunk_size;
  write_variable("coll_rondo_algorithm", name_of(over_network ? Algorithm::kAuto : algorithm));
  write_variable("coll_rondo_network_algorithm",
                 name_of(over_network ? algorithm : Algorithm::kAuto));
  write_variable("coll_rondo_chunk_size", &chunk);
}

}  // namespace rondo::tune

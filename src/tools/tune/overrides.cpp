#include "tools/tune/overrides.h"

#include <mpi.h>

#include <stdexcept>
#include <string>

namespace rondo::tune {
namespace {

// `access` takes the variable's handle, and returns an MPI_T code.
template <class Access>
void with_variable(const char* name, const char* verb, const Access& access) {
  int index = 0;
  int length = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  int code = MPI_T_cvar_get_index(name, &index);
  if (code == MPI_SUCCESS) code = MPI_T_cvar_handle_alloc(index, nullptr, &handle, &length);
  if (code == MPI_SUCCESS) {
    code = access(handle);
    MPI_T_cvar_handle_free(&handle);
  }
  if (code == MPI_SUCCESS) return;
  throw std::runtime_error(std::string("cannot ") + verb + ' ' + name + ": MPI_T error " +
                           std::to_string(code));
}

void write_variable(const char* name, const void* value) {
  with_variable(name, "set",
                [&](MPI_T_cvar_handle handle) { return MPI_T_cvar_write(handle, value); });
}

}  // namespace

// Open MPI writes a bool or an int, according to its release.
bool nccl_is_enabled() {
  int value = 0;
  with_variable("coll_rondo_nccl", "read",
                [&](MPI_T_cvar_handle handle) { return MPI_T_cvar_read(handle, &value); });
  return value != 0;
}

void force(Algorithm algorithm, uint64_t chunk_size) {
  const bool over_network = uses_network(algorithm);
  const size_t chunk = chunk_size;
  write_variable("coll_rondo_algorithm", name_of(over_network ? Algorithm::kAuto : algorithm));
  write_variable(
      "coll_rondo_network_algorithm",
      name_of(over_network || algorithm == Algorithm::kNccl ? algorithm : Algorithm::kAuto));
  write_variable("coll_rondo_chunk_size", &chunk);
}

}  // namespace rondo::tune

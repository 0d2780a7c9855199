#include "tools/tune/overrides.h"

#include <stdexcept>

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

// Open MPI writes as many bytes as its type has, and the processors with GPUs are little-endian.
uint64_t value_of_parameter(const std::string& name) {
  uint64_t value = 0;
  with_variable(("coll_rondo_" + name).c_str(), "read",
                [&](MPI_T_cvar_handle handle) { return MPI_T_cvar_read(handle, &value); });
  return value;
}

void set_network_min_size(uint64_t bytes) {
  const size_t size = bytes;
  write_variable("coll_rondo_network_min_size", &size);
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

// A new handle counts from zero.
Rise::Rise(const std::vector<std::string>& names) {
  MPI_T_pvar_session_create(&session_);
  for (const std::string& name : names) {
    int index = 0;
    int length = 0;
    if (MPI_T_pvar_get_index(("coll_rondo_" + name).c_str(), MPI_T_PVAR_CLASS_COUNTER, &index) !=
            MPI_SUCCESS ||
        MPI_T_pvar_handle_alloc(session_, index, nullptr, &handles_.emplace_back(), &length) !=
            MPI_SUCCESS) {
      throw std::runtime_error("cannot read coll_rondo_" + name +
                               "; is the component of another release?");
    }
  }
}

std::vector<uint64_t> Rise::over_ranks(MPI_Comm comm) const {
  std::vector<uint64_t> sums(handles_.size());
  for (size_t i = 0; i < sums.size(); ++i) MPI_T_pvar_read(session_, handles_[i], &sums[i]);
  MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_UINT64_T, MPI_SUM,
                comm);
  return sums;
}

}  // namespace rondo::tune

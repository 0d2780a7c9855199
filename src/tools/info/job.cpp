#include "tools/info/job.h"

#include <mpi.h>
// After mpi.h.
#include <mpi-ext.h>

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <numeric>

namespace rondo::info {
namespace {

std::vector<std::string> gather_strings(const std::string& own, MPI_Comm comm, bool on_all_ranks) {
  int ranks = 0;
  int rank = 0;
  MPI_Comm_size(comm, &ranks);
  MPI_Comm_rank(comm, &rank);
  const int length = static_cast<int>(own.size());
  std::vector<int> lengths(static_cast<size_t>(ranks));
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm);
  if (!on_all_ranks && rank != 0) lengths.clear();

  std::vector<int> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string all(static_cast<size_t>(starts.back()), '\0');
  if (on_all_ranks) {
    MPI_Allgatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(),
                   MPI_CHAR, comm);
  } else {
    MPI_Gatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR,
                0, comm);
  }
  std::vector<std::string> strings;
  for (size_t i = 0; i < lengths.size(); ++i) {
    strings.emplace_back(all, static_cast<size_t>(starts[i]), static_cast<size_t>(lengths[i]));
  }
  return strings;
}

}  // namespace

Settings::Settings() {
  // Open MPI 4.1 starts a daemon for a process that has no launcher, and would want ssh for it.
  setenv("OMPI_MCA_plm", "isolated", /*overwrite=*/0);
  int provided = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
}

Settings::~Settings() { MPI_T_finalize(); }

std::optional<std::string> Settings::value_of(const std::string& name) const {
  int index = 0;
  int count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (MPI_T_cvar_get_index(name.c_str(), &index) != MPI_SUCCESS ||
      MPI_T_cvar_get_info(index, nullptr, nullptr, nullptr, &type, nullptr, nullptr, nullptr,
                          nullptr, nullptr) != MPI_SUCCESS ||
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) != MPI_SUCCESS) {
    return std::nullopt;
  }
  // Open MPI copies a whole string, whatever count it gave. This is Linux's limit for a variable.
  std::vector<char> bytes(size_t{128} << 10);
  MPI_T_cvar_read(handle, bytes.data());
  MPI_T_cvar_handle_free(&handle);
  if (type == MPI_CHAR) return bytes.data();
  if (type == MPI_C_BOOL) return bytes[0] != 0 ? "1" : "0";
  int number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return std::to_string(number);
}

// MPI_T cannot tell, but the function behind it can, and takes the same index.
std::optional<std::string> Settings::file_of(const std::string& name) const {
  using GetValue = int(int index, const void* value, int* source, const char** file);
  auto* const get = reinterpret_cast<GetValue*>(dlsym(RTLD_DEFAULT, "mca_base_var_get_value"));
  int index = 0;
  const char* file = nullptr;
  if (get != nullptr && MPI_T_cvar_get_index(name.c_str(), &index) == MPI_SUCCESS)
    get(index, nullptr, nullptr, &file);
  return file != nullptr ? std::optional<std::string>(file) : std::nullopt;
}

uint64_t Settings::count(const std::string& name, const std::function<void()>& action) const {
  int index = 0;
  int length = 0;
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  MPI_T_pvar_session_create(&session);
  // A new handle counts from zero.
  const bool exists =
      MPI_T_pvar_get_index(name.c_str(), MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS &&
      MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &length) == MPI_SUCCESS;
  action();
  uint64_t value = 0;
  if (exists) MPI_T_pvar_read(session, handle, &value);
  MPI_T_pvar_session_free(&session);
  return value;
}

std::string library_name() {
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0;
  MPI_Get_library_version(text, &length);
  return {text, std::strcspn(text, ",\n")};
}

bool library_was_built_with_cuda() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return true;
#else
  return false;
#endif
}

Job::Job() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank_);
  MPI_Comm_size(node, &local_ranks_);
  node_ = MPI_Comm_c2f(node);
}

Job::~Job() {
  MPI_Comm node = MPI_Comm_f2c(node_);
  MPI_Comm_free(&node);
  MPI_Finalize();
}

bool Job::supports_cuda() const {
#ifdef MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

std::vector<std::string> Job::gather_in_node(const std::string& own) const {
  return gather_strings(own, MPI_Comm_f2c(node_), true);
}

std::vector<std::string> Job::gather(const std::string& own) const {
  return gather_strings(own, MPI_COMM_WORLD, false);
}

void Job::allreduce() const {
  int value = 0;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

}  // namespace rondo::info

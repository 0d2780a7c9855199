#include "tools/bench/nccl_library.h"

#include <dlfcn.h>

#include <stdexcept>

namespace rondo::bench::nccl {
namespace {

// NCCL numbers version X.Y.Z as 10000 X + 100 Y + Z.
constexpr int kFirstWithAlltoall = 22800;

[[noreturn]] void fail_to_load() {
  throw std::runtime_error(std::string("cannot load NCCL: ") + dlerror());
}

template <class Function>
void bind(void* handle, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(handle, name));
  if (function == nullptr) fail_to_load();
}

Library load() {
  void* const handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail_to_load();
  Result (*get_version)(int*) = nullptr;
  bind(handle, "ncclGetVersion", get_version);
  int version = 0;
  get_version(&version);

  Library loaded{};
  loaded.version = std::to_string(version / 10000) + '.' + std::to_string(version / 100 % 100) +
                   '.' + std::to_string(version % 100);
  bind(handle, "ncclGetErrorString", loaded.GetErrorString);
  bind(handle, "ncclGetUniqueId", loaded.GetUniqueId);
  bind(handle, "ncclCommInitRank", loaded.CommInitRank);
  bind(handle, "ncclCommDestroy", loaded.CommDestroy);
  bind(handle, "ncclAllReduce", loaded.AllReduce);
  bind(handle, "ncclReduce", loaded.Reduce);
  bind(handle, "ncclBroadcast", loaded.Broadcast);
  bind(handle, "ncclAllGather", loaded.AllGather);
  bind(handle, "ncclReduceScatter", loaded.ReduceScatter);
  bind(handle, "ncclSend", loaded.Send);
  bind(handle, "ncclRecv", loaded.Recv);
  bind(handle, "ncclGroupStart", loaded.GroupStart);
  bind(handle, "ncclGroupEnd", loaded.GroupEnd);
  if (version >= kFirstWithAlltoall) bind(handle, "ncclAlltoAll", loaded.AlltoAll);
  return loaded;
}

}  // namespace

const Library& library() {
  static const Library loaded = load();
  return loaded;
}

void check(Result result, const char* function) {
  if (result == 0) return;
  throw std::runtime_error(std::string(function) + ": " + library().GetErrorString(result));
}

}  // namespace rondo::bench::nccl

#include "cuda/nccl_library.h"

#include <dlfcn.h>

#include <stdexcept>
#include <thread>

#include "config.h"

namespace rondo::nccl {
namespace {

constexpr int kFirstWithAlltoall = 22800;

[[noreturn]] void fail_to_load() {
  throw std::runtime_error(std::string("cannot load NCCL: ") + dlerror());
}

template <class Function>
void bind(void* handle, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(handle, name));
  if (function == nullptr) fail_to_load();
}

// The bare name comes first, since it finds a copy that the program has loaded already.
Library load() {
  void* handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr && *RONDO_NCCL_LIBDIR != '\0')
    handle = dlopen(RONDO_NCCL_LIBDIR "/libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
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
  bind(handle, "ncclCommGetAsyncError", loaded.CommGetAsyncError);
  bind(handle, "ncclCommAbort", loaded.CommAbort);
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
  if (version >= kFirstWithConfig) {
    bind(handle, "ncclCommInitRankConfig", loaded.CommInitRankConfig);
    bind(handle, "ncclCommSplit", loaded.CommSplit);
  }
  if (version >= kFirstWithAlltoall) bind(handle, "ncclAlltoAll", loaded.AlltoAll);
  return loaded;
}

void alltoall(const Call& c, Comm comm, CUstream stream) {
  if (library().AlltoAll != nullptr)
    return RONDO_NCCL(AlltoAll, (c.send, c.receive, c.count, c.type, comm, stream));
  RONDO_NCCL(GroupStart, ());
  for (int peer = 0; peer < c.ranks; ++peer) {
    const size_t offset = static_cast<size_t>(peer) * c.count * size_of(c.type);
    RONDO_NCCL(Send, (c.send + offset, c.count, c.type, peer, comm, stream));
    RONDO_NCCL(Recv, (c.receive + offset, c.count, c.type, peer, comm, stream));
  }
  RONDO_NCCL(GroupEnd, ());
}

void issue(const Call& c, Comm comm, CUstream stream) {
  switch (c.collective) {
    case Collective::kAllreduce:
      return RONDO_NCCL(AllReduce, (c.send, c.receive, c.count, c.type, c.op, comm, stream));
    case Collective::kReduce:
      return RONDO_NCCL(Reduce, (c.send, c.receive, c.count, c.type, c.op, c.root, comm, stream));
    case Collective::kBcast:
      return RONDO_NCCL(Broadcast, (c.receive, c.receive, c.count, c.type, c.root, comm, stream));
    case Collective::kAllgather:
      return RONDO_NCCL(AllGather, (c.send, c.receive, c.count, c.type, comm, stream));
    case Collective::kReduceScatter:
    case Collective::kReduceScatterBlock:
      return RONDO_NCCL(ReduceScatter, (c.send, c.receive, c.count, c.type, c.op, comm, stream));
    case Collective::kAlltoall: return alltoall(c, comm, stream);
    default: throw std::logic_error(std::string("NCCL has no ") + traits_of(c.collective).name);
  }
}

}  // namespace

// Never destroyed, as MPI_Finalize may run from an exit handler.
const Library& library() {
  static const Library& loaded = *new Library(load());
  return loaded;
}

void check(Result result, const char* function) {
  if (result == 0 || result == kInProgress) return;
  throw std::runtime_error(std::string(function) + ": " + library().GetErrorString(result));
}

bool is_in_progress(Comm comm, const char* function) {
  Result state = 0;
  RONDO_NCCL(CommGetAsyncError, (comm, &state));
  check(state, function);
  return state == kInProgress;
}

size_t size_of(DataType type) {
  constexpr size_t kSizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
  return kSizes[static_cast<size_t>(type)];
}

bool has(Collective collective) {
  switch (collective) {
    case Collective::kAllreduce:
    case Collective::kReduce:
    case Collective::kBcast:
    case Collective::kAllgather:
    case Collective::kReduceScatter:
    case Collective::kReduceScatterBlock:
    case Collective::kAlltoall: return true;
    default: return false;
  }
}

// NCCL_COMM_BLOCKING=0 makes any communicator nonblocking.
void enqueue(const Call& call, Comm comm, CUstream stream) {
  issue(call, comm, stream);
  while (is_in_progress(comm, "NCCL")) std::this_thread::yield();
}

}  // namespace rondo::nccl

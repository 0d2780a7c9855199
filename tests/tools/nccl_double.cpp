// A double of libnccl.so.2. Like NCCL it makes no MPI call, queues its work on the stream, waits
// without end for a peer that has failed, and passes wrong data on once it is aborted. Ranks leave
// their messages in files. It shares no declaration with Rondo, so that it checks them.
//
// NCCL_DOUBLE_VERSION sets the version that it claims, and NCCL_DOUBLE_FAULT one of these:
//
//   no_id, no_init, no_split   ncclGetUniqueId, the initialisation or the split fails
//   endless_init               the initialisation never ends
//   wrong, error               ncclAllReduce spoils its result, or fails
//   late_error                 it fails for more than 1,024 elements
//   stall                      the same, but later: on the stream, as when a connection breaks

#include <cuda.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <vector>

struct UniqueId {
  char bytes[128];
};

// As of NCCL 2.18.
struct Config {
  size_t size;
  unsigned magic;
  unsigned version;
  int blocking;
  std::array<int, 3> grid;
  const char* network;
  int split_share;
};

struct Comm {
  std::string name;
  int rank = 0;
  int ranks = 0;
  bool blocking = true;
  bool shares_with_splits = false;
  std::shared_ptr<std::atomic<bool>> aborted = std::make_shared<std::atomic<bool>>();
  std::atomic<int> error{0};
  std::vector<long> sent;
  std::vector<long> received;
  // Pinned memory. Freeing it would wait for all kernels, so that is left to the end.
  std::vector<void*> arenas;
  size_t arena_bytes = 0;
};

namespace {

enum Result : uint8_t {
  kSuccess = 0,
  kSystemError = 2,
  kInvalidArgument = 4,
  kRemoteError = 6,
  kInProgress = 7
};
constexpr int kMoves = -1;
constexpr size_t kFewElements = 1024;

std::string_view setting(const char* name, const char* otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

bool has_fault(std::string_view fault) { return setting("NCCL_DOUBLE_FAULT", "") == fault; }

void require(CUresult result) {
  if (result != CUDA_SUCCESS) std::abort();
}

size_t size_of(int type) {
  return std::array<size_t, 10>{1, 1, 4, 4, 8, 8, 2, 4, 8, 2}.at(static_cast<size_t>(type));
}

template <class T>
T combined(T a, T b, int op) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::array{a + b, a * b, std::fmax(a, b), std::fmin(a, b)}.at(static_cast<size_t>(op));
  } else {
    if (op >= 2) return op == 2 ? std::max(a, b) : std::min(a, b);
    const auto x = static_cast<uint64_t>(+a);
    const auto y = static_cast<uint64_t>(+b);
    return static_cast<T>(op == 0 ? x + y : x * y);
  }
}

template <class T>
void combine_as(char* into, const char* from, size_t bytes, int op) {
  for (size_t at = 0; at < bytes; at += sizeof(T)) {
    T pair[2];
    std::memcpy(&pair[0], into + at, sizeof(T));
    std::memcpy(&pair[1], from + at, sizeof(T));
    pair[0] = combined(pair[0], pair[1], op);
    std::memcpy(into + at, &pair[0], sizeof(T));
  }
}

// Half and bfloat16 have no arithmetic here: their bits count as integers, whose order is that of
// the positive values.
constexpr std::array kCombine = {combine_as<int8_t>,   combine_as<uint8_t>, combine_as<int32_t>,
                                 combine_as<uint32_t>, combine_as<int64_t>, combine_as<uint64_t>,
                                 combine_as<uint16_t>, combine_as<float>,   combine_as<double>,
                                 combine_as<uint16_t>};

void post(Comm& comm, int peer, const char* data, size_t bytes) {
  const std::string name = comm.name + '.' + std::to_string(comm.rank) + '.' +
                           std::to_string(peer) + '.' +
                           std::to_string(comm.sent.at(static_cast<size_t>(peer))++);
  std::ofstream(name + ".part").write(data, static_cast<std::streamsize>(bytes));
  std::filesystem::rename(name + ".part", name);
}

std::string next_from(const Comm& comm, int peer) {
  return comm.name + '.' + std::to_string(peer) + '.' + std::to_string(comm.rank) + '.' +
         std::to_string(comm.received.at(static_cast<size_t>(peer)));
}

void take(Comm& comm, int peer, char* data, size_t bytes) {
  const std::string name = next_from(comm, peer);
  while (!std::filesystem::exists(name)) {
    if (*comm.aborted) return;
    usleep(100);
  }
  if (std::filesystem::file_size(name) != bytes) std::abort();
  std::ifstream(name).read(data, static_cast<std::streamsize>(bytes));
  std::filesystem::remove(name);
  ++comm.received[static_cast<size_t>(peer)];
}

// All ranks meet by sending each other an empty message.
void arrive(Comm& comm) {
  for (int peer = 0; peer < comm.ranks; ++peer) post(comm, peer, nullptr, 0);
}

bool all_have_arrived(const Comm& comm) {
  for (int peer = 0; peer < comm.ranks; ++peer) {
    if (!std::filesystem::exists(next_from(comm, peer))) return false;
  }
  return true;
}

void leave(Comm& comm) {
  for (int peer = 0; peer < comm.ranks; ++peer) take(comm, peer, nullptr, 0);
}

// A step that loads kernels, and in which all ranks meet.
int meet(Comm& comm, const char* fault) {
  require(cuCtxSynchronize());
  if (has_fault(fault)) {
    comm.error = kSystemError;
    return comm.blocking ? kSystemError : kInProgress;
  }
  if (!has_fault("endless_init")) arrive(comm);
  if (comm.blocking) return leave(comm), kSuccess;
  comm.error = kInProgress;
  return kInProgress;
}

Comm* new_comm(const std::string& name, int rank, int ranks, const Config* config) {
  if (config != nullptr && (config->magic != 0xcafebeef || config->size < sizeof(Config)))
    std::abort();
  auto* const comm = new Comm;
  comm->name = name;
  comm->rank = rank;
  comm->ranks = ranks;
  comm->blocking = config == nullptr || config->blocking != 0;
  comm->shares_with_splits = config != nullptr && config->split_share == 1;
  comm->sent.resize(static_cast<size_t>(ranks));
  comm->received.resize(static_cast<size_t>(ranks));
  return comm;
}

struct Transfer {
  CUdeviceptr address;
  size_t bytes;
  std::vector<int> peers;  // that it goes to, or whose data is combined in it
  char* mirror = nullptr;
};

// One kernel.
struct Work {
  Comm* comm = nullptr;
  CUstream stream = nullptr;
  int type = 0;
  int op = kMoves;
  std::vector<Transfer> sends = {};
  std::vector<Transfer> receives = {};
  bool stalls = false;
  bool spoils = false;

  void add(std::vector<Transfer>& list, const void* buffer, size_t count, int block,
           std::vector<int> peers) const {
    const size_t bytes = count * size_of(type);
    const auto address = reinterpret_cast<CUdeviceptr>(buffer) + bytes * static_cast<size_t>(block);
    if (address == 0 || (op != kMoves && address % size_of(type) != 0)) std::abort();
    list.push_back({address, bytes, std::move(peers)});
  }

  std::vector<int> everyone() const {
    std::vector<int> ranks;
    while (static_cast<int>(ranks.size()) < comm->ranks)
      ranks.push_back(static_cast<int>(ranks.size()));
    return ranks;
  }
};

void exchange(void* argument) {
  const std::unique_ptr<Work> work(static_cast<Work*>(argument));
  Comm& comm = *work->comm;
  if (work->stalls) comm.error = kRemoteError;
  while (work->stalls && !*comm.aborted) usleep(100);
  for (const Transfer& send : work->sends) {
    if (*comm.aborted) std::memset(send.mirror, 0x5a, send.bytes);
    for (const int peer : send.peers) post(comm, peer, send.mirror, send.bytes);
  }
  for (const Transfer& receive : work->receives) {
    take(comm, receive.peers[0], receive.mirror, receive.bytes);
    std::vector<char> other(receive.peers.size() > 1 ? receive.bytes : 0);
    for (size_t i = 1; i < receive.peers.size(); ++i) {
      take(comm, receive.peers[i], other.data(), other.size());
      kCombine.at(static_cast<size_t>(work->type))(receive.mirror, other.data(), other.size(),
                                                   work->op);
    }
    if (work->spoils) *receive.mirror ^= 1;
  }
}

// Each thread has its own. Its sends and receives are put off until it ends, and here a collective
// in it is put off for ever.
thread_local std::unique_ptr<Work> group;

int launch(Work work) {
  if (group) return kSuccess;
  Comm& comm = *work.comm;
  if (comm.error != kSuccess) return kInvalidArgument;
  size_t bytes = 1;
  for (const auto* list : {&work.sends, &work.receives}) {
    for (const Transfer& transfer : *list) bytes += transfer.bytes;
  }
  if (bytes > comm.arena_bytes) {
    comm.arena_bytes = 2 * bytes;
    require(cuMemAllocHost(&comm.arenas.emplace_back(), comm.arena_bytes));
  }
  char* place = static_cast<char*>(comm.arenas.back());
  for (auto* list : {&work.sends, &work.receives}) {
    for (Transfer& transfer : *list) {
      transfer.mirror = place;
      place += transfer.bytes;
    }
  }
  for (const Transfer& send : work.sends)
    require(cuMemcpyDtoHAsync(send.mirror, send.address, send.bytes, work.stream));
  require(cuLaunchHostFunc(work.stream, exchange, new Work(work)));
  for (const Transfer& receive : work.receives)
    require(cuMemcpyHtoDAsync(receive.address, receive.mirror, receive.bytes, work.stream));
  return kSuccess;
}

// NCCL knows only one way for a call's two buffers to overlap.
bool overlap_badly(const void* whole, size_t bytes, const Comm& comm, const void* block) {
  const auto offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(whole);
  return offset < bytes * static_cast<size_t>(comm.ranks) &&
         offset != bytes * static_cast<size_t>(comm.rank);
}

int release(Comm* comm) {
  require(cuCtxSynchronize());
  for (void* arena : comm->arenas) require(cuMemFreeHost(arena));
  delete comm;
  return kSuccess;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int ncclGetVersion(int* version) {
  *version = std::atoi(setting("NCCL_DOUBLE_VERSION", "23201").data());
  return kSuccess;
}

const char* ncclGetErrorString(int result) {
  if (result == kSystemError) return "unhandled system error";
  if (result == kRemoteError) return "remote process exited or there was a network error";
  return result == kSuccess ? "no error" : "invalid argument";
}

int ncclGetUniqueId(UniqueId* id) {
  const std::string name =
      std::filesystem::temp_directory_path() / ("nccl-" + std::to_string(std::random_device()()));
  if (has_fault("no_id") || name.size() >= sizeof(id->bytes)) return kSystemError;
  *id = {};
  name.copy(id->bytes, name.size());
  return kSuccess;
}

int ncclCommInitRankConfig(Comm** comm, int ranks, UniqueId id, int rank, Config* config) {
  if (id.bytes[0] == '\0') return kInvalidArgument;
  *comm = new_comm(id.bytes, rank, ranks, config);
  return meet(**comm, "no_init");
}

int ncclCommInitRank(Comm** comm, int ranks, UniqueId id, int rank) {
  return ncclCommInitRankConfig(comm, ranks, id, rank, nullptr);
}

int ncclCommSplit(Comm* parent, int color, int key, Comm** child, Config* config) {
  if (parent->error != kSuccess || color != 0 || key != parent->rank) return kInvalidArgument;
  *child = new_comm(parent->name + "-split", parent->rank, parent->ranks, config);
  if (parent->shares_with_splits) (*child)->aborted = parent->aborted;
  return meet(*parent, "no_split");
}

int ncclCommGetAsyncError(Comm* comm, int* state) {
  if (comm->error == kInProgress && all_have_arrived(*comm)) {
    leave(*comm);
    comm->error = kSuccess;
  }
  *state = comm->error;
  return kSuccess;
}

int ncclCommAbort(Comm* comm) {
  *comm->aborted = true;
  return release(comm);
}

int ncclCommDestroy(Comm* comm) { return release(comm); }

int ncclAllReduce(const void* send, void* receive, size_t count, int type, int op, Comm* comm,
                  CUstream stream) {
  if (has_fault("error") || (has_fault("late_error") && count > kFewElements))
    return kInvalidArgument;
  Work work{comm, stream, type, op};
  work.add(work.sends, send, count, 0, work.everyone());
  work.add(work.receives, receive, count, 0, work.everyone());
  work.stalls = has_fault("stall") && count > kFewElements;
  work.spoils = has_fault("wrong");
  return launch(work);
}

int ncclReduce(const void* send, void* receive, size_t count, int type, int op, int root,
               Comm* comm, CUstream stream) {
  Work work{comm, stream, type, op};
  work.add(work.sends, send, count, 0, {root});
  if (comm->rank == root) work.add(work.receives, receive, count, 0, work.everyone());
  return launch(work);
}

int ncclBroadcast(const void* send, void* receive, size_t count, int type, int root, Comm* comm,
                  CUstream stream) {
  Work work{comm, stream, type};
  if (comm->rank == root) work.add(work.sends, send, count, 0, work.everyone());
  work.add(work.receives, receive, count, 0, {root});
  return launch(work);
}

int ncclAllGather(const void* send, void* receive, size_t count, int type, Comm* comm,
                  CUstream stream) {
  if (overlap_badly(receive, count * size_of(type), *comm, send)) return kInvalidArgument;
  Work work{comm, stream, type};
  work.add(work.sends, send, count, 0, work.everyone());
  for (const int peer : work.everyone()) work.add(work.receives, receive, count, peer, {peer});
  return launch(work);
}

int ncclReduceScatter(const void* send, void* receive, size_t count, int type, int op, Comm* comm,
                      CUstream stream) {
  if (overlap_badly(send, count * size_of(type), *comm, receive)) return kInvalidArgument;
  Work work{comm, stream, type, op};
  for (const int peer : work.everyone()) work.add(work.sends, send, count, peer, {peer});
  work.add(work.receives, receive, count, 0, work.everyone());
  return launch(work);
}

int ncclAlltoAll(const void* send, void* receive, size_t count, int type, Comm* comm,
                 CUstream stream) {
  if (send == receive || setting("NCCL_DOUBLE_VERSION", "23201") < "22800") return kInvalidArgument;
  Work work{comm, stream, type};
  for (const int peer : work.everyone()) {
    work.add(work.sends, send, count, peer, {peer});
    work.add(work.receives, receive, count, peer, {peer});
  }
  return launch(work);
}

int ncclGroupStart() {
  if (group) return kInvalidArgument;
  group = std::make_unique<Work>();
  return kSuccess;
}

int ncclSend(const void* send, size_t count, int type, int peer, Comm* comm, CUstream stream) {
  if (!group) return kInvalidArgument;
  *group = {comm, stream, type, kMoves, group->sends, group->receives};
  group->add(group->sends, send, count, 0, {peer});
  return kSuccess;
}

int ncclRecv(void* receive, size_t count, int type, int peer, Comm* comm, CUstream stream) {
  if (!group) return kInvalidArgument;
  *group = {comm, stream, type, kMoves, group->sends, group->receives};
  group->add(group->receives, receive, count, 0, {peer});
  return kSuccess;
}

int ncclGroupEnd() {
  const std::unique_ptr<Work> work = std::move(group);
  if (!work) return kInvalidArgument;
  return work->comm != nullptr ? launch(*work) : kSuccess;
}

}  // extern "C"
#pragma GCC visibility pop

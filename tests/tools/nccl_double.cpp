// A double of libnccl.so.2 that moves device buffers through the host with MPI. Its communicator is
// always the whole job. It shares no declaration with rondo-bench, so that it checks them.
//
// NCCL_DOUBLE_VERSION sets the version that it claims. NCCL_DOUBLE_FAULT=wrong spoils each result
// of ncclAllReduce, and NCCL_DOUBLE_FAULT=error fails the call.

#include <cuda.h>
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <list>
#include <string_view>
#include <vector>

struct UniqueId {
  char bytes[128];
};

namespace {

constexpr int kSuccess = 0;
constexpr int kInvalidArgument = 4;
constexpr UniqueId kId = {"the only communicator"};

MPI_Comm job = MPI_COMM_NULL;
int job_rank = 0;
size_t job_ranks = 0;

std::string_view setting(const char* name, const char* otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

// Half has no arithmetic here: its bits move as integers, whose order is that of positive halves.
MPI_Datatype mpi_type(int type) {
  const std::array<MPI_Datatype, 9> types = {MPI_INT8_T,   MPI_UINT8_T, MPI_INT32_T,
                                             MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T,
                                             MPI_UINT16_T, MPI_FLOAT,   MPI_DOUBLE};
  return types.at(static_cast<size_t>(type));
}

MPI_Op mpi_op(int op) {
  const std::array<MPI_Op, 4> ops = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
  return ops.at(static_cast<size_t>(op));
}

void require(CUresult result) {
  if (result != CUDA_SUCCESS) std::abort();
}

// Host memory that stands for `blocks` blocks of a device buffer.
class Mirror {
 public:
  Mirror(const void* device, size_t block, int element, CUstream stream, size_t blocks = 1)
      : count(static_cast<int>(block)),
        type(mpi_type(element)),
        device_(reinterpret_cast<CUdeviceptr>(device)),
        stream_(stream) {
    int size = 0;
    MPI_Type_size(type, &size);
    bytes_.resize(blocks * block * static_cast<size_t>(size));
    require(cuMemcpyDtoHAsync(data(), device_, bytes_.size(), stream_));
    require(cuStreamSynchronize(stream_));
  }

  char* data() { return bytes_.data(); }

  int write_back() {
    require(cuMemcpyHtoDAsync(device_, data(), bytes_.size(), stream_));
    require(cuStreamSynchronize(stream_));
    return kSuccess;
  }

  const int count;
  MPI_Datatype type;

 private:
  CUdeviceptr device_;
  CUstream stream_;
  std::vector<char> bytes_;
};

// The messages of the open group.
std::list<Mirror> sent;
std::list<Mirror> received;
std::vector<MPI_Request> requests;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int ncclGetVersion(int* version) {
  *version = std::atoi(setting("NCCL_DOUBLE_VERSION", "23201").data());
  return kSuccess;
}

const char* ncclGetErrorString(int result) {
  return result == kSuccess ? "no error" : "invalid argument";
}

int ncclGetUniqueId(UniqueId* id) {
  *id = kId;
  return kSuccess;
}

int ncclCommInitRank(MPI_Comm** comm, int ranks, UniqueId id, int rank) {
  if (std::memcmp(&id, &kId, sizeof id) != 0) return kInvalidArgument;
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &job);
  job_rank = rank;
  job_ranks = static_cast<size_t>(ranks);
  *comm = &job;
  return kSuccess;
}

int ncclCommDestroy(MPI_Comm* comm) { return MPI_Comm_free(comm); }

int ncclAllReduce(const void* send, void* receive, size_t count, int type, int op, MPI_Comm* comm,
                  CUstream stream) {
  const std::string_view fault = setting("NCCL_DOUBLE_FAULT", "");
  if (fault == "error") return kInvalidArgument;
  Mirror in(send, count, type, stream);
  Mirror out(receive, count, type, stream);
  MPI_Allreduce(in.data(), out.data(), in.count, in.type, mpi_op(op), *comm);
  if (fault == "wrong") *out.data() ^= 1;
  return out.write_back();
}

int ncclReduce(const void* send, void* receive, size_t count, int type, int op, int root,
               MPI_Comm* comm, CUstream stream) {
  Mirror in(send, count, type, stream);
  Mirror out(receive, count, type, stream);
  MPI_Reduce(in.data(), out.data(), in.count, in.type, mpi_op(op), root, *comm);
  return out.write_back();
}

int ncclBroadcast(const void* send, void* receive, size_t count, int type, int root, MPI_Comm* comm,
                  CUstream stream) {
  if (job_rank == root && send != receive) return kInvalidArgument;
  Mirror both(receive, count, type, stream);
  MPI_Bcast(both.data(), both.count, both.type, root, *comm);
  return both.write_back();
}

int ncclAllGather(const void* send, void* receive, size_t count, int type, MPI_Comm* comm,
                  CUstream stream) {
  Mirror in(send, count, type, stream);
  Mirror out(receive, count, type, stream, job_ranks);
  MPI_Allgather(in.data(), in.count, in.type, out.data(), in.count, in.type, *comm);
  return out.write_back();
}

int ncclReduceScatter(const void* send, void* receive, size_t count, int type, int op,
                      MPI_Comm* comm, CUstream stream) {
  if (send == receive && job_rank != 0) return kInvalidArgument;  // In place means the own block.
  Mirror in(send, count, type, stream, job_ranks);
  Mirror out(receive, count, type, stream);
  MPI_Reduce_scatter_block(in.data(), out.data(), in.count, in.type, mpi_op(op), *comm);
  return out.write_back();
}

int ncclAlltoAll(const void* send, void* receive, size_t count, int type, MPI_Comm* comm,
                 CUstream stream) {
  if (setting("NCCL_DOUBLE_VERSION", "23201") < "22800") return kInvalidArgument;
  Mirror in(send, count, type, stream, job_ranks);
  Mirror out(receive, count, type, stream, job_ranks);
  MPI_Alltoall(in.data(), in.count, in.type, out.data(), in.count, in.type, *comm);
  return out.write_back();
}

int ncclGroupStart() { return requests.empty() ? kSuccess : kInvalidArgument; }

int ncclSend(const void* send, size_t count, int type, int peer, MPI_Comm* comm, CUstream stream) {
  Mirror& in = sent.emplace_back(send, count, type, stream);
  return MPI_Isend(in.data(), in.count, in.type, peer, 0, *comm, &requests.emplace_back());
}

int ncclRecv(void* receive, size_t count, int type, int peer, MPI_Comm* comm, CUstream stream) {
  Mirror& out = received.emplace_back(receive, count, type, stream);
  return MPI_Irecv(out.data(), out.count, out.type, peer, 0, *comm, &requests.emplace_back());
}

int ncclGroupEnd() {
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  for (Mirror& out : received) out.write_back();
  requests.clear();
  sent.clear();
  received.clear();
  return kSuccess;
}

}  // extern "C"
#pragma GCC visibility pop

// The part of NCCL's interface that Rondo and rondo-bench call. It is declared here and loaded at
// run time, so that both build and run without NCCL.
#pragma once

#include <cuda.h>

#include <array>
#include <climits>
#include <cstddef>
#include <string>

#include "base/collective.h"

namespace rondo::nccl {

using Result = int;
using Comm = struct OpaqueComm*;
using UniqueId = std::array<char, 128>;

// Not a failure: a nonblocking communicator goes on with the call in a thread of its own.
constexpr Result kInProgress = 7;

// NCCL numbers version X.Y.Z as 10000 X + 100 Y + Z. This is the first with all of Config.
constexpr int kFirstWithConfig = 21801;

enum class DataType {
  kInt8,
  kUint8,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kHalf,
  kFloat,
  kDouble,
  kBfloat16
};
enum class Reduction { kSum, kProd, kMax, kMin };

// Later versions take this one's size and number to mean that their further fields are unset.
struct Config {
  static constexpr int kUnset = INT_MIN;

  size_t size = sizeof(Config);
  unsigned magic = 0xcafebeef;
  unsigned version = kFirstWithConfig;
  int blocking = kUnset;
  int cluster_size = kUnset;
  int fewest_blocks = kUnset;
  int most_blocks = kUnset;
  const char* network = nullptr;
  int splits_share_resources = kUnset;
  int padding = kUnset;
};

struct Library {
  std::string version;
  const char* (*GetErrorString)(Result);
  Result (*GetUniqueId)(UniqueId*);
  Result (*CommInitRank)(Comm*, int ranks, UniqueId, int rank);
  Result (*CommGetAsyncError)(Comm, Result*);
  Result (*CommAbort)(Comm);
  Result (*CommDestroy)(Comm);
  // These two are null before kFirstWithConfig.
  Result (*CommInitRankConfig)(Comm*, int ranks, UniqueId, int rank, Config*);
  Result (*CommSplit)(Comm, int color, int key, Comm*, Config*);
  Result (*AllReduce)(const void*, void*, size_t, DataType, Reduction, Comm, CUstream);
  Result (*Reduce)(const void*, void*, size_t, DataType, Reduction, int root, Comm, CUstream);
  Result (*Broadcast)(const void*, void*, size_t, DataType, int root, Comm, CUstream);
  Result (*AllGather)(const void*, void*, size_t, DataType, Comm, CUstream);
  Result (*ReduceScatter)(const void*, void*, size_t, DataType, Reduction, Comm, CUstream);
  Result (*AlltoAll)(const void*, void*, size_t, DataType, Comm, CUstream);  // Null before 2.28.
  Result (*Send)(const void*, size_t, DataType, int peer, Comm, CUstream);
  Result (*Recv)(void*, size_t, DataType, int peer, Comm, CUstream);
  Result (*GroupStart)();
  Result (*GroupEnd)();
};

// Loads libnccl.so.2 on first use, which needs no GPU. Throws if it cannot.
const Library& library();

// Throws if the result is a failure.
void check(Result result, const char* function);

// Whether the communicator is still at work on its last call. Throws if it has failed.
bool is_in_progress(Comm comm, const char* function);

size_t size_of(DataType type);

// One rank's arguments. In place, the smaller buffer is the rank's own block of the larger.
struct Call {
  Collective collective = Collective::kAllreduce;  // one that has() accepts
  const std::byte* send = nullptr;
  std::byte* receive = nullptr;
  size_t count = 0;  // of one block
  DataType type = DataType::kUint8;
  Reduction op = Reduction::kSum;
  int root = 0;
  int ranks = 0;
};

// A Reduce_scatter must have equal counts.
bool has(Collective collective);

// On return the call is on the stream. That can take until the peers have made theirs: NCCL
// connects the ranks for each of its algorithms when it first uses it.
void enqueue(const Call& call, Comm comm, CUstream stream);

}  // namespace rondo::nccl

// Calls ncclFUNCTION and throws if it fails.
#define RONDO_NCCL(function, arguments)                             \
  ::rondo::nccl::check(::rondo::nccl::library().function arguments, \
                       "ncc"                                        \
                       "l" #function)

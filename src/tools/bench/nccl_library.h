// The part of NCCL's interface that the benchmark calls. It is declared here and loaded at run
// time, so that Rondo builds and runs without NCCL.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <string>

namespace rondo::bench::nccl {

using Result = int;
using Comm = struct OpaqueComm*;
using UniqueId = std::array<char, 128>;

enum class DataType { kInt8, kUint8, kInt32, kUint32, kInt64, kUint64, kHalf, kFloat, kDouble };
enum class Reduction { kSum, kProd, kMax, kMin };

struct Library {
  std::string version;
  const char* (*GetErrorString)(Result);
  Result (*GetUniqueId)(UniqueId*);
  Result (*CommInitRank)(Comm*, int ranks, UniqueId, int rank);
  Result (*CommDestroy)(Comm);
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

void check(Result result, const char* function);

}  // namespace rondo::bench::nccl

// Calls ncclFUNCTION and throws if it fails.
#define RONDO_NCCL(function, arguments)                                           \
  ::rondo::bench::nccl::check(::rondo::bench::nccl::library().function arguments, \
                              "ncc"                                               \
                              "l" #function)

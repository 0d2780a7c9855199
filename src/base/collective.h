// The table of collectives. It is also C, for the layer that meets Open MPI's internal headers.
#pragma once

// X(enumerator, MPI name, argument list, how blocks combine, send blocks, receive blocks, size)
//
// A size is Shared if every rank can work out the same number of bytes from its own arguments.
#define RONDO_COLLECTIVES(X)                                                                       \
  X(Allreduce, allreduce, REDUCTION, Allreduce, One, One, Shared)                                  \
  X(Reduce, reduce, REDUCE, Reduce, One, OneAtRoot, Shared)                                        \
  X(ReduceScatter, reduce_scatter, REDUCE_SCATTER, ReduceScatter, PerMember, One, Shared)          \
  X(ReduceScatterBlock, reduce_scatter_block, REDUCTION, ReduceScatter, PerMember, One, Shared)    \
  X(Scan, scan, REDUCTION, Scan, One, One, Shared)                                                 \
  X(Exscan, exscan, REDUCTION, Exscan, One, One, Shared)                                           \
  X(Bcast, bcast, BCAST, Exchange, OneAtRoot, OneOffRoot, Shared)                                  \
  X(Allgather, allgather, BLOCKS, Exchange, One, PerPeer, Shared)                                  \
  X(Allgatherv, allgatherv, ALLGATHERV, Exchange, One, PerPeer, Shared)                            \
  X(Gather, gather, ROOTED_BLOCKS, Exchange, One, PerPeerAtRoot, Shared)                           \
  X(Gatherv, gatherv, GATHERV, Exchange, One, PerPeerAtRoot, Private)                              \
  X(Scatter, scatter, ROOTED_BLOCKS, Exchange, PerPeerAtRoot, One, Shared)                         \
  X(Scatterv, scatterv, SCATTERV, Exchange, PerPeerAtRoot, One, Private)                           \
  X(Alltoall, alltoall, BLOCKS, Exchange, PerPeer, PerPeer, Shared)                                \
  X(Alltoallv, alltoallv, ALLTOALLV, Exchange, PerPeer, PerPeer, Private)                          \
  X(Alltoallw, alltoallw, ALLTOALLW, Exchange, PerPeer, PerPeer, Private)                          \
  X(NeighborAllgather, neighbor_allgather, BLOCKS, Exchange, One, PerNeighbor, Private)            \
  X(NeighborAllgatherv, neighbor_allgatherv, ALLGATHERV, Exchange, One, PerNeighbor, Private)      \
  X(NeighborAlltoall, neighbor_alltoall, BLOCKS, Exchange, PerNeighbor, PerNeighbor, Private)      \
  X(NeighborAlltoallv, neighbor_alltoallv, ALLTOALLV, Exchange, PerNeighbor, PerNeighbor, Private) \
  X(NeighborAlltoallw, neighbor_alltoallw, NEIGHBOR_ALLTOALLW, Exchange, PerNeighbor, PerNeighbor, \
    Private)                                                                                       \
  X(Barrier, barrier, BARRIER, Exchange, None, None, Shared)

#ifdef __cplusplus
#include <cstddef>
#include <cstdint>

namespace rondo {

#define RONDO_ENUMERATOR(name, ...) k##name,
// Reduce_local has one form and no peers, so it stands outside the list above.
enum class Collective : uint8_t { RONDO_COLLECTIVES(RONDO_ENUMERATOR) kReduceLocal, kEnd };
#undef RONDO_ENUMERATOR

enum class Form : uint8_t { kBlocking, kNonblocking, kPersistent };

enum class Pattern : uint8_t {
  kAllreduce,
  kReduce,
  kReduceScatter,
  kScan,
  kExscan,
  kExchange,
  kLocal
};

// How many blocks a buffer argument holds, and on which ranks it counts. On an intercommunicator,
// members are the local group and peers the remote one.
enum class Blocks : uint8_t {
  kNone,
  kOne,
  kOneAtRoot,
  kOneOffRoot,
  kPerMember,
  kPerPeer,
  kPerPeerAtRoot,
  kPerNeighbor
};

enum class Size : uint8_t { kShared, kPrivate };

struct CollectiveTraits {
  const char* name;
  Pattern pattern;
  Blocks send;
  Blocks receive;
  Size size;

  constexpr bool reduces() const { return pattern != Pattern::kExchange; }
  constexpr bool among_neighbors() const { return receive == Blocks::kPerNeighbor; }
  constexpr bool rooted() const {
    return send == Blocks::kOneAtRoot || send == Blocks::kPerPeerAtRoot ||
           receive == Blocks::kOneAtRoot || receive == Blocks::kPerPeerAtRoot;
  }
};

inline constexpr CollectiveTraits kCollectiveTraits[] = {
#define RONDO_ROW(enumerator, name, arguments, pattern, send, receive, size) \
  {#name, Pattern::k##pattern, Blocks::k##send, Blocks::k##receive, Size::k##size},
    RONDO_COLLECTIVES(RONDO_ROW)
#undef RONDO_ROW
        {"reduce_local", Pattern::kLocal, Blocks::kOne, Blocks::kOne, Size::kShared}};

constexpr const CollectiveTraits& traits_of(Collective collective) {
  return kCollectiveTraits[static_cast<size_t>(collective)];
}

}  // namespace rondo
#endif

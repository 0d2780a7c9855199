#include "tools/bench/collectives.h"

#include <rondo.h>

// Persistent collectives were an extension before MPI 4, which Open MPI 5 has without claiming it.
#if OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define FORMS(Name, Iname) MPI_##Name, MPI_##Iname, MPIX_##Name##_init, MPIX_##Name##_enqueue
#else
#define FORMS(Name, Iname) MPI_##Name, MPI_##Iname, MPI_##Name##_init, MPIX_##Name##_enqueue
#endif

namespace rondo::bench {
namespace {

void allreduce(const Arguments& a, Caller call) {
  call(FORMS(Allreduce, Iallreduce), a.send_or_in_place(), a.receive, a.count, a.type, a.op,
       a.comm);
}

void reduce(const Arguments& a, Caller call) {
  call(FORMS(Reduce, Ireduce), a.send_or_in_place_at_root(), a.receive, a.count, a.type, a.op,
       a.root, a.comm);
}

void reduce_scatter(const Arguments& a, Caller call) {
  call(FORMS(Reduce_scatter, Ireduce_scatter), a.send_or_in_place(), a.receive, a.counts.data(),
       a.type, a.op, a.comm);
}

void reduce_scatter_block(const Arguments& a, Caller call) {
  call(FORMS(Reduce_scatter_block, Ireduce_scatter_block), a.send_or_in_place(), a.receive, a.count,
       a.type, a.op, a.comm);
}

void scan(const Arguments& a, Caller call) {
  call(FORMS(Scan, Iscan), a.send_or_in_place(), a.receive, a.count, a.type, a.op, a.comm);
}

void exscan(const Arguments& a, Caller call) {
  call(FORMS(Exscan, Iexscan), a.send_or_in_place(), a.receive, a.count, a.type, a.op, a.comm);
}

void reduce_local(const Arguments& a, Caller /*call*/) {
  if (a.is_root) MPI_Reduce_local(a.send, a.receive, a.count, a.type, a.op);
}

void bcast(const Arguments& a, Caller call) {
  call(FORMS(Bcast, Ibcast), a.receive, a.count, a.type, a.root, a.comm);
}

void allgather(const Arguments& a, Caller call) {
  call(FORMS(Allgather, Iallgather), a.send_or_in_place(), a.count, a.type, a.receive, a.count,
       a.type, a.comm);
}

void allgatherv(const Arguments& a, Caller call) {
  call(FORMS(Allgatherv, Iallgatherv), a.send_or_in_place(), a.count, a.type, a.receive,
       a.counts.data(), a.offsets.data(), a.type, a.comm);
}

void gather(const Arguments& a, Caller call) {
  call(FORMS(Gather, Igather), a.send_or_in_place_at_root(), a.count, a.type, a.receive, a.count,
       a.type, a.root, a.comm);
}

void gatherv(const Arguments& a, Caller call) {
  call(FORMS(Gatherv, Igatherv), a.send_or_in_place_at_root(), a.count, a.type, a.receive,
       a.counts.data(), a.offsets.data(), a.type, a.root, a.comm);
}

void scatter(const Arguments& a, Caller call) {
  call(FORMS(Scatter, Iscatter), a.send, a.count, a.type, a.receive_or_in_place_at_root(), a.count,
       a.type, a.root, a.comm);
}

void scatterv(const Arguments& a, Caller call) {
  call(FORMS(Scatterv, Iscatterv), a.send, a.counts.data(), a.offsets.data(), a.type,
       a.receive_or_in_place_at_root(), a.count, a.type, a.root, a.comm);
}

void alltoall(const Arguments& a, Caller call) {
  call(FORMS(Alltoall, Ialltoall), a.send_or_in_place(), a.count, a.type, a.receive, a.count,
       a.type, a.comm);
}

void alltoallv(const Arguments& a, Caller call) {
  call(FORMS(Alltoallv, Ialltoallv), a.send_or_in_place(), a.counts.data(), a.offsets.data(),
       a.type, a.receive, a.counts.data(), a.offsets.data(), a.type, a.comm);
}

void alltoallw(const Arguments& a, Caller call) {
  call(FORMS(Alltoallw, Ialltoallw), a.send_or_in_place(), a.counts.data(), a.byte_offsets.data(),
       a.send_types.data(), a.receive, a.counts.data(), a.byte_offsets.data(),
       a.receive_types.data(), a.comm);
}

void neighbor_allgather(const Arguments& a, Caller call) {
  call(FORMS(Neighbor_allgather, Ineighbor_allgather), a.send, a.count, a.type, a.receive, a.count,
       a.type, a.comm);
}

void neighbor_allgatherv(const Arguments& a, Caller call) {
  call(FORMS(Neighbor_allgatherv, Ineighbor_allgatherv), a.send, a.count, a.type, a.receive,
       a.counts.data(), a.offsets.data(), a.type, a.comm);
}

void neighbor_alltoall(const Arguments& a, Caller call) {
  call(FORMS(Neighbor_alltoall, Ineighbor_alltoall), a.send, a.count, a.type, a.receive, a.count,
       a.type, a.comm);
}

void neighbor_alltoallv(const Arguments& a, Caller call) {
  call(FORMS(Neighbor_alltoallv, Ineighbor_alltoallv), a.send, a.counts.data(), a.offsets.data(),
       a.type, a.receive, a.counts.data(), a.offsets.data(), a.type, a.comm);
}

void neighbor_alltoallw(const Arguments& a, Caller call) {
  call(FORMS(Neighbor_alltoallw, Ineighbor_alltoallw), a.send, a.counts.data(),
       a.wide_byte_offsets.data(), a.send_types.data(), a.receive, a.counts.data(),
       a.wide_byte_offsets.data(), a.receive_types.data(), a.comm);
}

constexpr unsigned kToOrFromRoot = kRooted | kRunsAhead;
constexpr unsigned kExchange = kBlockPerPeer | kAllowsInPlace;
constexpr unsigned kHalo = kBlockPerPeer | kOnGrid;

}  // namespace

const std::vector<Collective>& collectives() {
  static const std::vector<Collective> table = {
      {"allreduce", kReduces | kAllowsInPlace, BusFactor::kTwiceOthers, layouts::allreduce,
       allreduce, traffic::allreduce},
      {"reduce", kReduces | kToOrFromRoot | kAllowsInPlace, BusFactor::kOne, layouts::reduce,
       reduce, traffic::reduce},
      {"reduce_scatter", kReduces | kExchange, BusFactor::kOthers, layouts::reduce_scatter,
       reduce_scatter, traffic::reduce_scatter},
      {"reduce_scatter_block", kReduces | kExchange, BusFactor::kOthers, layouts::reduce_scatter,
       reduce_scatter_block, traffic::reduce_scatter},
      {"scan", kReduces | kAllowsInPlace | kRunsAhead, BusFactor::kOne, layouts::scan, scan},
      {"exscan", kReduces | kAllowsInPlace | kRunsAhead, BusFactor::kOne, layouts::exscan, exscan},
      {"reduce_local", kReduces | kLocal, BusFactor::kOne, layouts::reduce_local, reduce_local},
      {"bcast", kToOrFromRoot, BusFactor::kOne, layouts::bcast, bcast, traffic::bcast},
      {"allgather", kExchange, BusFactor::kOthers, layouts::allgather, allgather,
       traffic::allgather},
      {"allgatherv", kExchange, BusFactor::kOthers, layouts::allgather, allgatherv,
       traffic::allgather},
      {"gather", kExchange | kToOrFromRoot, BusFactor::kOthers, layouts::gather, gather,
       traffic::gather},
      {"gatherv", kExchange | kToOrFromRoot, BusFactor::kOthers, layouts::gather, gatherv,
       traffic::gather},
      {"scatter", kExchange | kToOrFromRoot, BusFactor::kOthers, layouts::scatter, scatter,
       traffic::scatter},
      {"scatterv", kExchange | kToOrFromRoot, BusFactor::kOthers, layouts::scatter, scatterv,
       traffic::scatter},
      {"alltoall", kExchange, BusFactor::kOthers, layouts::alltoall, alltoall, traffic::alltoall},
      {"alltoallv", kExchange, BusFactor::kOthers, layouts::alltoall, alltoallv, traffic::alltoall},
      {"alltoallw", kExchange | kByteOffsets, BusFactor::kOthers, layouts::alltoall, alltoallw,
       traffic::alltoall},
      {"neighbor_allgather", kHalo, BusFactor::kOne, layouts::neighbor_allgather,
       neighbor_allgather},
      {"neighbor_allgatherv", kHalo, BusFactor::kOne, layouts::neighbor_allgather,
       neighbor_allgatherv},
      {"neighbor_alltoall", kHalo, BusFactor::kOne, layouts::neighbor_alltoall, neighbor_alltoall},
      {"neighbor_alltoallv", kHalo, BusFactor::kOne, layouts::neighbor_alltoall,
       neighbor_alltoallv},
      {"neighbor_alltoallw", kHalo, BusFactor::kOne, layouts::neighbor_alltoall,
       neighbor_alltoallw},
      {"transpose", kBlockPerPeer | kSubarrays, BusFactor::kOthers, layouts::transpose, alltoallw,
       traffic::alltoall},
  };
  return table;
}

}  // namespace rondo::bench

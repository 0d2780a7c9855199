// The _enqueue form of each collective: its arguments, and the blocking call that can stand in.
#include "lib/enqueue.h"
#include "lib/rondo.h"

namespace {

RondoBuffer uniform(const void* base, int count, MPI_Datatype type) {
  return {const_cast<void*>(base), count, type, nullptr, nullptr, nullptr, false, false};
}

// MPI ignores some arrays, so one that is missing is only marked here, by a negative count.
RondoBuffer varying(const void* base, const int* counts, const void* displacements,
                    MPI_Datatype type) {
  RondoBuffer buffer = uniform(base, counts != nullptr && displacements != nullptr ? 0 : -1, type);
  buffer.counts = counts;
  buffer.displacements = displacements;
  return buffer;
}

template <class Displacement>
RondoBuffer typed(const void* base, const int* counts, const Displacement* displacements,
                  const MPI_Datatype* types) {
  RondoBuffer buffer = varying(base, counts, displacements, nullptr);
  buffer.types = types;
  buffer.wide_displacements = sizeof(Displacement) > sizeof(int);
  return buffer;
}

RondoArguments exchange(int collective, RondoBuffer send, RondoBuffer receive, int root = 0) {
  return {collective, kRondoBlocking, send, receive, nullptr, root, nullptr};
}

RondoArguments reduction(int collective, const void* send, void* receive, int count,
                         MPI_Datatype type, MPI_Op op, int root = 0) {
  RondoArguments arguments =
      exchange(collective, uniform(send, count, type), uniform(receive, count, type), root);
  arguments.op = op;
  return arguments;
}

}  // namespace

// In the blocking call, `send`, `receive` and `given_op` stand for the buffers and the operator.
#define RONDO_ENQUEUE(arguments, blocking_call)                                        \
  rondo::lib::enqueue(__func__, arguments, comm,                                       \
                      [&]([[maybe_unused]] void* send, [[maybe_unused]] void* receive, \
                          [[maybe_unused]] MPI_Op given_op) { return blocking_call; })

int MPIX_Barrier_enqueue(MPI_Comm comm) {
  return RONDO_ENQUEUE(exchange(kRondoBarrier, {}, {}), PMPI_Barrier(comm));
}

int MPIX_Bcast_enqueue(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  const RondoBuffer data = uniform(buffer, count, datatype);
  return RONDO_ENQUEUE(exchange(kRondoBcast, data, data, root),
                       PMPI_Bcast(receive, count, datatype, root, comm));
}

int MPIX_Allreduce_enqueue(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                           MPI_Op op, MPI_Comm comm) {
  return RONDO_ENQUEUE(reduction(kRondoAllreduce, sendbuf, recvbuf, count, datatype, op),
                       PMPI_Allreduce(send, receive, count, datatype, given_op, comm));
}

int MPIX_Reduce_enqueue(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                        MPI_Op op, int root, MPI_Comm comm) {
  return RONDO_ENQUEUE(reduction(kRondoReduce, sendbuf, recvbuf, count, datatype, op, root),
                       PMPI_Reduce(send, receive, count, datatype, given_op, root, comm));
}

int MPIX_Reduce_scatter_enqueue(const void* sendbuf, void* recvbuf, const int recvcounts[],
                                MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  int rank = 0;
  if (comm != MPI_COMM_NULL) PMPI_Comm_rank(comm, &rank);
  RondoArguments arguments = reduction(kRondoReduceScatter, sendbuf, recvbuf,
                                       recvcounts != nullptr ? recvcounts[rank] : -1, datatype, op);
  arguments.send.counts = recvcounts;
  return RONDO_ENQUEUE(arguments,
                       PMPI_Reduce_scatter(send, receive, recvcounts, datatype, given_op, comm));
}

int MPIX_Reduce_scatter_block_enqueue(const void* sendbuf, void* recvbuf, int recvcount,
                                      MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      reduction(kRondoReduceScatterBlock, sendbuf, recvbuf, recvcount, datatype, op),
      PMPI_Reduce_scatter_block(send, receive, recvcount, datatype, given_op, comm));
}

int MPIX_Scan_enqueue(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                      MPI_Op op, MPI_Comm comm) {
  return RONDO_ENQUEUE(reduction(kRondoScan, sendbuf, recvbuf, count, datatype, op),
                       PMPI_Scan(send, receive, count, datatype, given_op, comm));
}

int MPIX_Exscan_enqueue(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                        MPI_Op op, MPI_Comm comm) {
  return RONDO_ENQUEUE(reduction(kRondoExscan, sendbuf, recvbuf, count, datatype, op),
                       PMPI_Exscan(send, receive, count, datatype, given_op, comm));
}

int MPIX_Allgather_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                           int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoAllgather, uniform(sendbuf, sendcount, sendtype),
               uniform(recvbuf, recvcount, recvtype)),
      PMPI_Allgather(send, sendcount, sendtype, receive, recvcount, recvtype, comm));
}

int MPIX_Allgatherv_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                            void* recvbuf, const int recvcounts[], const int displs[],
                            MPI_Datatype recvtype, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoAllgatherv, uniform(sendbuf, sendcount, sendtype),
               varying(recvbuf, recvcounts, displs, recvtype)),
      PMPI_Allgatherv(send, sendcount, sendtype, receive, recvcounts, displs, recvtype, comm));
}

int MPIX_Gather_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                        int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoGather, uniform(sendbuf, sendcount, sendtype),
               uniform(recvbuf, recvcount, recvtype), root),
      PMPI_Gather(send, sendcount, sendtype, receive, recvcount, recvtype, root, comm));
}

int MPIX_Gatherv_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                         const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                         int root, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoGatherv, uniform(sendbuf, sendcount, sendtype),
               varying(recvbuf, recvcounts, displs, recvtype), root),
      PMPI_Gatherv(send, sendcount, sendtype, receive, recvcounts, displs, recvtype, root, comm));
}

int MPIX_Scatter_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                         int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoScatter, uniform(sendbuf, sendcount, sendtype),
               uniform(recvbuf, recvcount, recvtype), root),
      PMPI_Scatter(send, sendcount, sendtype, receive, recvcount, recvtype, root, comm));
}

int MPIX_Scatterv_enqueue(const void* sendbuf, const int sendcounts[], const int displs[],
                          MPI_Datatype sendtype, void* recvbuf, int recvcount,
                          MPI_Datatype recvtype, int root, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoScatterv, varying(sendbuf, sendcounts, displs, sendtype),
               uniform(recvbuf, recvcount, recvtype), root),
      PMPI_Scatterv(send, sendcounts, displs, sendtype, receive, recvcount, recvtype, root, comm));
}

int MPIX_Alltoall_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                          int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoAlltoall, uniform(sendbuf, sendcount, sendtype),
               uniform(recvbuf, recvcount, recvtype)),
      PMPI_Alltoall(send, sendcount, sendtype, receive, recvcount, recvtype, comm));
}

int MPIX_Alltoallv_enqueue(const void* sendbuf, const int sendcounts[], const int sdispls[],
                           MPI_Datatype sendtype, void* recvbuf, const int recvcounts[],
                           const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm) {
  return RONDO_ENQUEUE(exchange(kRondoAlltoallv, varying(sendbuf, sendcounts, sdispls, sendtype),
                                varying(recvbuf, recvcounts, rdispls, recvtype)),
                       PMPI_Alltoallv(send, sendcounts, sdispls, sendtype, receive, recvcounts,
                                      rdispls, recvtype, comm));
}

int MPIX_Alltoallw_enqueue(const void* sendbuf, const int sendcounts[], const int sdispls[],
                           const MPI_Datatype sendtypes[], void* recvbuf, const int recvcounts[],
                           const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm) {
  return RONDO_ENQUEUE(exchange(kRondoAlltoallw, typed(sendbuf, sendcounts, sdispls, sendtypes),
                                typed(recvbuf, recvcounts, rdispls, recvtypes)),
                       PMPI_Alltoallw(send, sendcounts, sdispls, sendtypes, receive, recvcounts,
                                      rdispls, recvtypes, comm));
}

int MPIX_Neighbor_allgather_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                    void* recvbuf, int recvcount, MPI_Datatype recvtype,
                                    MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoNeighborAllgather, uniform(sendbuf, sendcount, sendtype),
               uniform(recvbuf, recvcount, recvtype)),
      PMPI_Neighbor_allgather(send, sendcount, sendtype, receive, recvcount, recvtype, comm));
}

int MPIX_Neighbor_allgatherv_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                     void* recvbuf, const int recvcounts[], const int displs[],
                                     MPI_Datatype recvtype, MPI_Comm comm) {
  return RONDO_ENQUEUE(exchange(kRondoNeighborAllgatherv, uniform(sendbuf, sendcount, sendtype),
                                varying(recvbuf, recvcounts, displs, recvtype)),
                       PMPI_Neighbor_allgatherv(send, sendcount, sendtype, receive, recvcounts,
                                                displs, recvtype, comm));
}

int MPIX_Neighbor_alltoall_enqueue(const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                   void* recvbuf, int recvcount, MPI_Datatype recvtype,
                                   MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoNeighborAlltoall, uniform(sendbuf, sendcount, sendtype),
               uniform(recvbuf, recvcount, recvtype)),
      PMPI_Neighbor_alltoall(send, sendcount, sendtype, receive, recvcount, recvtype, comm));
}

int MPIX_Neighbor_alltoallv_enqueue(const void* sendbuf, const int sendcounts[],
                                    const int sdispls[], MPI_Datatype sendtype, void* recvbuf,
                                    const int recvcounts[], const int rdispls[],
                                    MPI_Datatype recvtype, MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoNeighborAlltoallv, varying(sendbuf, sendcounts, sdispls, sendtype),
               varying(recvbuf, recvcounts, rdispls, recvtype)),
      PMPI_Neighbor_alltoallv(send, sendcounts, sdispls, sendtype, receive, recvcounts, rdispls,
                              recvtype, comm));
}

int MPIX_Neighbor_alltoallw_enqueue(const void* sendbuf, const int sendcounts[],
                                    const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                                    void* recvbuf, const int recvcounts[], const MPI_Aint rdispls[],
                                    const MPI_Datatype recvtypes[], MPI_Comm comm) {
  return RONDO_ENQUEUE(
      exchange(kRondoNeighborAlltoallw, typed(sendbuf, sendcounts, sdispls, sendtypes),
               typed(recvbuf, recvcounts, rdispls, recvtypes)),
      PMPI_Neighbor_alltoallw(send, sendcounts, sdispls, sendtypes, receive, recvcounts, rdispls,
                              recvtypes, comm));
}

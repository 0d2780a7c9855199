// The argument lists of collectives, each three times: as parameters, captured into a
// RondoArguments, and spread out again from one, `a`.
#pragma once

#include "coll/argument_types.h"

// clang-format off
#define SEND_ONE_PARAMETERS const void* send, Count send_count, MPI_Datatype send_type,
#define SEND_ONE_CAPTURE .send = {.base = (void*)send, .count = send_count, .type = send_type},
#define SEND_ONE_SPREAD a->send.base, a->send.count, a->send.type,
#define RECEIVE_ONE_PARAMETERS void* receive, Count receive_count, MPI_Datatype receive_type,
#define RECEIVE_ONE_CAPTURE .receive = {.base = receive, .count = receive_count, .type = receive_type},
#define RECEIVE_ONE_SPREAD a->receive.base, a->receive.count, a->receive.type,

// The v and w forms, whose displacements and types differ in kind.
#define MANY_PARAMETERS(Base, side, Places, Type) \
  Base side, Counts side##_counts, Places side##_places, Type side##_type,
#define MANY_CAPTURE(side, kinds) \
  .side = {.base = (void*)(side), COUNTS_CAPTURE(side##_counts), \
           DISPLACEMENTS_CAPTURE(side##_places), .kinds = side##_type},
#define MANY_SPREAD(side, kinds) \
  a->side.base, COUNTS_SPREAD(a->side), DISPLACEMENTS_SPREAD(a->side), a->side.kinds,

#define SEND_V_PARAMETERS MANY_PARAMETERS(const void*, send, Displacements, MPI_Datatype)
#define SEND_V_CAPTURE MANY_CAPTURE(send, type)
#define SEND_V_SPREAD MANY_SPREAD(send, type)
#define RECEIVE_V_PARAMETERS MANY_PARAMETERS(void*, receive, Displacements, MPI_Datatype)
#define RECEIVE_V_CAPTURE MANY_CAPTURE(receive, type)
#define RECEIVE_V_SPREAD MANY_SPREAD(receive, type)

#define BARRIER_PARAMETERS
#define BARRIER_CAPTURE
#define BARRIER_SPREAD

#define REDUCTION_PARAMETERS const void* send, void* receive, Count count, MPI_Datatype type, MPI_Op op,
#define REDUCTION_CAPTURE \
  .send = {.base = (void*)send, .count = count, .type = type}, \
  .receive = {.base = receive, .count = count, .type = type}, .op = op,
#define REDUCTION_SPREAD a->send.base, a->receive.base, a->receive.count, a->receive.type, a->op,

#define REDUCE_PARAMETERS REDUCTION_PARAMETERS int root,
#define REDUCE_CAPTURE REDUCTION_CAPTURE .root = root,
#define REDUCE_SPREAD REDUCTION_SPREAD a->root,

#define REDUCE_SCATTER_PARAMETERS \
  const void* send, void* receive, Counts counts, MPI_Datatype type, MPI_Op op,
#define REDUCE_SCATTER_CAPTURE \
  .send = {.base = (void*)send, COUNTS_CAPTURE(counts), .type = type}, \
  .receive = {.base = receive, .count = COUNT_AT(counts, ompi_comm_rank(comm)), .type = type}, .op = op,
#define REDUCE_SCATTER_SPREAD \
  a->send.base, a->receive.base, COUNTS_SPREAD(a->send), a->receive.type, a->op,

#define BCAST_PARAMETERS void* buffer, Count count, MPI_Datatype type, int root,
#define BCAST_CAPTURE \
  .send = {.base = buffer, .count = count, .type = type}, \
  .receive = {.base = buffer, .count = count, .type = type}, .root = root,
#define BCAST_SPREAD RECEIVE_ONE_SPREAD a->root,

#define BLOCKS_PARAMETERS SEND_ONE_PARAMETERS RECEIVE_ONE_PARAMETERS
#define BLOCKS_CAPTURE SEND_ONE_CAPTURE RECEIVE_ONE_CAPTURE
#define BLOCKS_SPREAD SEND_ONE_SPREAD RECEIVE_ONE_SPREAD

#define ROOTED_BLOCKS_PARAMETERS BLOCKS_PARAMETERS int root,
#define ROOTED_BLOCKS_CAPTURE BLOCKS_CAPTURE .root = root,
#define ROOTED_BLOCKS_SPREAD BLOCKS_SPREAD a->root,

#define ALLGATHERV_PARAMETERS SEND_ONE_PARAMETERS RECEIVE_V_PARAMETERS
#define ALLGATHERV_CAPTURE SEND_ONE_CAPTURE RECEIVE_V_CAPTURE
#define ALLGATHERV_SPREAD SEND_ONE_SPREAD RECEIVE_V_SPREAD

#define GATHERV_PARAMETERS ALLGATHERV_PARAMETERS int root,
#define GATHERV_CAPTURE ALLGATHERV_CAPTURE .root = root,
#define GATHERV_SPREAD ALLGATHERV_SPREAD a->root,

#define SCATTERV_PARAMETERS SEND_V_PARAMETERS RECEIVE_ONE_PARAMETERS int root,
#define SCATTERV_CAPTURE SEND_V_CAPTURE RECEIVE_ONE_CAPTURE .root = root,
#define SCATTERV_SPREAD SEND_V_SPREAD RECEIVE_ONE_SPREAD a->root,

#define ALLTOALLV_PARAMETERS SEND_V_PARAMETERS RECEIVE_V_PARAMETERS
#define ALLTOALLV_CAPTURE SEND_V_CAPTURE RECEIVE_V_CAPTURE
#define ALLTOALLV_SPREAD SEND_V_SPREAD RECEIVE_V_SPREAD

#define ALLTOALLW_PARAMETERS \
  MANY_PARAMETERS(const void*, send, Displacements, const MPI_Datatype*) \
  MANY_PARAMETERS(void*, receive, Displacements, const MPI_Datatype*)
#define ALLTOALLW_CAPTURE MANY_CAPTURE(send, types) MANY_CAPTURE(receive, types)
#define ALLTOALLW_SPREAD MANY_SPREAD(send, types) MANY_SPREAD(receive, types)

#define NEIGHBOR_ALLTOALLW_PARAMETERS \
  MANY_PARAMETERS(const void*, send, NeighborDisplacements, const MPI_Datatype*) \
  MANY_PARAMETERS(void*, receive, NeighborDisplacements, const MPI_Datatype*)
#define NEIGHBOR_ALLTOALLW_CAPTURE ALLTOALLW_CAPTURE
#define NEIGHBOR_ALLTOALLW_SPREAD ALLTOALLW_SPREAD
// clang-format on

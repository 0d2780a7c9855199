#include "model/collectives.h"

#include <rondo.h>

#include <stdexcept>

#if OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT(name) MPIX_##name##_init
#else
#define PERSISTENT(name) MPI_##name##_init
#endif

#define CALL_WITH_INTS(name, nonblocking, ...)      \
  (a.form == Form::kQueued                          \
       ? MPIX_##name##_enqueue(__VA_ARGS__, a.comm) \
       : call_in_form(a, MPI_##name, MPI_##nonblocking, PERSISTENT(name), __VA_ARGS__))
#if MPI_VERSION >= 4
#define CALL(name, nonblocking, ...)                                                              \
  (a.large && a.form != Form::kQueued                                                             \
       ? call_in_form(a, MPI_##name##_c, MPI_##nonblocking##_c, MPI_##name##_init_c, __VA_ARGS__) \
       : CALL_WITH_INTS(name, nonblocking, __VA_ARGS__))
#else
#define CALL CALL_WITH_INTS
#endif

#define COUNTS(side) \
  EitherWidth<MPI_Count> { a.side.counts, a.side.large_counts }
#define PLACES(side) \
  EitherWidth<MPI_Aint> { a.side.displacements, a.side.large_displacements }
#define UNIFORM(side) a.side.buffer, a.side.count, a.side.type
#define VARYING(side) a.side.buffer, COUNTS(side), PLACES(side), a.side.type
#define TYPED(side) a.side.buffer, COUNTS(side), PLACES(side), a.side.types
#define REDUCTION a.send.buffer, a.receive.buffer, a.common.count, a.common.type, a.op
#define ROW(name, nonblocking, route, payload, counts, ...)                     \
  Collective {                                                                  \
#name, Route::route, Payload::payload, Counts::counts,                      \
        [](const Arguments& a) { return CALL(name, nonblocking, __VA_ARGS__); } \
  }

namespace rondo::test {
namespace {

// An array that becomes whichever a function takes.
template <class Wide>
struct EitherWidth {
  const int* ints;
  const Wide* wide;

  operator const int*() const { return ints; }
  operator const Wide*() const { return wide; }
};

template <class Blocking, class Nonblocking, class Persistent, class... Leading>
int call_in_form(const Arguments& a, Blocking blocking, Nonblocking nonblocking,
                 Persistent persistent, Leading... leading) {
  switch (a.form) {
    case Form::kBlocking: return blocking(leading..., a.comm);
    case Form::kNonblocking: return nonblocking(leading..., a.comm, a.request);
    default: return persistent(leading..., a.comm, MPI_INFO_NULL, a.request);
  }
}

}  // namespace

const std::vector<Collective>& collectives() {
  static const std::vector<Collective> table{
      ROW(Allreduce, Iallreduce, kAllToAll, kReduced, kUniform, REDUCTION),
      ROW(Reduce, Ireduce, kAllToRoot, kReduced, kUniform, REDUCTION, a.root),
      ROW(Reduce_scatter, Ireduce_scatter, kAllToAll, kReducedShares, kVarying, a.send.buffer,
          a.receive.buffer, COUNTS(common), a.common.type, a.op),
      ROW(Reduce_scatter_block, Ireduce_scatter_block, kAllToAll, kReducedShares, kUniform,
          REDUCTION),
      ROW(Scan, Iscan, kToSelfAndHigher, kReduced, kUniform, REDUCTION),
      ROW(Exscan, Iexscan, kToHigher, kReduced, kUniform, REDUCTION),
      ROW(Bcast, Ibcast, kRootToOthers, kShared, kUniform, UNIFORM(common), a.root),
      ROW(Allgather, Iallgather, kAllToAll, kShared, kUniform, UNIFORM(send), UNIFORM(receive)),
      ROW(Allgatherv, Iallgatherv, kAllToAll, kShared, kVarying, UNIFORM(send), VARYING(receive)),
      ROW(Gather, Igather, kAllToRoot, kShared, kUniform, UNIFORM(send), UNIFORM(receive), a.root),
      ROW(Gatherv, Igatherv, kAllToRoot, kShared, kVarying, UNIFORM(send), VARYING(receive),
          a.root),
      ROW(Scatter, Iscatter, kRootToAll, kPersonal, kUniform, UNIFORM(send), UNIFORM(receive),
          a.root),
      ROW(Scatterv, Iscatterv, kRootToAll, kPersonal, kVarying, VARYING(send), UNIFORM(receive),
          a.root),
      ROW(Alltoall, Ialltoall, kAllToAll, kPersonal, kUniform, UNIFORM(send), UNIFORM(receive)),
      ROW(Alltoallv, Ialltoallv, kAllToAll, kPersonal, kVarying, VARYING(send), VARYING(receive)),
      ROW(Alltoallw, Ialltoallw, kAllToAll, kPersonal, kTyped, TYPED(send), TYPED(receive)),
      ROW(Neighbor_allgather, Ineighbor_allgather, kToNeighbors, kShared, kUniform, UNIFORM(send),
          UNIFORM(receive)),
      ROW(Neighbor_allgatherv, Ineighbor_allgatherv, kToNeighbors, kShared, kVarying, UNIFORM(send),
          VARYING(receive)),
      ROW(Neighbor_alltoall, Ineighbor_alltoall, kToNeighbors, kPersonal, kUniform, UNIFORM(send),
          UNIFORM(receive)),
      ROW(Neighbor_alltoallv, Ineighbor_alltoallv, kToNeighbors, kPersonal, kVarying, VARYING(send),
          VARYING(receive)),
      ROW(Neighbor_alltoallw, Ineighbor_alltoallw, kToNeighbors, kPersonal, kTyped, TYPED(send),
          TYPED(receive)),
      {"Reduce_local", Route::kLocal, Payload::kReduced, Counts::kUniform,
       [](const Arguments& a) { return MPI_Reduce_local(REDUCTION); }},
  };
  return table;
}

const Collective& collective_named(const std::string& name) {
  for (const Collective& collective : collectives()) {
    if (collective.name == name) return collective;
  }
  throw std::invalid_argument("no collective is named " + name);
}

}  // namespace rondo::test

// The arguments of any collective, as a component's entry points pass them on. This is also C.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/collective.h"

// In the order of rondo::Collective and rondo::Form.
#define RONDO_ENUMERATOR(name, ...) kRondo##name,
enum { RONDO_COLLECTIVES(RONDO_ENUMERATOR) kRondoReduceLocal };
#undef RONDO_ENUMERATOR
enum { kRondoBlocking, kRondoNonblocking, kRondoPersistent };

// One buffer argument of any collective. Whatever MPI ignores on this rank may be garbage.
struct RondoBuffer {
  void* base;
  int64_t count;
  MPI_Datatype type;
  const void* counts;
  const void* displacements;  // in extents or, with `types`, in bytes
  const MPI_Datatype* types;
  // Whether those arrays hold 64-bit numbers and not ints.
  bool wide_counts;
  bool wide_displacements;
};

struct RondoArguments {
  int collective;
  int form;
  struct RondoBuffer send;
  struct RondoBuffer receive;
  MPI_Op op;
  int root;
  MPI_Info info;
};

static inline int64_t rondo_number_at(const void* array, bool wide, int index) {
  return wide ? ((const int64_t*)array)[index] : ((const int*)array)[index];
}

// Communicator creation issues these from Open MPI's progress loop, at moments that differ by rank.
// They cannot be told from a program's own, so none of them asks or has a position in
// the communicator's order.
static inline bool rondo_may_be_context_id_round(const struct RondoArguments* a) {
  return a->form == kRondoNonblocking && a->collective == kRondoAllreduce &&
         a->receive.count == 1 && a->receive.type == MPI_INT &&
         (a->op == MPI_MAX || a->op == MPI_MIN);
}

struct RondoCommunicatorInfo {
  MPI_Comm handle;
  int rank;
  int size;
  int peers;  // the size of the remote group, if there is one
  bool inter;
};

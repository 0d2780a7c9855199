// Recent calls that went straight to Open MPI. Small host collectives take a few hundred
// nanoseconds, so one that repeats is recognised in its entry point, where its arguments are still
// in registers and most of these tests fold away.
#pragma once

#include "coll/glue.h"
#include "cuda/host_ranges.h"

#define RONDO_IN_ENTRY_POINT static inline __attribute__((always_inline))

// What MPI ignores may be garbage, which can only spoil a match.
struct RondoKnownCall {
  uint32_t kind;  // 0 if there is none
  int root;
  MPI_Op op;
  MPI_Datatype send_type;
  MPI_Datatype receive_type;
  int64_t send_count;
  int64_t receive_count;
  uint16_t* skips;  // of its schedule of asks, or null if it never asks
  int64_t total;
};

enum { kRondoKnownCalls = 8 };

struct RondoHostMemo {
  int shared_counts;  // the length of an array of counts that all ranks have alike
  bool checks;        // each hit, for tests
  struct RondoCommunicator* communicator;
  struct RondoKnownCall calls[kRondoKnownCalls];
};

RONDO_IN_ENTRY_POINT struct RondoKnownCall* memo_entry(struct RondoHostMemo* memo,
                                                       const struct RondoArguments* a) {
  const unsigned mix = (unsigned)(2 * a->collective + a->form) + (unsigned)a->receive.count;
  return &memo->calls[mix % kRondoKnownCalls];
}

RONDO_IN_ENTRY_POINT uint32_t memo_kind(const struct RondoArguments* a) {
  return (uint32_t)(a->collective + 1) << 4 | (uint32_t)a->form << 2 |
         (uint32_t)(a->send.base == MPI_IN_PLACE) << 1 | (a->receive.base == MPI_IN_PLACE);
}

// The total of its counts, which is all in its arrays that bears on whether a call asks.
RONDO_IN_ENTRY_POINT int64_t memo_total(const struct RondoHostMemo* memo,
                                        const struct RondoArguments* a) {
  if (a->collective != kRondoAllgatherv && a->collective != kRondoReduceScatter) return 0;
  const struct RondoBuffer buffer = a->collective == kRondoAllgatherv ? a->receive : a->send;
  int64_t total = 0;
  for (int rank = 0; rank < memo->shared_counts; ++rank) {
    total += rondo_number_at(buffer.counts, buffer.wide_counts, rank);
  }
  return total;
}

RONDO_IN_ENTRY_POINT bool memo_is_host(const void* base) {
  return rondo_on_heap_or_stack((uint64_t)base) || base == NULL || base == MPI_IN_PLACE ||
         !rondo_on_device(base);
}

// Of an Alltoallw. Its other blocks are within an int's reach, and so far from all device memory.
RONDO_IN_ENTRY_POINT bool memo_first_block_is_host(struct RondoBuffer buffer) {
  if (buffer.base == MPI_IN_PLACE) return true;
  if (buffer.base == MPI_BOTTOM || buffer.wide_displacements ||
      rondo_number_at(buffer.counts, buffer.wide_counts, 0) == 0) {
    return false;
  }
  struct RondoTypeInfo type;
  rondo_type_info(buffer.types[0], &type);
  const int64_t offset = rondo_number_at(buffer.displacements, false, 0) + type.true_begin;
  return type.size != 0 && type.contiguous &&
         rondo_on_heap_or_stack((uint64_t)buffer.base + (uint64_t)offset);
}

// With displacements, a base may lie outside its buffer, so it proves nothing unless it is far from
// all device memory. With an array of types, not even then.
RONDO_IN_ENTRY_POINT bool memo_arrays_are_host(const struct RondoArguments* a) {
  const bool in_reach_of_host_only =
      a->send.types == NULL && a->receive.types == NULL &&
      (a->send.base == MPI_IN_PLACE || rondo_on_heap_or_stack((uint64_t)a->send.base)) &&
      (a->receive.base == MPI_IN_PLACE || rondo_on_heap_or_stack((uint64_t)a->receive.base));
  if (in_reach_of_host_only) return true;
  if (a->collective == kRondoAlltoallw && memo_first_block_is_host(a->send) &&
      memo_first_block_is_host(a->receive)) {
    return true;
  }
  return !rondo_cuda_is_initialised();
}

// If the call is a known one, on host buffers again, and need not ask, counts it in its schedule.
RONDO_IN_ENTRY_POINT bool memo_lets_pass(struct RondoHostMemo* memo,
                                         const struct RondoArguments* a) {
  // These two may come from several threads at once, and are never noted.
  if (a->collective == kRondoReduceLocal || rondo_may_be_context_id_round(a)) return false;
  const struct RondoKnownCall* known = memo_entry(memo, a);
  if (known->kind != memo_kind(a) || known->root != a->root || known->op != a->op ||
      known->send_type != a->send.type || known->receive_type != a->receive.type ||
      known->send_count != a->send.count || known->receive_count != a->receive.count) {
    return false;
  }
  if (a->send.counts != NULL || a->receive.counts != NULL) {
    if (known->total != memo_total(memo, a) || !memo_arrays_are_host(a)) return false;
  } else if (!memo_is_host(a->send.base) ||
             (a->collective != kRondoBcast && !memo_is_host(a->receive.base))) {
    return false;
  }
  if (memo->checks) rondo_check_known_call(memo->communicator, *a, known->skips);
  if (known->skips == NULL) return true;
  if (*known->skips == 0) return false;
  --*known->skips;
  return true;
}

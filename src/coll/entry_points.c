// The functions in the module's slots, and the way on to those of the component beneath.
#include "coll/module.h"

#include "coll/argument_lists.h"

// The module of the innermost blocking call that this thread has passed to a component beneath.
// That component's own calls come back through the top of the table, with buffers that differ by
// rank.
static _Thread_local const struct RondoModule* passing_down;

// What components beneath call for themselves goes straight back down, as do known host calls.
RONDO_IN_ENTRY_POINT bool passes(struct RondoModule* module, const struct RondoArguments* a) {
  const struct RondoModule* outer = passing_down;
  if (outer != NULL && ((a->form == kRondoBlocking && outer == module) || module->serves_han)) {
    return true;
  }
  if (!memo_lets_pass(&module->memo, a)) return false;
  // An atomic addition waits for all earlier stores, the last call's messages among them.
  if (opal_using_threads()) {
    __atomic_fetch_add(rondo_host_calls, 1, __ATOMIC_RELAXED);
  } else {
    const uint64_t before = __atomic_load_n(rondo_host_calls, __ATOMIC_RELAXED);
    __atomic_store_n(rondo_host_calls, before + 1, __ATOMIC_RELAXED);
  }
  return true;
}

#define SWAP(slot)                                  \
  do {                                              \
    __typeof__(table->slot) in_table = table->slot; \
    table->slot = module->previous.slot;            \
    module->previous.slot = in_table;               \
  } while (0)

// For the length of a blocking call, the component beneath has its slot back. Where coll/han finds
// that it cannot serve a communicator, it puts another component there; it would otherwise find
// that anew, with an Allreduce, at every Allgather.
#define DEFINE_WAYS_DOWN(Name, name, LIST, ...)                                                    \
  RONDO_IN_ENTRY_POINT int beneath_##name(struct RondoModule* module,                              \
                                          const struct RondoArguments* a) {                        \
    (void)a;                                                                                       \
    mca_coll_base_comm_coll_t* table = module->comm->c_coll;                                       \
    const struct RondoModule* outer = passing_down;                                                \
    passing_down = module;                                                                         \
    SWAP(coll_##name);                                                                             \
    SWAP(coll_##name##_module);                                                                    \
    const int result =                                                                             \
        table->coll_##name(LIST##_SPREAD module->comm, table->coll_##name##_module);               \
    SWAP(coll_##name);                                                                             \
    SWAP(coll_##name##_module);                                                                    \
    passing_down = outer;                                                                          \
    return result;                                                                                 \
  }                                                                                                \
  RONDO_IN_ENTRY_POINT int beneath_i##name(const struct RondoModule* module,                       \
                                           const struct RondoArguments* a, MPI_Request* request) { \
    (void)a;                                                                                       \
    return module->previous.coll_i##name(LIST##_SPREAD module->comm, request,                      \
                                         module->previous.coll_i##name##_module);                  \
  }                                                                                                \
  RONDO_IN_ENTRY_POINT int beneath_##name##_init(                                                  \
      const struct RondoModule* module, const struct RondoArguments* a, MPI_Request* request) {    \
    return module->previous.coll_##name##_init(LIST##_SPREAD module->comm, a->info, request,       \
                                               module->previous.coll_##name##_init_module);        \
  }
RONDO_COLLECTIVES(DEFINE_WAYS_DOWN)

// Any number of threads may be in this one at once, and it calls nothing back.
static int beneath_reduce_local(const struct RondoModule* module, const struct RondoArguments* a) {
  return module->previous.coll_reduce_local(
      REDUCTION_SPREAD module->previous.coll_reduce_local_module);
}

int rondo_call_previous(struct RondoModule* module, const struct RondoArguments* a,
                        MPI_Request* request) {
#define CALL_BENEATH(Name, name, ...)                                         \
  case kRondo##Name:                                                          \
    if (a->form == kRondoBlocking) return beneath_##name(module, a);          \
    return a->form == kRondoNonblocking ? beneath_i##name(module, a, request) \
                                        : beneath_##name##_init(module, a, request);
  switch (a->collective) {
    RONDO_COLLECTIVES(CALL_BENEATH)
    default: return beneath_reduce_local(module, a);
  }
}

#define ARGUMENTS(Name, Form, ...) \
  (&(struct RondoArguments){.collective = kRondo##Name, .form = kRondo##Form, __VA_ARGS__})

// The arguments are spelled twice, so that only the slower way puts them in memory.
#define ENTER(Name, Form, request, way_down, ...)                      \
  struct RondoModule* module = (struct RondoModule*)base;              \
  const struct RondoArguments* a = ARGUMENTS(Name, Form, __VA_ARGS__); \
  return passes(module, a)                                             \
             ? (way_down)                                              \
             : rondo_call(module->state, ARGUMENTS(Name, Form, __VA_ARGS__), request)

#define DEFINE_ENTRY_POINTS(Name, name, LIST, ...)                                            \
  static int entry_##name(LIST##_PARAMETERS MPI_Comm comm, mca_coll_base_module_t* base) {    \
    (void)comm;                                                                               \
    ENTER(Name, Blocking, NULL, beneath_##name(module, a), LIST##_CAPTURE);                   \
  }                                                                                           \
  static int entry_i##name(LIST##_PARAMETERS MPI_Comm comm, MPI_Request* request,             \
                           mca_coll_base_module_t* base) {                                    \
    (void)comm;                                                                               \
    ENTER(Name, Nonblocking, request, beneath_i##name(module, a, request), LIST##_CAPTURE);   \
  }                                                                                           \
  static int entry_##name##_init(LIST##_PARAMETERS MPI_Comm comm, MPI_Info info,              \
                                 MPI_Request* request, mca_coll_base_module_t* base) {        \
    (void)comm;                                                                               \
    ENTER(Name, Persistent, request, beneath_##name##_init(module, a, request), .info = info, \
          LIST##_CAPTURE);                                                                    \
  }
RONDO_COLLECTIVES(DEFINE_ENTRY_POINTS)

static int entry_reduce_local(REDUCTION_PARAMETERS mca_coll_base_module_t* base) {
  ENTER(ReduceLocal, Blocking, NULL, beneath_reduce_local(module, a), REDUCTION_CAPTURE);
}

void rondo_fill_slots(mca_coll_base_module_t* module) {
#define FILL_SLOT(slot) module->coll_##slot = entry_##slot;
#define FILL_SLOTS(Name, name, ...) RONDO_SLOTS(FILL_SLOT, name)
  RONDO_COLLECTIVES(FILL_SLOTS)
  FILL_SLOT(reduce_local)
}

// The functions in the module's slots, and the way on to those of the component beneath.
#include "coll/module.h"

#include "coll/argument_lists.h"

// Blocking calls to components beneath that this thread is in.
static _Thread_local unsigned calls_beneath;

// What those components call for themselves goes straight back down.
static inline int enter(mca_coll_base_module_t* base, const struct RondoArguments* arguments,
                        MPI_Request* request) {
  struct RondoModule* module = (struct RondoModule*)base;
  const bool internal = (arguments->form == kRondoBlocking && module->nested) ||
                        (module->serves_han && calls_beneath != 0);
  return internal ? rondo_call_previous(module, arguments, request)
                  : rondo_call(module->state, arguments, request);
}

#define ARGUMENTS(Name, Form, ...) \
  (&(struct RondoArguments){.collective = kRondo##Name, .form = kRondo##Form, __VA_ARGS__})

#define DEFINE_ENTRY_POINTS(Name, name, LIST, ...)                                            \
  static int entry_##name(LIST##_PARAMETERS MPI_Comm comm, mca_coll_base_module_t* module) {  \
    (void)comm;                                                                               \
    return enter(module, ARGUMENTS(Name, Blocking, LIST##_CAPTURE), NULL);                    \
  }                                                                                           \
  static int entry_i##name(LIST##_PARAMETERS MPI_Comm comm, MPI_Request* request,             \
                           mca_coll_base_module_t* module) {                                  \
    (void)comm;                                                                               \
    return enter(module, ARGUMENTS(Name, Nonblocking, LIST##_CAPTURE), request);              \
  }                                                                                           \
  static int entry_##name##_init(LIST##_PARAMETERS MPI_Comm comm, MPI_Info info,              \
                                 MPI_Request* request, mca_coll_base_module_t* module) {      \
    (void)comm;                                                                               \
    return enter(module, ARGUMENTS(Name, Persistent, .info = info, LIST##_CAPTURE), request); \
  }
RONDO_COLLECTIVES(DEFINE_ENTRY_POINTS)

static int entry_reduce_local(REDUCTION_PARAMETERS mca_coll_base_module_t* module) {
  return enter(module, ARGUMENTS(ReduceLocal, Blocking, REDUCTION_CAPTURE), NULL);
}

void rondo_fill_slots(mca_coll_base_module_t* module) {
#define FILL_SLOT(slot) module->coll_##slot = entry_##slot;
#define FILL_SLOTS(Name, name, ...) RONDO_SLOTS(FILL_SLOT, name)
  RONDO_COLLECTIVES(FILL_SLOTS)
  FILL_SLOT(reduce_local)
}

// For the length of the call, the component beneath has its slot back. Where coll/han finds that it
// cannot serve a communicator, it puts another component there; it would otherwise find that anew,
// with an Allreduce, at every Allgather.
static int call_blocking(struct RondoModule* module, const struct RondoArguments* a) {
  mca_coll_base_comm_coll_t* table = module->comm->c_coll;
  mca_coll_base_comm_coll_t* previous = &module->previous;
#define SWAP(slot)                                  \
  {                                                 \
    __typeof__(table->slot) in_table = table->slot; \
    table->slot = previous->slot;                   \
    previous->slot = in_table;                      \
  }
#define SWAP_SLOT(name) SWAP(coll_##name) SWAP(coll_##name##_module)
#define CALL_BLOCKING(Name, name, LIST, ...)                                         \
  case kRondo##Name: {                                                               \
    SWAP_SLOT(name)                                                                  \
    const int result =                                                               \
        table->coll_##name(LIST##_SPREAD module->comm, table->coll_##name##_module); \
    SWAP_SLOT(name)                                                                  \
    return result;                                                                   \
  }
  switch (a->collective) {
    RONDO_COLLECTIVES(CALL_BLOCKING)
    default: return MPI_ERR_INTERN;
  }
}

static int call_with_request(const struct RondoModule* module, const struct RondoArguments* a,
                             MPI_Request* request) {
  const mca_coll_base_comm_coll_t* previous = &module->previous;
#define CALL_WITH_REQUEST(Name, name, LIST, ...)                                            \
  case kRondo##Name:                                                                        \
    return a->form == kRondoNonblocking                                                     \
               ? previous->coll_i##name(LIST##_SPREAD module->comm, request,                \
                                        previous->coll_i##name##_module)                    \
               : previous->coll_##name##_init(LIST##_SPREAD module->comm, a->info, request, \
                                              previous->coll_##name##_init_module);
  switch (a->collective) {
    RONDO_COLLECTIVES(CALL_WITH_REQUEST)
    default: return MPI_ERR_INTERN;
  }
}

int rondo_call_previous(struct RondoModule* module, const struct RondoArguments* a,
                        MPI_Request* request) {
  if (a->form != kRondoBlocking) return call_with_request(module, a, request);
  // Any number of threads may be in this one at once, and it calls nothing back.
  if (a->collective == kRondoReduceLocal) {
    return module->previous.coll_reduce_local(
        REDUCTION_SPREAD module->previous.coll_reduce_local_module);
  }
  const bool was_nested = module->nested;
  module->nested = true;
  ++calls_beneath;
  const int result = call_blocking(module, a);
  --calls_beneath;
  module->nested = was_nested;
  return result;
}

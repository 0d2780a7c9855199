// What the files of mca_pml_rondo.so share.
#pragma once

// Open MPI's configuration must come before its other headers.
#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/pml.h"
#include "pml/glue.h"

// The PML that Open MPI chose, and Rondo's side.
extern mca_pml_base_module_t rondo_real_pml;
extern struct RondoPmlServices rondo_services;
extern opal_jobid_t rondo_job;

static inline int rondo_process_of(MPI_Comm communicator, int rank) {
  if (rank < 0) return -1;
  if (communicator == MPI_COMM_WORLD) return rank;
  const opal_process_name_t name = ompi_group_get_proc_name(communicator->c_remote_group, rank);
  return name.jobid == rondo_job ? (int)name.vpid : -1;
}

// An empty message gets no address. Open MPI would look at it all the same, and with stream-ordered
// or virtual memory, 5.0.7 then pops the program's CUDA context.
static inline struct RondoMessage rondo_message(const void* buffer, size_t count, MPI_Datatype type,
                                                int peer, int tag, MPI_Comm communicator) {
  const opal_datatype_t* base = &type->super;
  const ptrdiff_t extent = base->ub - base->lb;
  const size_t bytes = count * base->size;
  const ptrdiff_t reach = (ptrdiff_t)(count - 1) * extent;
  return (struct RondoMessage){
      .buffer = bytes != 0 ? (void*)buffer : NULL,
      .count = count,
      .type = type,
      .peer = peer,
      .tag = tag,
      .communicator = communicator,
      .process = rondo_process_of(communicator, peer),
      .bytes = bytes,
      .first = (uint64_t)buffer + (uint64_t)(base->true_lb + (reach < 0 ? reach : 0)),
      .last = (uint64_t)buffer + (uint64_t)(base->true_ub + (reach > 0 ? reach : 0)) - 1,
      .is_contiguous = (base->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0 &&
                       base->true_ub - base->true_lb == (ptrdiff_t)base->size &&
                       (count == 1 || extent == (ptrdiff_t)base->size)};
}

// A status has no source if its receive was cancelled, or has failed other than by truncation.
// `asked` is null for a request whose source is of no interest.
static inline struct RondoOutcome rondo_outcome(const MPI_Status* status, int error,
                                                const struct RondoMessage* asked) {
  int process = -1;
  if (asked != NULL && !status->_cancelled && (error == MPI_SUCCESS || error == MPI_ERR_TRUNCATE)) {
    process = asked->peer != MPI_ANY_SOURCE
                  ? asked->process
                  : rondo_process_of(asked->communicator, status->MPI_SOURCE);
  }
  return (struct RondoOutcome){.source = status->MPI_SOURCE,
                               .process = process,
                               .tag = status->MPI_TAG,
                               .error = error,
                               .bytes = status->_ucount,
                               .is_cancelled = status->_cancelled != 0};
}

static inline struct RondoOutcome rondo_outcome_of_probe(const MPI_Status* status,
                                                         MPI_Comm communicator) {
  const struct RondoMessage anyone = {.peer = MPI_ANY_SOURCE, .communicator = communicator};
  return rondo_outcome(status, MPI_SUCCESS, &anyone);
}

// Leaves MPI_ERROR alone, as calls that complete one request must.
static inline void rondo_fill_status(MPI_Status* status, const struct RondoOutcome* outcome) {
  if (status == MPI_STATUS_IGNORE) return;
  status->MPI_SOURCE = outcome->source;
  status->MPI_TAG = outcome->tag;
  status->_ucount = outcome->bytes;
  status->_cancelled = outcome->is_cancelled;
}

// entry_points.c
void rondo_fill_entry_points(mca_pml_base_module_t* pml);

// beneath.c
const struct RondoPmlBeneath* rondo_describe_beneath(const struct RondoPmlSettings* settings);

// request.c
enum RondoDirection { kRondoSend, kRondoReceive };
// An inactive request, or null if memory has run out.
MPI_Request rondo_new_request(const struct RondoMessage* message, enum RondoDirection direction,
                              bool is_persistent);
void rondo_activate(MPI_Request request);
// Makes a request and starts it.
int rondo_begin(const struct RondoMessage* message, enum RondoDirection direction,
                MPI_Message* matched, MPI_Request* request);
// Waits for a request of either kind, and frees it whatever its error.
int rondo_await(MPI_Request request, MPI_Status* status);
void rondo_complete(MPI_Request request, const struct RondoOutcome* outcome);
// Has Open MPI's progress loop call Rondo's from now on.
void rondo_join_progress(void);
void rondo_leave_progress(void);

// overrides.c
void rondo_override_functions(void);
void rondo_end_overrides(void);

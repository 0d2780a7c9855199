// The PML's functions. Most host sends and blocking host receives go straight to the PML beneath.
#include "pml/component/wrapper.h"

#include "ompi/message/message.h"
#include "opal/runtime/opal_progress.h"

// Collectives use negative tags, which no wildcard matches, and never have device buffers.
static bool is_internal(int tag) { return tag < MPI_ANY_TAG; }

static struct RondoMessage with_mode(struct RondoMessage message, mca_pml_base_send_mode_t mode) {
  if (mode == MCA_PML_BASE_SEND_SYNCHRONOUS) message.mode = kRondoSynchronous;
  if (mode == MCA_PML_BASE_SEND_BUFFERED) message.mode = kRondoBuffered;
  return message;
}

static int persist(const struct RondoMessage* message, enum RondoDirection direction,
                   MPI_Request* request) {
  *request = rondo_new_request(message, direction, true);
  return *request != NULL ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

static int block_on(const struct RondoMessage* message, enum RondoDirection direction,
                    MPI_Message* matched, MPI_Status* status) {
  MPI_Request request = NULL;
  const int error = rondo_begin(message, direction, matched, &request);
  return error != OMPI_SUCCESS ? error : rondo_await(request, status);
}

static int isend(const void* buffer, size_t count, MPI_Datatype type, int peer, int tag,
                 mca_pml_base_send_mode_t mode, MPI_Comm comm, MPI_Request* request) {
  if (!is_internal(tag)) {
    const struct RondoMessage message =
        with_mode(rondo_message(buffer, count, type, peer, tag, comm), mode);
    if (!rondo_services.passes(&message, false))
      return rondo_begin(&message, kRondoSend, NULL, request);
    buffer = message.buffer;
  }
  return rondo_real_pml.pml_isend(buffer, count, type, peer, tag, mode, comm, request);
}

static int blocking_send(const void* buffer, size_t count, MPI_Datatype type, int peer, int tag,
                         mca_pml_base_send_mode_t mode, MPI_Comm comm) {
  if (!is_internal(tag)) {
    const struct RondoMessage message =
        with_mode(rondo_message(buffer, count, type, peer, tag, comm), mode);
    if (!rondo_services.passes(&message, false))
      return block_on(&message, kRondoSend, NULL, MPI_STATUS_IGNORE);
    buffer = message.buffer;
  }
  return rondo_real_pml.pml_send(buffer, count, type, peer, tag, mode, comm);
}

static int isend_init(const void* buffer, size_t count, MPI_Datatype type, int peer, int tag,
                      mca_pml_base_send_mode_t mode, MPI_Comm comm, MPI_Request* request) {
  if (!is_internal(tag)) {
    const struct RondoMessage message =
        with_mode(rondo_message(buffer, count, type, peer, tag, comm), mode);
    if (!rondo_services.passes(&message, true)) return persist(&message, kRondoSend, request);
    buffer = message.buffer;
  }
  return rondo_real_pml.pml_isend_init(buffer, count, type, peer, tag, mode, comm, request);
}

static int irecv(void* buffer, size_t count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                 MPI_Request* request) {
  if (is_internal(tag))
    return rondo_real_pml.pml_irecv(buffer, count, type, peer, tag, comm, request);
  const struct RondoMessage message = rondo_message(buffer, count, type, peer, tag, comm);
  return rondo_begin(&message, kRondoReceive, NULL, request);
}

static int irecv_init(void* buffer, size_t count, MPI_Datatype type, int peer, int tag,
                      MPI_Comm comm, MPI_Request* request) {
  if (is_internal(tag))
    return rondo_real_pml.pml_irecv_init(buffer, count, type, peer, tag, comm, request);
  const struct RondoMessage message = rondo_message(buffer, count, type, peer, tag, comm);
  return persist(&message, kRondoReceive, request);
}

static int receive_what_is_marked(const struct RondoMessage* message,
                                  const struct RondoOutcome* marker, MPI_Status* status) {
  MPI_Request request = rondo_new_request(message, kRondoReceive, false);
  if (request == NULL) return OMPI_ERR_OUT_OF_RESOURCE;
  rondo_activate(request);
  rondo_services.take_over(message, request, marker);
  return rondo_await(request, status);
}

// With threads, Rondo must know of every receive from the moment that it can match.
static int blocking_receive(void* buffer, size_t count, MPI_Datatype type, int peer, int tag,
                            MPI_Comm comm, MPI_Status* status) {
  if (is_internal(tag))
    return rondo_real_pml.pml_recv(buffer, count, type, peer, tag, comm, status);
  const struct RondoMessage message = rondo_message(buffer, count, type, peer, tag, comm);
  if (opal_using_threads() || !rondo_services.is_on_host(&message))
    return block_on(&message, kRondoReceive, NULL, status);
  MPI_Status found = ompi_status_empty;
  const int error = rondo_real_pml.pml_recv(message.buffer, count, type, peer, tag, comm, &found);
  const struct RondoOutcome outcome = rondo_outcome(&found, error, &message);
  if (!rondo_services.ends_plain(comm, &outcome))
    return receive_what_is_marked(&message, &outcome, status);
  rondo_fill_status(status, &outcome);
  return error;
}

static struct RondoMessage message_for(void* buffer, size_t count, MPI_Datatype type,
                                       MPI_Message matched) {
  return rondo_message(buffer, count, type, matched->peer, MPI_ANY_TAG, matched->comm);
}

static int imrecv(void* buffer, size_t count, MPI_Datatype type, MPI_Message* matched,
                  MPI_Request* request) {
  const struct RondoMessage message = message_for(buffer, count, type, *matched);
  return rondo_begin(&message, kRondoReceive, matched, request);
}

static int mrecv(void* buffer, size_t count, MPI_Datatype type, MPI_Message* matched,
                 MPI_Status* status) {
  const struct RondoMessage message = message_for(buffer, count, type, *matched);
  return block_on(&message, kRondoReceive, matched, status);
}

// Follows a probe beneath that has found something. Returns whether that is the program's answer.
static bool confirm(MPI_Comm comm, const MPI_Status* found, MPI_Message* matched,
                    MPI_Status* status) {
  struct RondoOutcome outcome = rondo_outcome_of_probe(found, comm);
  const bool looks_again = matched != NULL || rondo_services.is_marker(&outcome);
  if (looks_again) rondo_join_progress();
  if (looks_again && !rondo_services.probe(comm, &outcome, matched)) {
    opal_progress();
    return false;
  }
  rondo_fill_status(status, &outcome);
  return true;
}

// `matched` is null for MPI_Iprobe.
static int improbe(int peer, int tag, MPI_Comm comm, int* flag, MPI_Message* matched,
                   MPI_Status* status) {
  MPI_Status found = ompi_status_empty;
  const int error = rondo_real_pml.pml_iprobe(peer, tag, comm, flag, &found);
  if (error != OMPI_SUCCESS) return error;
  if (*flag) *flag = confirm(comm, &found, matched, status);
  if (!*flag && matched != NULL) *matched = MPI_MESSAGE_NULL;
  return OMPI_SUCCESS;
}

// `matched` is null for MPI_Probe.
static int mprobe(int peer, int tag, MPI_Comm comm, MPI_Message* matched, MPI_Status* status) {
  while (true) {
    MPI_Status found = ompi_status_empty;
    const int error = rondo_real_pml.pml_probe(peer, tag, comm, &found);
    if (error != OMPI_SUCCESS || confirm(comm, &found, matched, status)) return error;
  }
}

static int iprobe(int peer, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  if (is_internal(tag)) return rondo_real_pml.pml_iprobe(peer, tag, comm, flag, status);
  return improbe(peer, tag, comm, flag, NULL, status);
}

static int probe(int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  if (is_internal(tag)) return rondo_real_pml.pml_probe(peer, tag, comm, status);
  return mprobe(peer, tag, comm, NULL, status);
}

// Other components start requests here, and some of those are Rondo's.
static int start(size_t count, MPI_Request* requests) {
  for (size_t i = 0; i < count; ++i) {
    if (requests[i] == NULL || requests[i]->req_type != OMPI_REQUEST_PML) continue;
    const int error = requests[i]->req_start(1, &requests[i]);
    if (error != OMPI_SUCCESS) return error;
  }
  return OMPI_SUCCESS;
}

static int delete_communicator(MPI_Comm comm) {
  rondo_services.forget(comm);
  return rondo_real_pml.pml_del_comm(comm);
}

void rondo_fill_entry_points(mca_pml_base_module_t* pml) {
  pml->pml_isend = isend;
  pml->pml_send = blocking_send;
  pml->pml_isend_init = isend_init;
  pml->pml_irecv = irecv;
  pml->pml_recv = blocking_receive;
  pml->pml_irecv_init = irecv_init;
  pml->pml_imrecv = imrecv;
  pml->pml_mrecv = mrecv;
  pml->pml_iprobe = iprobe;
  pml->pml_probe = probe;
  pml->pml_improbe = improbe;
  pml->pml_mprobe = mprobe;
  pml->pml_start = start;
  pml->pml_del_comm = delete_communicator;
}

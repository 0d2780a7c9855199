// The MPI_Request of a send or a receive that Rondo looks after.
#include "pml/component/wrapper.h"

#include <pthread.h>

#include "opal/runtime/opal_progress.h"

typedef struct Request {
  ompi_request_t super;
  struct RondoMessage message;
  enum RondoDirection direction;
  // The program holds it until it frees it, and Rondo from each start until its completion.
  int32_t holders;
  struct Request* next_spare;
} Request;

static OBJ_CLASS_INSTANCE(Request, ompi_request_t, NULL, NULL);

// Requests are used again and never freed: Open MPI's bindings may touch one that has been let go.
static Request* spare_requests;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_joined;

static Request* take_spare(void) {
  if (opal_using_threads()) pthread_mutex_lock(&spare_lock);
  Request* request = spare_requests;
  if (request != NULL) spare_requests = request->next_spare;
  if (opal_using_threads()) pthread_mutex_unlock(&spare_lock);
  return request != NULL ? request : OBJ_NEW(Request);
}

static void give_back(Request* request) {
  if (opal_using_threads()) pthread_mutex_lock(&spare_lock);
  request->next_spare = spare_requests;
  spare_requests = request;
  if (opal_using_threads()) pthread_mutex_unlock(&spare_lock);
}

void rondo_leave_progress(void) {
  if (has_joined) opal_progress_unregister(rondo_services.progress);
  has_joined = false;
}

// Not sooner than needed: the transports have joined by then, so what one of them has completed is
// dealt with in the same turn of the loop.
void rondo_join_progress(void) {
  if (__atomic_load_n(&has_joined, __ATOMIC_ACQUIRE)) return;
  opal_progress_register(rondo_services.progress);
  __atomic_store_n(&has_joined, true, __ATOMIC_RELEASE);
}

static int32_t add_holders(Request* request, int32_t change) {
  if (opal_using_threads()) return __atomic_add_fetch(&request->holders, change, __ATOMIC_ACQ_REL);
  return request->holders += change;
}

static void let_go(Request* request) {
  if (add_holders(request, -1) != 0) return;
  OMPI_REQUEST_FINI(&request->super)
  if (!ompi_datatype_is_predefined(request->message.type)) OBJ_RELEASE(request->message.type);
  OBJ_RELEASE(request->message.communicator);
  give_back(request);
}

void rondo_complete(MPI_Request request, const struct RondoOutcome* outcome) {
  rondo_fill_status(&request->req_status, outcome);
  request->req_status.MPI_ERROR = outcome->error;
  ompi_request_complete(request, true);
  let_go((Request*)request);
}

void rondo_activate(MPI_Request request) {
  rondo_join_progress();
  request->req_complete = REQUEST_PENDING;
  request->req_state = OMPI_REQUEST_ACTIVE;
  request->req_status = ompi_status_empty;
  add_holders((Request*)request, 1);
}

// An error completes the request too, since MPI_Startall ignores what this returns.
static int start(Request* request, MPI_Message* matched) {
  rondo_activate(&request->super);
  const int error = request->direction == kRondoReceive
                        ? rondo_services.receive(&request->message, &request->super, matched)
                        : rondo_services.send(&request->message, &request->super);
  if (error == MPI_SUCCESS) return error;
  const struct RondoOutcome failure = {
      .source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG, .error = error};
  rondo_complete(&request->super, &failure);
  return error;
}

static int start_requests(size_t count, MPI_Request* requests) {
  int first_error = MPI_SUCCESS;
  for (size_t i = 0; i < count; ++i) {
    const int error = start((Request*)requests[i], NULL);
    if (first_error == MPI_SUCCESS) first_error = error;
  }
  return first_error;
}

static int free_request(MPI_Request* handle) {
  Request* request = (Request*)*handle;
  *handle = MPI_REQUEST_NULL;
  if (!REQUEST_COMPLETE(&request->super)) rondo_services.note_abandoned();
  let_go(request);
  return OMPI_SUCCESS;
}

// Open MPI cancels no send either.
static int cancel_request(MPI_Request request, int flag) {
  (void)flag;
  if (((Request*)request)->direction == kRondoReceive) rondo_services.cancel(request);
  return OMPI_SUCCESS;
}

MPI_Request rondo_new_request(const struct RondoMessage* message, enum RondoDirection direction,
                              bool is_persistent) {
  Request* request = take_spare();
  if (request == NULL) return NULL;
  OMPI_REQUEST_INIT(&request->super, is_persistent)
  request->super.req_type = OMPI_REQUEST_PML;
  request->super.req_status = ompi_status_empty;
  request->super.req_start = start_requests;
  request->super.req_free = free_request;
  request->super.req_cancel = cancel_request;
  request->super.req_mpi_object.comm = message->communicator;
  request->message = *message;
  request->direction = direction;
  request->holders = 1;
  OBJ_RETAIN(message->communicator);
  if (!ompi_datatype_is_predefined(message->type)) OBJ_RETAIN(message->type);
  return &request->super;
}

int rondo_begin(const struct RondoMessage* message, enum RondoDirection direction,
                MPI_Message* matched, MPI_Request* request) {
  MPI_Request made = rondo_new_request(message, direction, false);
  if (made == NULL) return OMPI_ERR_OUT_OF_RESOURCE;
  const int error = start((Request*)made, matched);
  if (error != MPI_SUCCESS) free_request(&made);
  *request = made;
  return error;
}

int rondo_await(MPI_Request request, MPI_Status* status) {
  const int error = ompi_request_wait(&request, status);
  if (request != MPI_REQUEST_NULL) ompi_request_free(&request);
  return error;
}

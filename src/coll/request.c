// The MPI_Request of a call that Rondo carries out or stages.
#include "coll/module.h"

#include "ompi/mca/coll/base/coll_base_util.h"

// Open MPI's bindings write into a collective's request as if it were of this base class.
typedef struct {
  ompi_coll_base_nbc_request_t super;
  struct RondoCall* call;
} RondoRequest;

static OBJ_CLASS_INSTANCE(RondoRequest, ompi_coll_base_nbc_request_t, NULL, NULL);

// Another thread may have completed it.
static bool is_complete(MPI_Request request) {
  return __atomic_load_n(&request->req_complete, __ATOMIC_ACQUIRE) == REQUEST_COMPLETED;
}

static int start_requests(size_t count, MPI_Request* requests) {
  for (size_t i = 0; i < count; ++i) {
    requests[i]->req_complete = REQUEST_PENDING;
    requests[i]->req_state = OMPI_REQUEST_ACTIVE;
    rondo_call_start(((RondoRequest*)requests[i])->call);
  }
  return OMPI_SUCCESS;
}

// The request goes back to the pool with its call, since the bindings touch it after this returns.
static int free_request(MPI_Request* handle) {
  MPI_Request request = *handle;
  if (!is_complete(request)) return MPI_ERR_REQUEST;
  MPI_Comm comm = request->req_mpi_object.comm;
  OMPI_REQUEST_FINI(request)
  rondo_call_free(((RondoRequest*)request)->call);
  OBJ_RELEASE(comm);
  *handle = MPI_REQUEST_NULL;
  return OMPI_SUCCESS;
}

static int cancel_request(MPI_Request request, int flag) {
  (void)request;
  (void)flag;
  return MPI_ERR_REQUEST;
}

MPI_Request rondo_request_create(struct RondoCall* call) {
  RondoRequest* request = OBJ_NEW(RondoRequest);
  if (request == NULL) return NULL;
  request->call = call;
  return &request->super.super;
}

void rondo_request_open(MPI_Request request, MPI_Comm communicator, bool persistent) {
  memset(request + 1, 0, sizeof(ompi_coll_base_nbc_request_t) - sizeof(*request));
  OMPI_REQUEST_INIT(request, persistent)
  request->req_type = OMPI_REQUEST_COLL;
  request->req_status = ompi_status_empty;
  request->req_start = start_requests;
  request->req_free = free_request;
  request->req_cancel = cancel_request;
  request->req_mpi_object.comm = communicator;
  OBJ_RETAIN(communicator);
  if (!persistent) request->req_state = OMPI_REQUEST_ACTIVE;
}

void rondo_request_complete(MPI_Request request, int error) {
  request->req_status.MPI_ERROR = error;
  ompi_request_complete(request, true);
}

// Once `request` is complete, another thread may start or free both. So this marks the one beneath
// itself, and its 1 tells Open MPI to leave that alone.
static int pass_completion_on(MPI_Request beneath) {
  beneath->req_complete = REQUEST_COMPLETED;
  beneath->req_state = OMPI_REQUEST_INACTIVE;
  rondo_request_complete(beneath->req_complete_cb_data, beneath->req_status.MPI_ERROR);
  return 1;
}

void rondo_request_forward(MPI_Request request, MPI_Request beneath) {
  int error = OMPI_SUCCESS;
  if (beneath->req_type != OMPI_REQUEST_NOOP) {
    beneath->req_complete_cb_data = request;
    beneath->req_complete_cb = pass_completion_on;
    error = beneath->req_start(1, &beneath);
    if (error == OMPI_SUCCESS) return;
  }
  rondo_request_complete(request, error);
}

bool rondo_request_finish(MPI_Request* request, int* error) {
  if (!is_complete(*request)) return false;
  *error = (*request)->req_status.MPI_ERROR;
  if ((*request)->req_persistent) {
    (*request)->req_state = OMPI_REQUEST_INACTIVE;
  } else {
    ompi_request_free(request);
  }
  return true;
}

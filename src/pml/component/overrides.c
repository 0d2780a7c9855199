// The functions of MPI that a PML cannot serve. MPI_Sendrecv_replace copies its buffer before it
// calls the PML, with memcpy unless Open MPI was built for CUDA, and MPIX_Query_cuda_support tells
// only of that build. So the program's calls to them are redirected.
#include "pml/component/wrapper.h"

#include <dlfcn.h>

#include "ompi/errhandler/errhandler.h"
#include "pml/component/imports.h"

#define REPLACE_PARAMETERS                                                               \
  void *buffer, int count, MPI_Datatype type, int destination, int send_tag, int source, \
      int receive_tag, MPI_Comm comm
#define REPLACE_ARGUMENTS buffer, count, type, destination, send_tag, source, receive_tag, comm

static bool is_overriding;
static int (*real_sendrecv_replace)(REPLACE_PARAMETERS, MPI_Status* status);
static int (*real_isendrecv_replace)(REPLACE_PARAMETERS, MPI_Request* request);
static int (*real_query_cuda_support)(void);

static bool is_tag(int tag) { return tag >= 0 && tag <= mca_pml.pml_max_tag; }

// Open MPI's own function reports bad arguments, and makes no copy if a rank is MPI_PROC_NULL.
static bool needs_override(REPLACE_PARAMETERS) {
  if (!is_overriding || count <= 0 || ompi_comm_invalid(comm) || type == NULL ||
      type == MPI_DATATYPE_NULL || !opal_datatype_is_committed(&type->super) ||
      ompi_comm_peer_invalid(comm, destination) || !is_tag(send_tag) ||
      (source != MPI_ANY_SOURCE && ompi_comm_peer_invalid(comm, source)) ||
      (receive_tag != MPI_ANY_TAG && !is_tag(receive_tag))) {
    return false;
  }
  const struct RondoMessage message =
      rondo_message(buffer, (size_t)count, type, destination, send_tag, comm);
  return !rondo_services.is_on_host(&message);
}

static int sendrecv_replace(REPLACE_PARAMETERS, MPI_Status* status) {
  if (!needs_override(REPLACE_ARGUMENTS)) return real_sendrecv_replace(REPLACE_ARGUMENTS, status);
  struct RondoMessage out = rondo_message(buffer, (size_t)count, type, destination, send_tag, comm);
  out.mode = kRondoFromCopy;
  MPI_Request send = NULL;
  int error = rondo_begin(&out, kRondoSend, NULL, &send);
  if (error == MPI_SUCCESS) {
    error = mca_pml.pml_recv(buffer, (size_t)count, type, source, receive_tag, comm, status);
    const int send_error = rondo_await(send, MPI_STATUS_IGNORE);
    if (error == MPI_SUCCESS) error = send_error;
  }
  OMPI_ERRHANDLER_RETURN(error, comm, error, "MPI_Sendrecv_replace");
}

// The request is the receive's. The send goes on by itself, as a buffered one does.
static int isendrecv_replace(REPLACE_PARAMETERS, MPI_Request* request) {
  if (!needs_override(REPLACE_ARGUMENTS)) return real_isendrecv_replace(REPLACE_ARGUMENTS, request);
  struct RondoMessage out = rondo_message(buffer, (size_t)count, type, destination, send_tag, comm);
  out.mode = kRondoDetached;
  MPI_Request send = NULL;
  int error = rondo_begin(&out, kRondoSend, NULL, &send);
  if (error == MPI_SUCCESS) {
    ompi_request_free(&send);
    error = mca_pml.pml_irecv(buffer, (size_t)count, type, source, receive_tag, comm, request);
  }
  OMPI_ERRHANDLER_RETURN(error, comm, error, "MPI_Isendrecv_replace");
}

static int query_cuda_support(void) {
  return is_overriding && rondo_services.has_driver() ? 1 : real_query_cuda_support();
}

// The MPI_ name is left alone if a profiling tool has taken it. The tool then calls the PMPI_ one.
static size_t add_import(struct RondoImport* imports, const char* profiling_name, void* target,
                         void* real) {
  void* function = dlsym(RTLD_DEFAULT, profiling_name);
  if (function == NULL) return 0;
  memcpy(real, &function, sizeof(function));
  imports[0] = (struct RondoImport){profiling_name, target};
  imports[1] = (struct RondoImport){profiling_name + 1, target};
  return dlsym(RTLD_DEFAULT, profiling_name + 1) == function ? 2 : 1;
}

// ISO C has no cast between pointers to functions and to data, but POSIX requires one.
#define ADDRESS_OF(function) (__extension__(void*)(function))

void rondo_override_functions(void) {
  struct RondoImport imports[5];
  size_t count = add_import(imports, "PMPI_Sendrecv_replace", ADDRESS_OF(sendrecv_replace),
                            &real_sendrecv_replace);
  count += add_import(imports + count, "PMPI_Isendrecv_replace", ADDRESS_OF(isendrecv_replace),
                      &real_isendrecv_replace);
  static const char kQuery[] = "MPIX_Query_cuda_support";
  void* query = dlsym(RTLD_DEFAULT, kQuery);
  memcpy(&real_query_cuda_support, &query, sizeof(query));
  if (query != NULL)
    imports[count++] = (struct RondoImport){kQuery, ADDRESS_OF(query_cuda_support)};
  is_overriding = true;
  rondo_redirect_imports(imports, count);
}

// The imports stay redirected, since this library is never unloaded.
void rondo_end_overrides(void) { is_overriding = false; }

// The PML that Open MPI chose, as Rondo's side sees it.
#include "pml/component/wrapper.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "ompi/mca/pml/base/base.h"
#include "ompi/runtime/mpiruntime.h"
#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/accelerator/base/base.h"
// Another Open MPI lacks these, and opens this library even though the coll component then
// declines.
#pragma weak opal_accelerator_base_selected_component
#else
#include "opal/runtime/opal_params.h"
#pragma weak orte_process_info
#endif

static int send_beneath(const struct RondoMessage* message, MPI_Request* request) {
  mca_pml_base_send_mode_t mode = MCA_PML_BASE_SEND_STANDARD;
  if (message->mode == kRondoSynchronous) mode = MCA_PML_BASE_SEND_SYNCHRONOUS;
  if (message->mode == kRondoBuffered) mode = MCA_PML_BASE_SEND_BUFFERED;
  return rondo_real_pml.pml_isend(message->buffer, message->count, message->type, message->peer,
                                  message->tag, mode, message->communicator, request);
}

static int receive_beneath(const struct RondoMessage* message, MPI_Message* matched,
                           MPI_Request* request) {
  if (matched != NULL) {
    return rondo_real_pml.pml_imrecv(message->buffer, message->count, message->type, matched,
                                     request);
  }
  return rondo_real_pml.pml_irecv(message->buffer, message->count, message->type, message->peer,
                                  message->tag, message->communicator, request);
}

static bool probe_beneath(MPI_Comm communicator, int source, int tag, struct RondoOutcome* outcome,
                          MPI_Message* matched) {
  int found = 0;
  MPI_Status status = ompi_status_empty;
  const int error =
      matched != NULL
          ? rondo_real_pml.pml_improbe(source, tag, communicator, &found, matched, &status)
          : rondo_real_pml.pml_iprobe(source, tag, communicator, &found, &status);
  if (error != OMPI_SUCCESS || !found) return false;
  *outcome = rondo_outcome_of_probe(&status, communicator);
  return true;
}

static bool is_complete(MPI_Request request) {
  return __atomic_load_n(&request->req_complete, __ATOMIC_ACQUIRE) == REQUEST_COMPLETED;
}

// The 1 tells Open MPI to leave the request alone, which may have been freed by now.
static int tell_rondo(MPI_Request request) {
  rondo_services.completed(request->req_complete_cb_data);
  return 1;
}

// If another thread is completing the request at this moment, it may miss the callback. The request
// is then marked complete, as it never is otherwise.
static bool watch(MPI_Request request, void* token) {
  if (is_complete(request)) return false;
  request->req_complete_cb_data = token;
  __atomic_store_n(&request->req_complete_cb, tell_rondo, __ATOMIC_RELEASE);
  return true;
}

static void finish(MPI_Request request, const struct RondoMessage* watched,
                   struct RondoOutcome* outcome) {
  *outcome = rondo_outcome(&request->req_status, request->req_status.MPI_ERROR, watched);
  // A send's request may be one that all threads share.
  if (watched != NULL) {
    request->req_complete_cb = NULL;
    request->req_complete_cb_data = NULL;
    request->req_complete = REQUEST_COMPLETED;
  }
  ompi_request_free(&request);
}

static void cancel(MPI_Request request) { ompi_request_cancel(request); }

static struct RondoContextId context_id(MPI_Comm communicator) {
#if OMPI_MAJOR_VERSION >= 5
  return (struct RondoContextId){
      {communicator->c_contextid.cid_base, communicator->c_contextid.cid_sub.u64}};
#else
  return (struct RondoContextId){{communicator->c_contextid, 0}};
#endif
}

static bool allows_overtaking(MPI_Comm communicator) {
  return OMPI_COMM_CHECK_ASSERT_ALLOW_OVERTAKE(communicator);
}

static bool is_pml(const char* name) {
  return strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, name) == 0;
}

static bool open_mpi_has_cuda(void) {
#if OMPI_MAJOR_VERSION >= 5
  return strcmp(opal_accelerator_base_selected_component.base_version.mca_component_name, "cuda") ==
         0;
#else
  return opal_built_with_cuda_support && opal_cuda_support;
#endif
}

static bool ucx_has_cuda(void) {
  void* module = dlopen("libuct_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (module == NULL) return false;
  dlclose(module);
  const char* transports = getenv("UCX_TLS");
  if (transports == NULL || strcmp(transports, "all") == 0) return true;
  return (strstr(transports, "cuda") != NULL) != (transports[0] == '^');
}

// To say no wrongly costs a copy, and to say yes wrongly a crash. ob1 does not count: in 5.0.7 it
// fetches a large message from the host into a device buffer as if that were host memory.
static bool is_cuda_aware(void) { return open_mpi_has_cuda() && is_pml("ucx") && ucx_has_cuda(); }

const struct RondoPmlBeneath* rondo_describe_beneath(const struct RondoPmlSettings* settings) {
  static struct RondoPmlBeneath beneath = {.send = send_beneath,
                                           .receive = receive_beneath,
                                           .probe = probe_beneath,
                                           .watch = watch,
                                           .is_complete = is_complete,
                                           .finish = finish,
                                           .cancel = cancel,
                                           .complete = rondo_complete,
                                           .context_id = context_id,
                                           .allows_overtaking = allows_overtaking};
  beneath.processes = (int)ompi_process_info.num_procs;
  beneath.has_threads = opal_using_threads();
  beneath.completes_in_order = !beneath.has_threads && (is_pml("ob1") || is_pml("ucx"));
  beneath.is_cuda_aware = settings->cuda_aware < 0 ? is_cuda_aware() : settings->cuda_aware != 0;
  return &beneath;
}

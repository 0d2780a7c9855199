// Point-to-point messages with tags that a program cannot use.
#include "coll/module.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/pml/pml.h"

int rondo_tag_of(const struct RondoModule* module, enum RondoChannel channel) {
  return module->own_tag - (int)channel;
}

int rondo_next_tag(MPI_Comm communicator) {
  return ompi_coll_base_nbc_reserve_tags(communicator, 1);
}

int rondo_send(struct RondoEnvelope to, const void* data, size_t count, MPI_Datatype type,
               MPI_Request* request) {
  return MCA_PML_CALL(isend(data, count, type, to.peer, to.tag, MCA_PML_BASE_SEND_STANDARD,
                            to.communicator, request));
}

int rondo_receive(struct RondoEnvelope from, void* data, size_t count, MPI_Datatype type,
                  MPI_Request* request) {
  return MCA_PML_CALL(irecv(data, count, type, from.peer, from.tag, from.communicator, request));
}

static void send_and_forget(struct RondoEnvelope to, const void* data, size_t bytes) {
  MPI_Request request = NULL;
  if (rondo_send(to, data, bytes, MPI_BYTE, &request) == OMPI_SUCCESS) ompi_request_free(&request);
}

static bool has_arrived(MPI_Comm communicator, int tag, MPI_Status* status) {
  int found = 0;
  return MCA_PML_CALL(iprobe(MPI_ANY_SOURCE, tag, communicator, &found, status)) == OMPI_SUCCESS &&
         found;
}

void rondo_signal(struct RondoEnvelope to) { send_and_forget(to, NULL, 0); }

int rondo_take_signal(MPI_Comm communicator, int tag) {
  MPI_Status status;
  if (!has_arrived(communicator, tag, &status)) return -1;
  MCA_PML_CALL(recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, tag, communicator, MPI_STATUS_IGNORE));
  return status.MPI_SOURCE;
}

void rondo_send_text(struct RondoEnvelope to, const char* text) {
  send_and_forget(to, text, strlen(text));
}

char* rondo_take_text(MPI_Comm communicator, int tag) {
  MPI_Status status;
  if (!has_arrived(communicator, tag, &status)) return NULL;
  char* text = calloc(status._ucount + 1, 1);
  if (text == NULL) return NULL;
  MCA_PML_CALL(recv(text, status._ucount, MPI_BYTE, status.MPI_SOURCE, tag, communicator,
                    MPI_STATUS_IGNORE));
  return text;
}

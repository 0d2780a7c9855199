// Point-to-point messages with tags that a program cannot use.
#include "coll/module.h"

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

void rondo_signal(struct RondoEnvelope to) {
  MPI_Request request = NULL;
  if (rondo_send(to, NULL, 0, MPI_BYTE, &request) == OMPI_SUCCESS) ompi_request_free(&request);
}

int rondo_take_signal(MPI_Comm communicator, int tag) {
  int found = 0;
  MPI_Status status;
  if (MCA_PML_CALL(iprobe(MPI_ANY_SOURCE, tag, communicator, &found, &status)) != OMPI_SUCCESS ||
      !found) {
    return -1;
  }
  MCA_PML_CALL(recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, tag, communicator, MPI_STATUS_IGNORE));
  return status.MPI_SOURCE;
}

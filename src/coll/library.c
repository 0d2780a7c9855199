// Small services of Open MPI that mpi.h does not offer.
#include "coll/module.h"

#include <stdlib.h>

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/pml/pml.h"

void rondo_drive_progress(void) { opal_progress(); }

void rondo_enlist_progress(void) { opal_progress_register(rondo_progress); }

void rondo_retain(void* object) { OBJ_RETAIN(object); }

void rondo_release(void* object) { OBJ_RELEASE(object); }

// Blocking collectives may share a tag: ranks make them in one order, and messages do not overtake.
int rondo_swap_words(MPI_Comm communicator, const int* peers, int peer_count, const uint64_t* mine,
                     uint64_t* theirs, int words) {
  if (peer_count == 0) return OMPI_SUCCESS;
  const int tag = MCA_COLL_BASE_TAG_ALLGATHER;
  MPI_Request* requests = calloc(2 * (size_t)peer_count, sizeof(MPI_Request));
  if (requests == NULL) return OMPI_ERR_OUT_OF_RESOURCE;
  size_t started = 0;
  int result = OMPI_SUCCESS;
  for (int i = 0; i < peer_count && result == OMPI_SUCCESS; ++i) {
    result = MCA_PML_CALL(irecv(theirs + (ptrdiff_t)i * words, (size_t)words, MPI_UINT64_T,
                                peers[i], tag, communicator, &requests[started++]));
    if (result != OMPI_SUCCESS) break;
    result = MCA_PML_CALL(isend(mine, (size_t)words, MPI_UINT64_T, peers[i], tag,
                                MCA_PML_BASE_SEND_STANDARD, communicator, &requests[started++]));
  }
  if (result == OMPI_SUCCESS)
    result = ompi_request_wait_all(started, requests, MPI_STATUSES_IGNORE);
  free(requests);
  return result;
}

// Small services of Open MPI that mpi.h does not offer.
#include "coll/module.h"

#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/mca/pml/pml.h"

void rondo_drive_progress(void) { opal_progress(); }

void rondo_enlist_progress(void) { opal_progress_register(rondo_progress); }

void rondo_retain(void* object) { OBJ_RETAIN(object); }

void rondo_release(void* object) { OBJ_RELEASE(object); }

// Not through the component beneath: coll/han would first make communicators of its own, which is
// slow, and hangs while the program has an MPI_Comm_idup under way.
int rondo_or_words(struct RondoModule* module, uint64_t* words, int count) {
  return ompi_coll_base_allreduce_intra_recursivedoubling(MPI_IN_PLACE, words, count, MPI_UINT64_T,
                                                          MPI_BOR, module->comm, &module->super);
}

int rondo_send_words(struct RondoModule* module, int peer, const uint64_t* words, size_t count,
                     MPI_Request* request) {
  return MCA_PML_CALL(isend(words, count, MPI_UINT64_T, peer, module->own_tag,
                            MCA_PML_BASE_SEND_STANDARD, module->comm, request));
}

int rondo_receive_words(struct RondoModule* module, int peer, uint64_t* words, size_t count,
                        MPI_Request* request) {
  return MCA_PML_CALL(
      irecv(words, count, MPI_UINT64_T, peer, module->own_tag, module->comm, request));
}

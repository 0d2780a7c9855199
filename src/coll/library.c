// Small services of Open MPI that mpi.h does not offer.
#include "coll/module.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/op/op.h"
#include "opal/runtime/opal_progress.h"

void rondo_drive_progress(void) { opal_progress(); }

void rondo_enlist_progress(void) { opal_progress_register(rondo_progress); }

void rondo_retain(void* object) { OBJ_RETAIN(object); }

void rondo_release(void* object) { OBJ_RELEASE(object); }

int rondo_copy_elements(void* to, const void* from, size_t count, MPI_Datatype type) {
  return ompi_datatype_copy_content_same_ddt(type, count, to, (char*)from);
}

void rondo_apply_operator(MPI_Op op, const void* in, void* inout, size_t count, MPI_Datatype type) {
  ompi_op_reduce(op, (void*)in, inout, count, type);
}

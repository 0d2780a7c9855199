// Small services of Open MPI that mpi.h does not offer.
#include "coll/module.h"

#include "ompi/attribute/attribute.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/op/op.h"
#include "ompi/runtime/params.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/runtime/opal_progress.h"

void rondo_drive_progress(void) { opal_progress(); }

void rondo_enlist_progress(void) { opal_progress_register(rondo_progress); }

bool rondo_read_setting(const char* name, int* value) {
  int index = 0;
  const int* storage = NULL;
  if (mca_base_var_find_by_name(name, &index) != OPAL_SUCCESS ||
      mca_base_var_get_value(index, (void*)&storage, NULL, NULL) != OPAL_SUCCESS ||
      storage == NULL) {
    return false;
  }
  *value = *storage;
  return true;
}

bool rondo_was_set(const char* name) {
  int index = 0;
  mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
  if (mca_base_var_find_by_name(name, &index) == OPAL_SUCCESS)
    mca_base_var_get_value(index, NULL, &source, NULL);
  return source != MCA_BASE_VAR_SOURCE_DEFAULT;
}

bool rondo_finalize_waits(void) { return !ompi_async_mpi_finalize && !rondo_tolerates_faults(); }

// MPI_Finalize deletes the attributes of MPI_COMM_SELF first of all, the oldest last. The public
// functions for them refuse to work inside MPI_Init.
void rondo_at_finalize(MPI_Comm_delete_attr_function* function) {
  // The first has another type in each release.
  const ompi_attribute_fn_ptr_union_t copy = {.attr_communicator_copy_fn =
                                                  (void*)MPI_COMM_NULL_COPY_FN};
  const ompi_attribute_fn_ptr_union_t delete = {.attr_communicator_delete_fn = function};
  MPI_Comm self = MPI_COMM_SELF;
  int key = MPI_KEYVAL_INVALID;
  if (ompi_attr_create_keyval(COMM_ATTR, copy, delete, &key, NULL, 0, NULL) != OMPI_SUCCESS) return;
  ompi_attr_set_c(COMM_ATTR, self, &self->c_keyhash, key, NULL, false);
  ompi_attr_free_keyval(COMM_ATTR, &key, false);
}

#if defined(OPAL_ENABLE_FT_MPI) && OPAL_ENABLE_FT_MPI
// Another Open MPI may lack it, and must load the component for that to say why it does not fit.
#pragma weak ompi_ftmpi_enabled

bool rondo_tolerates_faults(void) { return ompi_ftmpi_enabled; }

int rondo_fault_of(MPI_Comm communicator) {
  if (ompi_comm_is_revoked(communicator)) return MPI_ERR_REVOKED;
  return ompi_comm_coll_revoked(communicator) ? MPI_ERR_PROC_FAILED : MPI_SUCCESS;
}
#else
bool rondo_tolerates_faults(void) { return false; }

int rondo_fault_of(MPI_Comm communicator) {
  (void)communicator;
  return MPI_SUCCESS;
}
#endif

void rondo_retain(void* object) { OBJ_RETAIN(object); }

void rondo_release(void* object) { OBJ_RELEASE(object); }

int rondo_copy_elements(void* to, const void* from, size_t count, MPI_Datatype type) {
  return ompi_datatype_copy_content_same_ddt(type, count, to, (char*)from);
}

void rondo_apply_operator(MPI_Op op, const void* in, void* inout, size_t count, MPI_Datatype type) {
  ompi_op_reduce(op, (void*)in, inout, count, type);
}

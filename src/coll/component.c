// What Open MPI finds when it opens mca_coll_rondo.so.
#include "coll/module.h"

#include <stdio.h>
#include <stdlib.h>

#include "coll/pml_hooks.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "opal/mca/base/mca_base_pvar.h"

extern const mca_coll_base_component_t mca_coll_rondo_component;

static int priority = -1;

// Before MPI_Init, only the launcher knows the rank.
static bool speaks_for_job(void) {
  const char* rank = getenv("OMPI_COMM_WORLD_RANK");
  return rank == NULL || strcmp(rank, "0") == 0;
}

// The loader checks only the version of the coll interface, but the structures that this file was
// compiled against also change between releases and with configure options.
static bool fits_library(void) {
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0;
  PMPI_Get_library_version(text, &length);
  text[strcspn(text, ",")] = '\0';
  char built_for[32];
  const int digits = snprintf(built_for, sizeof(built_for), "Open MPI v%d.%d.%d",
                              OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
  const bool same_release =
      strncmp(text, built_for, (size_t)digits) == 0 && (text[digits] < '0' || text[digits] > '9');
#define SAME_SIZE(type) (OBJ_CLASS(type)->cls_sizeof == sizeof(type))
  if (same_release && SAME_SIZE(mca_coll_base_module_t) && SAME_SIZE(ompi_communicator_t) &&
      SAME_SIZE(ompi_coll_base_nbc_request_t) && SAME_SIZE(ompi_datatype_t)) {
    return true;
  }
  if (speaks_for_job()) {
    fprintf(stderr,
            "rondo: not used: it was built for %s, but this is %s%s. Rebuild Rondo against this "
            "installation.\n",
            built_for, text, same_release ? " configured with other options" : "");
  }
  return false;
}

// In a program for the standard ABI, Rondo's own MPI calls would reach functions that take other
// handles and constants.
static bool fits_program(void) {
  int major = -1;
#if OMPI_MAJOR_VERSION >= 6
  int minor = -1;
  PMPI_Abi_get_version(&major, &minor);
#endif
  if (major >= 0 && speaks_for_job()) {
    fputs("rondo: not used: this program is built for MPI's standard ABI. Build it with mpicc.\n",
          stderr);
  }
  return major < 0;
}

static int register_component(void) {
  if (!fits_library() || !fits_program()) return OMPI_ERR_NOT_AVAILABLE;
  rondo_pml_register();
  return rondo_register();
}

int rondo_register_parameter(const char* name, const char* help, enum RondoParameterType type,
                             int level, bool writable, void* storage) {
  static const mca_base_var_type_t kTypes[] = {MCA_BASE_VAR_TYPE_BOOL, MCA_BASE_VAR_TYPE_INT,
                                               MCA_BASE_VAR_TYPE_SIZE_T, MCA_BASE_VAR_TYPE_STRING};
  return mca_base_component_var_register(
      &mca_coll_rondo_component.collm_version, name, help, kTypes[type], NULL, 0,
      writable ? MCA_BASE_VAR_FLAG_SETTABLE : 0,
      (mca_base_var_info_lvl_t)(OPAL_INFO_LVL_1 + level - 1),
      writable ? MCA_BASE_VAR_SCOPE_ALL_EQ : MCA_BASE_VAR_SCOPE_READONLY, storage);
}

static int read_counter(const mca_base_pvar_t* variable, void* value, void* object) {
  (void)object;
  *(unsigned long long*)value = rondo_read_counter(variable->ctx);
  return OMPI_SUCCESS;
}

int rondo_register_counter(const char* name, const char* help, void* counter) {
  return mca_base_component_pvar_register(
      &mca_coll_rondo_component.collm_version, name, help, OPAL_INFO_LVL_4,
      MCA_BASE_PVAR_CLASS_COUNTER, MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
      MCA_BASE_VAR_BIND_NO_OBJECT, MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS,
      read_counter, NULL, NULL, counter);
}

static int open_component(void) {
  rondo_announce();
  rondo_pml_announce();
  return OMPI_SUCCESS;
}

static int init_query(bool progress_threads, bool mpi_threads) {
  (void)progress_threads;
  (void)mpi_threads;
  priority = rondo_open();
  if (priority < 0) return OMPI_ERR_NOT_AVAILABLE;
  rondo_pml_open();
  return OMPI_SUCCESS;
}

static mca_coll_base_module_t* comm_query(MPI_Comm comm, int* offered_priority) {
  (void)comm;
  // Not sooner: mpirun can deadlock if a rank exits while others wait in MPI_Init's last fence.
  rondo_exit_if_refused();
  rondo_pml_exit_if_refused();
  *offered_priority = priority;
  return rondo_module_create();
}

static int close_component(void) {
  rondo_pml_close();
  if (priority < 0) return OMPI_SUCCESS;
  opal_progress_unregister(rondo_progress);
  rondo_close();
  priority = -1;
  return OMPI_SUCCESS;
}

__attribute__((visibility("default"))) const mca_coll_base_component_t mca_coll_rondo_component = {
    .collm_version =
        {
#if OMPI_MAJOR_VERSION >= 6
            MCA_COLL_BASE_VERSION_3_0_0,
#elif OMPI_MAJOR_VERSION == 5
            MCA_COLL_BASE_VERSION_2_4_0,
#else
            MCA_COLL_BASE_VERSION_2_0_0,
#endif
            .mca_component_name = "rondo",
            .mca_component_major_version = RONDO_VERSION_MAJOR,
            .mca_component_minor_version = RONDO_VERSION_MINOR,
            .mca_component_release_version = RONDO_VERSION_PATCH,
            .mca_open_component = open_component,
            .mca_close_component = close_component,
            .mca_register_component_params = register_component,
        },
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};

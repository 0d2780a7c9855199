// What Open MPI and the coll component find when they open mca_pml_rondo.so.
//
// Open MPI never selects this PML, and under `--mca pml ob1` does not even open it. The coll
// component opens it instead, once a PML has been selected, and has it wrap that one.
#include "pml/component/wrapper.h"

mca_pml_base_module_t rondo_real_pml;
struct RondoPmlServices rondo_services;
opal_jobid_t rondo_job;

static const struct RondoPmlBeneath* wrap(const struct RondoPmlServices* services,
                                          const struct RondoPmlSettings* settings) {
  rondo_services = *services;
  rondo_job = OPAL_PROC_MY_NAME.jobid;
  rondo_real_pml = mca_pml;
  rondo_fill_entry_points(&mca_pml);
  rondo_override_functions();
  return rondo_describe_beneath(settings);
}

static void unwrap(void) {
  rondo_end_overrides();
  mca_pml = rondo_real_pml;
  rondo_leave_progress();
}

#define EXPORTED __attribute__((visibility("default")))

EXPORTED const struct RondoPmlWrapper rondo_pml_wrapper = {RONDO_VERSION, wrap, unwrap};

EXPORTED const mca_pml_base_component_t mca_pml_rondo_component = {
    .pmlm_version = {
#if OMPI_MAJOR_VERSION >= 5
        MCA_PML_BASE_VERSION_2_1_0,
#else
        MCA_PML_BASE_VERSION_2_0_0,
#endif
        .mca_component_name = "rondo",
        .mca_component_major_version = RONDO_VERSION_MAJOR,
        .mca_component_minor_version = RONDO_VERSION_MINOR,
        .mca_component_release_version = RONDO_VERSION_PATCH,
    }};

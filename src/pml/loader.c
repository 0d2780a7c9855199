// The parameters pml_rondo_*, and the loading of mca_pml_rondo.so from beside this library.
#include "coll/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "coll/pml_hooks.h"
#include "opal/mca/base/mca_base_var.h"
#include "pml/lifetime.h"

enum { kLargestEagerLimit = 16 << 20 };

struct RondoPmlSettings rondo_pml_settings = {
    .enable = false, .wait_for_stream = true, .cuda_aware = -1, .eager_limit = 64 << 10};

static const struct Parameter {
  const char* name;
  mca_base_var_type_t type;
  void* storage;
  mca_base_var_info_lvl_t level;
  const char* help;
} kParameters[] = {
    {"enable", MCA_BASE_VAR_TYPE_BOOL, &rondo_pml_settings.enable, OPAL_INFO_LVL_1,
     "Whether Rondo serves point-to-point calls on device buffers"},
    {"wait_for_stream", MCA_BASE_VAR_TYPE_BOOL, &rondo_pml_settings.wait_for_stream,
     OPAL_INFO_LVL_3,
     "Whether a send or receive waits for the work that was queued on the legacy default stream "
     "before it"},
    {"cuda_aware", MCA_BASE_VAR_TYPE_INT, &rondo_pml_settings.cuda_aware, OPAL_INFO_LVL_4,
     "Whether Open MPI's own PML is given device buffers: 0, 1, or -1 for wherever it is known to "
     "take them"},
    {"eager_limit", MCA_BASE_VAR_TYPE_SIZE_T, &rondo_pml_settings.eager_limit, OPAL_INFO_LVL_4,
     "Bytes up to which a standard send inside a node completes without waiting for its receive"},
};

static bool has_inbox;
static const struct RondoPmlWrapper* wrapper;
static char refusal[PATH_MAX + 256];

#define REFUSE(...) snprintf(refusal, sizeof(refusal), __VA_ARGS__)

void rondo_pml_register(void) {
  for (size_t i = 0; i < sizeof(kParameters) / sizeof(kParameters[0]); ++i) {
    const struct Parameter* row = &kParameters[i];
    if (mca_base_var_register("ompi", "pml", "rondo", row->name, row->help, row->type, NULL, 0, 0,
                              row->level, MCA_BASE_VAR_SCOPE_READONLY, row->storage) < 0) {
      REFUSE("the value of pml_rondo_%s is not valid; see rondo-pml(7)", row->name);
    }
  }
}

static void check_ranges(void) {
  const struct RondoPmlSettings* settings = &rondo_pml_settings;
  if (settings->cuda_aware < -1 || settings->cuda_aware > 1)
    REFUSE("pml_rondo_cuda_aware is %d; valid values: -1 to 1", settings->cuda_aware);
  if (settings->eager_limit > kLargestEagerLimit) {
    REFUSE("pml_rondo_eager_limit is %lld; valid values: 0 to %d", (long long)settings->eager_limit,
           kLargestEagerLimit);
  }
}

void rondo_pml_announce(void) {
  if (!rondo_pml_settings.enable) return;
  check_ranges();
  // Open MPI's fault tolerance reads every point-to-point request as one of its own.
  if (!rondo_tolerates_faults()) {
    has_inbox = rondo_pml_make_inbox();
  } else if (rondo_rank_in_job() == 0) {
    fputs("rondo: pml_rondo_enable is ignored in a job that tolerates faults\n", stderr);
  }
}

static const struct RondoPmlWrapper* load_wrapper(void) {
  Dl_info self = {0};
  dladdr(&rondo_pml_settings, &self);
  const char* slash = self.dli_fname != NULL ? strrchr(self.dli_fname, '/') : NULL;
  char path[PATH_MAX];
  snprintf(path, sizeof(path), "%.*smca_pml_rondo.so",
           slash != NULL ? (int)(slash - self.dli_fname) + 1 : 0,
           slash != NULL ? self.dli_fname : "");
  void* library = dlopen(path, RTLD_NOW);
  const struct RondoPmlWrapper* found =
      library != NULL ? dlsym(library, "rondo_pml_wrapper") : NULL;
  if (found == NULL) {
    REFUSE("pml_rondo_enable is set, but %s", dlerror());
  } else if (strcmp(found->version, RONDO_VERSION) != 0) {
    REFUSE("%s is of Rondo %s, and not of %s", path, found->version, RONDO_VERSION);
    found = NULL;
  }
  return found;
}

void rondo_pml_open(void) {
  // Open MPI drops a component's parameters when it selects another, and tools want to read them.
  rondo_pml_register();
  if (!has_inbox || refusal[0] != '\0') return;
  wrapper = load_wrapper();
  if (wrapper != NULL) rondo_pml_start(wrapper->wrap(&rondo_pml_services, &rondo_pml_settings));
}

void rondo_pml_exit_if_refused(void) {
  if (refusal[0] == '\0') return;
  fprintf(stderr, "rondo: %s\n", refusal);
  exit(EXIT_FAILURE);
}

void rondo_pml_close(void) {
  if (has_inbox) rondo_pml_stop();
  if (wrapper != NULL) wrapper->unwrap();
  has_inbox = false;
  wrapper = NULL;
}

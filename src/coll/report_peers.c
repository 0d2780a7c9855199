// Tells ranks which of the others take part in summing the report.
#include "coll/module.h"

#include "opal/util/proc.h"

// A node's daemon may have to fetch a post from another, even after MPI_Init's exchange. It would
// wait for ever for that of a rank which lacks Rondo.
static const int kPatienceSeconds = 3;
static char key[] = "coll.rondo.report";

#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/pmix/pmix-internal.h"

void rondo_post_part_in_report(bool takes_part) {
  int result = 0;
  OPAL_MODEX_SEND_VALUE(result, PMIX_GLOBAL, key, &takes_part, PMIX_BOOL)
  (void)result;
}

bool rondo_takes_part_in_report(int rank) {
  opal_process_name_t name = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = (opal_vpid_t)rank};
  pmix_proc_t process;
  pmix_info_t patience;
  pmix_value_t* post = NULL;
  OPAL_PMIX_CONVERT_NAME(&process, &name);
  PMIX_INFO_LOAD(&patience, PMIX_TIMEOUT, &kPatienceSeconds, PMIX_INT);
  const bool found = PMIx_Get(&process, key, &patience, 1, &post) == PMIX_SUCCESS && post != NULL;
  const bool takes_part = found && post->type == PMIX_BOOL && post->data.flag;
  if (post != NULL) PMIX_VALUE_RELEASE(post);
  return takes_part;
}
#else
#include "opal/mca/pmix/pmix.h"
// A later Open MPI lacks these, and must load the component for that to say why it does not fit.
#pragma weak opal_pmix
#pragma weak opal_value_t_class

void rondo_post_part_in_report(bool takes_part) {
  int result = 0;
  OPAL_MODEX_SEND_VALUE(result, OPAL_PMIX_GLOBAL, key, &takes_part, OPAL_BOOL)
  (void)result;
}

bool rondo_takes_part_in_report(int rank) {
  opal_process_name_t name = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = (opal_vpid_t)rank};
  opal_list_t options;
  opal_value_t* patience = OBJ_NEW(opal_value_t);
  opal_value_t* post = NULL;
  patience->key = strdup(OPAL_PMIX_TIMEOUT);
  patience->type = OPAL_INT;
  patience->data.integer = kPatienceSeconds;
  OBJ_CONSTRUCT(&options, opal_list_t);
  opal_list_append(&options, &patience->super);
  const bool found = opal_pmix.get(&name, key, &options, &post) == OPAL_SUCCESS && post != NULL;
  const bool takes_part = found && post->type == OPAL_BOOL && post->data.flag;
  if (post != NULL) OBJ_RELEASE(post);
  OPAL_LIST_DESTRUCT(&options);
  return takes_part;
}
#endif

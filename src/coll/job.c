// What the launcher knows of the job. A post rides with the exchange that MPI_Init makes anyway.
#include "coll/module.h"

#include "opal/util/proc.h"
#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/pmix/pmix-internal.h"
#define EVERYWHERE PMIX_GLOBAL
#define TEXT PMIX_STRING
#else
#include "opal/mca/pmix/pmix.h"
#define EVERYWHERE OPAL_PMIX_GLOBAL
#define TEXT OPAL_STRING
// A later Open MPI lacks these, and must load the component for that to say why it does not fit.
#pragma weak opal_pmix
#pragma weak opal_value_t_class
#endif

static char key[] = "coll.rondo.settings";

int rondo_rank_in_job(void) { return (int)OPAL_PROC_MY_NAME.vpid; }

int rondo_processes_on_node(void) { return 1 + (int)opal_process_info.num_local_peers; }

void rondo_post_for_job(const char* text) {
  int result = 0;
  OPAL_MODEX_SEND_VALUE(result, EVERYWHERE, key, (char*)(rondo_rank_in_job() == 0 ? text : "-"),
                        TEXT)
  (void)result;
}

// It asks only this node's daemon, which does not wait for a post that it lacks.
static char* posted_by(opal_process_name_t process) {
  char* text = NULL;
  char** place = &text;
  int result = 0;
  OPAL_MODEX_RECV_VALUE_IMMEDIATE(result, key, &process, place, TEXT)
  return result == 0 ? text : NULL;
}

char* rondo_posted_for_job(void) {
  const opal_process_name_t first = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = 0};
  return rondo_rank_in_job() != 0 ? posted_by(first) : NULL;
}

bool rondo_has_posted(MPI_Comm communicator, int rank) {
  if (rank == ompi_comm_rank(communicator)) return true;
  char* text = posted_by(ompi_comm_peer_lookup(communicator, rank)->super.proc_name);
  const bool posted = text != NULL;
  free(text);
  return posted;
}

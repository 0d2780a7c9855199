// What the launcher knows of the job. A post rides with the exchange that MPI_Init makes anyway.
#include "coll/module.h"

#include "coll/pml_hooks.h"
#include "ompi/proc/proc.h"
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

static char settings_key[] = "coll.rondo.settings";
static char report_key[] = "coll.rondo.report";
static char inbox_key[] = "pml.rondo.inbox";

int rondo_rank_in_job(void) { return (int)OPAL_PROC_MY_NAME.vpid; }

int rondo_processes_on_node(void) { return 1 + (int)opal_process_info.num_local_peers; }

static void post(char* key, const char* text) {
  int result = 0;
  OPAL_MODEX_SEND_VALUE(result, EVERYWHERE, key, (char*)text, TEXT)
  (void)result;
}

void rondo_post_for_job(const char* text) {
  post(settings_key, rondo_rank_in_job() == 0 ? text : "-");
}

// Even after MPI_Init's exchange, a node's daemon may have to fetch a post from another. It would
// wait for ever for that of a rank which lacks Rondo.
static const int kPatienceSeconds = 3;

// Returns a copy to free, or null.
#if OMPI_MAJOR_VERSION >= 5
static char* posted_by(opal_process_name_t name, char* key) {
  pmix_proc_t process;
  pmix_info_t patience;
  pmix_value_t* found = NULL;
  OPAL_PMIX_CONVERT_NAME(&process, &name);
  PMIX_INFO_LOAD(&patience, PMIX_TIMEOUT, &kPatienceSeconds, PMIX_INT);
  if (PMIx_Get(&process, key, &patience, 1, &found) != PMIX_SUCCESS || found == NULL) return NULL;
  char* text = found->type == TEXT ? strdup(found->data.string) : NULL;
  PMIX_VALUE_RELEASE(found);
  return text;
}
#else
static char* posted_by(opal_process_name_t name, char* key) {
  opal_list_t options;
  opal_value_t* patience = OBJ_NEW(opal_value_t);
  opal_value_t* found = NULL;
  patience->key = strdup(OPAL_PMIX_TIMEOUT);
  patience->type = OPAL_INT;
  patience->data.integer = kPatienceSeconds;
  OBJ_CONSTRUCT(&options, opal_list_t);
  opal_list_append(&options, &patience->super);
  const bool is_there =
      opal_pmix.get(&name, key, &options, &found) == OPAL_SUCCESS && found != NULL;
  char* text = is_there && found->type == TEXT ? strdup(found->data.string) : NULL;
  if (found != NULL) OBJ_RELEASE(found);
  OPAL_LIST_DESTRUCT(&options);
  return text;
}
#endif

static opal_process_name_t name_of(int rank_in_job) {
  return (opal_process_name_t){.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = (opal_vpid_t)rank_in_job};
}

char* rondo_posted_for_job(void) {
  return rondo_rank_in_job() != 0 ? posted_by(name_of(0), settings_key) : NULL;
}

bool rondo_has_posted(MPI_Comm communicator, int rank) {
  if (rank == ompi_comm_rank(communicator)) return true;
  char* text = posted_by(ompi_comm_peer_lookup(communicator, rank)->super.proc_name, settings_key);
  const bool posted = text != NULL;
  free(text);
  return posted;
}

void rondo_post_part_in_report(bool takes_part) { post(report_key, takes_part ? "1" : "0"); }

bool rondo_takes_part_in_report(int rank) {
  char* text = posted_by(name_of(rank), report_key);
  const bool takes_part = text != NULL && text[0] == '1';
  free(text);
  return takes_part;
}

void rondo_post_inbox(const char* address) { post(inbox_key, address); }

// A rank with the point-to-point component off has no inbox. This node's daemon knows that at once.
char* rondo_inbox_of(int rank_in_job) {
  opal_process_name_t name = name_of(rank_in_job);
  char* text = NULL;
  char** place = &text;
  int result = 0;
  OPAL_MODEX_RECV_VALUE_IMMEDIATE(result, inbox_key, &name, place, TEXT)
  return result == 0 ? text : NULL;
}

bool rondo_is_on_node(int rank_in_job) {
  const opal_proc_t* process = ompi_proc_for_name(name_of(rank_in_job));
  return process != NULL && OPAL_PROC_ON_LOCAL_NODE(process->proc_flags);
}

// The border between the C files, which alone include Open MPI's internal headers, and the C++
// ones, which use only mpi.h.
#pragma once

#include "mpi/arguments.h"
#include "mpi/services.h"

#ifdef __cplusplus
extern "C" {
#endif

struct RondoModule;
struct RondoCommunicator;
struct RondoCall;

enum RondoParameterType { kRondoBool, kRondoInt, kRondoSize, kRondoString };

// Open MPI's side.

int rondo_register_parameter(const char* name, const char* help, enum RondoParameterType type,
                             int level, bool writable, void* storage);
int rondo_register_counter(const char* name, const char* help, void* counter);

// Calls the component beneath Rondo.
int rondo_call_previous(struct RondoModule* module, const struct RondoArguments* arguments,
                        MPI_Request* request);

// Lets repeats of a host call pass by, while they can take one from `skips` or that is null.
void rondo_note_host_call(struct RondoModule* module, const struct RondoArguments* arguments,
                          uint16_t* skips);
void rondo_forget_host_calls(struct RondoModule* module);

// Messages of Rondo's own, which match only each other.
enum RondoChannel {
  kRondoWords,
  kRondoRollCall,
  kRondoPresent,
  kRondoFailure,
  kRondoReport,
  kRondoChannels
};
struct RondoEnvelope {
  MPI_Comm communicator;
  int peer;
  int tag;
};
int rondo_tag_of(const struct RondoModule* module, enum RondoChannel channel);
// Takes the place of one of Open MPI's nonblocking or persistent collectives in their order.
int rondo_next_tag(MPI_Comm communicator);
int rondo_next_context_id_tag(struct RondoModule* module);
int rondo_send(struct RondoEnvelope to, const void* data, size_t count, MPI_Datatype type,
               MPI_Request* request);
int rondo_receive(struct RondoEnvelope from, void* data, size_t count, MPI_Datatype type,
                  MPI_Request* request);
// Empty messages. The second returns the sender of one that has arrived, or -1.
void rondo_signal(struct RondoEnvelope to);
int rondo_take_signal(MPI_Comm communicator, int tag);
// A text that must never be freed, since nobody waits for the send. The second returns a copy to
// free of one that has arrived, or null.
void rondo_send_text(struct RondoEnvelope to, const char* text);
char* rondo_take_text(MPI_Comm communicator, int tag);

// Each rank posts a text while MPI starts. Once it has started, the others get a copy of rank 0's
// to free, or null.
void rondo_post_for_job(const char* text);
char* rondo_posted_for_job(void);
bool rondo_has_posted(MPI_Comm communicator, int rank);
int rondo_rank_in_job(void);
int rondo_processes_on_node(void);
// One of Open MPI's integer parameters. False unless a component that is in use has it.
bool rondo_read_setting(const char* name, int* value);
// Whether the user or the site has given the parameter a value.
bool rondo_was_set(const char* name);
// Each rank posts that while MPI starts. Asking about a rank that lacks Rondo may take seconds.
void rondo_post_part_in_report(bool takes_part);
bool rondo_takes_part_in_report(int rank);
// Whether MPI_Finalize waits until all ranks have called it.
bool rondo_finalize_waits(void);
// Has MPI_Finalize call `function` after the program's own callbacks, while messages still travel.
void rondo_at_finalize(MPI_Comm_delete_attr_function* function);

// Whether the job is to outlive its ranks' deaths (ULFM).
bool rondo_tolerates_faults(void);
// If so, the error of a communicator that is revoked or has lost a rank. Otherwise MPI_SUCCESS.
int rondo_fault_of(MPI_Comm communicator);

int rondo_copy_elements(void* to, const void* from, size_t count, MPI_Datatype type);
MPI_Request rondo_request_create(struct RondoCall* call);
void rondo_request_open(MPI_Request request, MPI_Comm communicator, bool persistent);
void rondo_request_complete(MPI_Request request, int error);
// Starts a persistent request of another component, whose completion then completes `request`.
void rondo_request_forward(MPI_Request request, MPI_Request beneath);
// Tests another component's request without driving progress, and frees it unless it is persistent.
bool rondo_request_finish(MPI_Request* request, int* error);

void rondo_drive_progress(void);
void rondo_enlist_progress(void);

// Rondo's side. None of these throws.

int rondo_register(void);
void rondo_announce(void);
// Returns the priority, or -1 if Rondo is disabled and has no settings to refuse.
int rondo_open(void);
// Ends the process if a parameter is invalid, or differs from rank 0's.
void rondo_exit_if_refused(void);
void rondo_close(void);
unsigned long long rondo_read_counter(const void* counter);

struct RondoCommunicator* rondo_communicator_create(struct RondoModule* module,
                                                    const struct RondoCommunicatorInfo* info);
void rondo_communicator_destroy(struct RondoCommunicator* communicator);

// The counter of calls that were left to Open MPI.
extern uint64_t* const rondo_host_calls;
// True if in doubt.
bool rondo_on_device(const void* address);
bool rondo_cuda_is_initialised(void);

// For tests: ends the job unless a fresh look agrees with the memo of host calls.
bool rondo_checks_caches(void);
void rondo_check_known_call(struct RondoCommunicator* communicator, struct RondoArguments arguments,
                            const uint16_t* skips);

int rondo_call(struct RondoCommunicator* communicator, const struct RondoArguments* arguments,
               MPI_Request* request);
void rondo_call_start(struct RondoCall* call);
void rondo_call_free(struct RondoCall* call);
int rondo_progress(void);

#ifdef __cplusplus
}
#endif

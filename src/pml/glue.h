// The border between mca_pml_rondo.so, which wraps Open MPI's PML and is written in C, and the part
// of mca_coll_rondo.so that moves its messages. Each hands the other a table of functions.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The MCA parameters pml_rondo_*.
struct RondoPmlSettings {
  bool enable;
  bool wait_for_stream;
  int cuda_aware;
  size_t eager_limit;
};

enum RondoSendMode {
  kRondoStandard,
  kRondoSynchronous,
  kRondoBuffered,
  // Standard sends whose buffer may be written as soon as they have started. The second is one that
  // nobody waits for, so its copy must not be on a GPU that the program may reset.
  kRondoFromCopy,
  kRondoDetached
};

// The arguments of a send or a receive.
struct RondoMessage {
  void* buffer;
  size_t count;
  MPI_Datatype type;
  int peer;
  int tag;
  MPI_Comm communicator;
  enum RondoSendMode mode;
  // What follows from those. A process is named by its rank in this job, and is -1 otherwise.
  int process;
  size_t bytes;
  uint64_t first;  // the lowest and the highest address of the data
  uint64_t last;
  bool is_contiguous;
};

// What becomes an MPI_Status.
struct RondoOutcome {
  int source;
  int process;
  int tag;
  int error;
  size_t bytes;
  bool is_cancelled;
};

// The same on all ranks of a communicator.
struct RondoContextId {
  uint64_t words[2];
};

// The PML beneath, and the rest of Open MPI. Only a thread that is inside MPI may call these.
struct RondoPmlBeneath {
  int processes;  // in this job
  bool has_threads;
  // Whether small messages complete their receives in the order in which they were matched.
  bool completes_in_order;
  bool is_cuda_aware;

  int (*send)(const struct RondoMessage* message, MPI_Request* request);
  // With `matched`, receives that message.
  int (*receive)(const struct RondoMessage* message, MPI_Message* matched, MPI_Request* request);
  // With `matched`, takes the message out of matching.
  bool (*probe)(MPI_Comm communicator, int source, int tag, struct RondoOutcome* outcome,
                MPI_Message* matched);
  // Has the receive's completion call completed(token). False if it is complete already.
  bool (*watch)(MPI_Request request, void* token);
  bool (*is_complete)(MPI_Request request);
  // Frees a complete request. `watched` is null unless it is a receive of the program's.
  void (*finish)(MPI_Request request, const struct RondoMessage* watched,
                 struct RondoOutcome* outcome);
  void (*cancel)(MPI_Request request);

  // Completes a request of the program's.
  void (*complete)(MPI_Request own, const struct RondoOutcome* outcome);
  struct RondoContextId (*context_id)(MPI_Comm communicator);
  bool (*allows_overtaking)(MPI_Comm communicator);
};

// Rondo's side. None of these throws. `own` is the request that the program holds, and a
// message that comes with one lasts until that is completed.
struct RondoPmlServices {
  bool (*has_driver)(void);
  // False if in doubt.
  bool (*is_on_host)(const struct RondoMessage* message);
  // Whether the caller is to hand this send straight to the PML beneath: now or, if it is
  // persistent, at every start.
  bool (*passes)(const struct RondoMessage* message, bool is_persistent);
  int (*send)(const struct RondoMessage* message, MPI_Request own);
  int (*receive)(const struct RondoMessage* message, MPI_Request own, MPI_Message* matched);
  void (*completed)(void* token);
  void (*cancel)(MPI_Request own);
  // Due when the program frees a request that is under way.
  void (*note_abandoned)(void);

  // Whether what the PML beneath has found may be a marker: a message that stands for another.
  bool (*is_marker)(const struct RondoOutcome* outcome);
  // Due after a blocking receive that went straight to the PML beneath. If false, so is the next.
  bool (*ends_plain)(MPI_Comm communicator, const struct RondoOutcome* outcome);
  void (*take_over)(const struct RondoMessage* message, MPI_Request own,
                    const struct RondoOutcome* marker);
  // Looks again for a message with the envelope in `outcome`, and gives its true size. With
  // `matched`, takes it out of matching. False if it has gone, or is not yet to be told.
  bool (*probe)(MPI_Comm communicator, struct RondoOutcome* outcome, MPI_Message* matched);

  void (*forget)(MPI_Comm communicator);
  int (*progress)(void);
};

// What mca_pml_rondo.so exports as rondo_pml_wrapper.
struct RondoPmlWrapper {
  const char* version;
  const struct RondoPmlBeneath* (*wrap)(const struct RondoPmlServices* services,
                                        const struct RondoPmlSettings* settings);
  void (*unwrap)(void);
};

#ifdef __cplusplus
}
#endif

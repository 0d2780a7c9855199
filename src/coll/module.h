// Rondo's module: one for each communicator, stacked on whatever Open MPI chose before it.
#pragma once

// Open MPI's configuration must come before its other headers.
#include "ompi_config.h"

#include "coll/glue.h"
#include "coll/host_memo.h"
#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/coll.h"

struct RondoModule {
  mca_coll_base_module_t super;
  MPI_Comm comm;
  struct RondoCommunicator* state;
  mca_coll_base_comm_coll_t previous;
  // Made, it seems, by coll/han, to carry out its calls on another communicator.
  bool serves_han;
  int32_t own_tag;
  int32_t first_context_id_tag;
  uint32_t context_id_rounds;
  struct RondoHostMemo memo;
};

// Every slot that Rondo fills.
#define RONDO_SLOTS(X, name) X(name) X(i##name) X(name##_init)

void rondo_fill_slots(mca_coll_base_module_t* module);
void rondo_stack(struct RondoModule* module);
void rondo_release_beneath(struct RondoModule* module);
mca_coll_base_module_t* rondo_module_create(void);

#include "coll/module.h"

#include "coll/argument_lists.h"
#include "ompi/mca/coll/base/coll_base_util.h"

enum { kAsideTags = 1 << 16 };

static bool serves_han(MPI_Comm comm) {
#if OMPI_MAJOR_VERSION >= 5
  opal_cstring_t* preference = NULL;
  int found = 0;
  if (comm->super.s_info == NULL) return false;
  opal_info_get(comm->super.s_info, "ompi_comm_coll_preference", &preference, &found);
  if (!found) return false;
  const bool names_han = strstr(preference->string, "han") != NULL;
  OBJ_RELEASE(preference);
  return names_han;
#else
  // There han is off unless asked for, and its calls are merely seen twice.
  (void)comm;
  return false;
#endif
}

// This runs inside Open MPI's progress loop and must not communicate. Nor may it refuse on a fact
// that other ranks do not share, such as a missing GPU.
static int enable(mca_coll_base_module_t* base, MPI_Comm comm) {
  struct RondoModule* module = (struct RondoModule*)base;
  const bool inter = OMPI_COMM_IS_INTER(comm);
  const struct RondoCommunicatorInfo info = {
      .handle = comm,
      .rank = ompi_comm_rank(comm),
      .size = ompi_comm_size(comm),
      .peers = inter ? ompi_comm_remote_size(comm) : ompi_comm_size(comm),
      .inter = inter};
  module->state = rondo_communicator_create(module, &info);
  if (module->state == NULL) return OMPI_ERR_OUT_OF_RESOURCE;
  module->comm = comm;
  module->serves_han = serves_han(comm);
  rondo_stack(module);
  if (inter) return OMPI_SUCCESS;
  module->memo.shared_counts = info.size;
  module->own_tag = ompi_coll_base_nbc_reserve_tags(comm, kRondoChannels);
  module->first_aside_tag = ompi_coll_base_nbc_reserve_tags(comm, kAsideTags);
  return OMPI_SUCCESS;
}

// libnbc, which also serves the persistent slots, takes a call's tag from the communicator.
int rondo_call_previous_aside(struct RondoModule* module, const struct RondoArguments* a,
                              MPI_Request* request) {
  mca_coll_base_module_t* libnbc = module->previous.coll_allreduce_init_module;
  const int32_t next_tag = module->comm->c_nbc_tag;
  module->comm->c_nbc_tag = module->first_aside_tag - (int32_t)(module->aside_calls++ % kAsideTags);
  const int result = libnbc->coll_iallreduce(REDUCTION_SPREAD module->comm, request, libnbc);
  module->comm->c_nbc_tag = next_tag;
  return result;
}

static void construct(struct RondoModule* module) {
  memset((char*)module + sizeof(module->super), 0, sizeof(*module) - sizeof(module->super));
  module->super.coll_module_enable = enable;
  rondo_fill_slots(&module->super);
}

static void destruct(struct RondoModule* module) {
  rondo_communicator_destroy(module->state);
  rondo_release_beneath(module);
}

typedef struct RondoModule RondoModule;
static OBJ_CLASS_INSTANCE(RondoModule, mca_coll_base_module_t, construct, destruct);

mca_coll_base_module_t* rondo_module_create(void) {
  return (mca_coll_base_module_t*)OBJ_NEW(RondoModule);
}

#include "coll/module.h"

#include "ompi/mca/coll/base/coll_base_util.h"

enum { kContextIdTags = 1 << 16 };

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
  module->memo.checks = rondo_checks_caches();
  module->memo.communicator = module->state;
  module->serves_han = serves_han(comm);
  rondo_stack(module);
  if (inter) return OMPI_SUCCESS;
  module->memo.shared_counts = info.size;
  module->own_tag = ompi_coll_base_nbc_reserve_tags(comm, kRondoChannels);
  module->first_context_id_tag = ompi_coll_base_nbc_reserve_tags(comm, kContextIdTags);
  return OMPI_SUCCESS;
}

// Rounds of MPI_Comm_idup come from whichever thread drives progress.
int rondo_next_context_id_tag(struct RondoModule* module) {
  const uint32_t round = __atomic_fetch_add(&module->context_id_rounds, 1, __ATOMIC_RELAXED);
  return module->first_context_id_tag - (int32_t)(round % kContextIdTags);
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

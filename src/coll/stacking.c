// Putting Rondo's module on top of a communicator's table. A slot with nothing beneath it stays
// empty.
#include "coll/module.h"

#define FOR_EACH_SLOT RONDO_COLLECTIVES(SLOTS_OF) ON_SLOT(reduce_local)
#define SLOTS_OF(Name, name, ...) RONDO_SLOTS(ON_SLOT, name)

#if OMPI_MAJOR_VERSION >= 6

// A module installs itself, and slots hold no references: Open MPI keeps a list of the modules, and
// disables them from the top down.

static int unstack(mca_coll_base_module_t* base, MPI_Comm comm) {
  const struct RondoModule* module = (struct RondoModule*)base;
#define ON_SLOT(slot)                                                           \
  if (comm->c_coll->coll_##slot##_module == base) {                             \
    comm->c_coll->coll_##slot = module->previous.coll_##slot;                   \
    comm->c_coll->coll_##slot##_module = module->previous.coll_##slot##_module; \
  }
  FOR_EACH_SLOT
#undef ON_SLOT
  return OMPI_SUCCESS;
}

void rondo_stack(struct RondoModule* module) {
  mca_coll_base_comm_coll_t* table = module->comm->c_coll;
  module->previous = *table;
  module->super.coll_module_disable = unstack;
#define ON_SLOT(slot)                               \
  if (table->coll_##slot != NULL) {                 \
    table->coll_##slot = module->super.coll_##slot; \
    table->coll_##slot##_module = &module->super;   \
  }
  FOR_EACH_SLOT
#undef ON_SLOT
}

void rondo_release_beneath(struct RondoModule* module) { (void)module; }

#else

// Open MPI copies the module's slots into the table, and releases the modules that they displace.
// It calls a disable function once for each slot or never, so the destructor does that work.

static void stack_on(mca_coll_base_module_t* beneath, void* own_slot, size_t slot_bytes) {
  if (beneath != NULL) {
    OBJ_RETAIN(beneath);
  } else {
    memset(own_slot, 0, slot_bytes);
  }
}

void rondo_stack(struct RondoModule* module) {
  mca_coll_base_module_t* base = &module->super;
  module->previous = *module->comm->c_coll;
#define ON_SLOT(slot) \
  stack_on(module->previous.coll_##slot##_module, &base->coll_##slot, sizeof(base->coll_##slot));
  FOR_EACH_SLOT
#undef ON_SLOT
}

static void release(mca_coll_base_module_t* beneath) {
  if (beneath != NULL) OBJ_RELEASE(beneath);
}

void rondo_release_beneath(struct RondoModule* module) {
#define ON_SLOT(slot) release(module->previous.coll_##slot##_module);
  FOR_EACH_SLOT
#undef ON_SLOT
}

#endif

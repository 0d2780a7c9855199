// The list of all back ends, in the order in which they are tried.
#include "engine/exec/nccl_backend.h"
#include "engine/exec/plan_backends.h"
#include "engine/exec/script_backend.h"
#include "engine/exec/staging.h"

namespace rondo::engine {

// Never destroyed, as MPI_Finalize may run from an exit handler.
const Backends& standard_backends() {
  static const Backend* const list[] = {
      new NcclBackend(true),      new NcclBackend(false),    new ScriptBackend, new_node_backend(),
      new_network_backend(false), new_network_backend(true), new StagingBackend};
  static const Backends backends{Residency::of, make_offer, {list, std::size(list)}};
  return backends;
}

}  // namespace rondo::engine

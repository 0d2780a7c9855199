// The list of all back ends, in the order in which they are tried.
#include "engine/exec/nccl_backend.h"
#include "engine/exec/plan_backends.h"
#include "engine/exec/script_backend.h"
#include "engine/exec/staging.h"

namespace rondo::engine {

// Never destroyed, as MPI_Finalize may run from an exit handler.
const Backends& standard_backends() {
  static const auto* const list = [] {
    auto* const all = new std::vector<const Backend*>{new NcclBackend(true), new NcclBackend(false),
                                                      new ScriptBackend, new_node_backend()};
    for (const size_t group : plan::kGroups) all->push_back(new_network_backend(group));
    all->push_back(new StagingBackend);
    return all;
  }();
  static const Backends backends{Residency::of, make_offer, *list};
  return backends;
}

}  // namespace rondo::engine

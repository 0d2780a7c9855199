// All that the coll_rondo_test_* parameters do. The rest of Rondo does not read them.
#pragma once

#include "base/counters.h"
#include "base/parameters.h"

namespace rondo {

// Ranks of one real node or GPU count as sharing it only if these numbers are equal too.
inline int pretended_node(int rank) {
  return parameters.test_nodes > 0 ? rank % parameters.test_nodes : 0;
}
inline int pretended_gpu(int rank) {
  return parameters.test_gpus > 0 ? rank % parameters.test_gpus : 0;
}
inline bool nodes_are_pretended() { return parameters.test_nodes > 0; }

inline bool checking_caches() { return parameters.test_caches; }

// `matches` works the cached value out afresh, and compares. Throws Error if it differs.
template <class Matches>
void check_cache_hit(const char* what, const Matches& matches) {
  if (!checking_caches()) return;
  counters.cache_checks.add();
  if (!matches()) throw Error(ErrorKind::kLibrary, std::string(what) + " was stale in its cache");
}

}  // namespace rondo

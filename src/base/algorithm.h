// The names of the algorithms, shared by the parameters that force one and by the counters.
#pragma once

#include <cstdint>

namespace rondo {

#define RONDO_ALLREDUCE_ALGORITHMS(X) \
  X(Fused, fused) X(OneShot, one_shot) X(TwoShot, two_shot) X(Ring, ring) X(Tree, tree)
// clang-format off
#define RONDO_NETWORK_ALGORITHMS(X) \
  X(Doubling, doubling) X(DoubleTree, double_tree) X(NodeRing, node_ring) X(NodeTree, node_tree) \
  X(Chain, chain) X(Pairwise, pairwise) X(Aggregated, aggregated) X(Ordered, ordered)
// clang-format on
#define RONDO_ALGORITHMS(X) \
  RONDO_ALLREDUCE_ALGORITHMS(X) X(Direct, direct) RONDO_NETWORK_ALGORITHMS(X) X(Nccl, nccl)

#define RONDO_ENUMERATOR(enumerator, name) k##enumerator,
enum class Algorithm : uint8_t { kAuto, RONDO_ALGORITHMS(RONDO_ENUMERATOR) kEnd };
#undef RONDO_ENUMERATOR

// Whether it is one of Rondo's own between nodes. NCCL serves both inside and between them.
constexpr bool uses_network(Algorithm algorithm) {
  return algorithm > Algorithm::kDirect && algorithm != Algorithm::kNccl;
}

inline const char* name_of(Algorithm algorithm) {
#define RONDO_NAME(enumerator, name) #name,
  static constexpr const char* kNames[] = {"auto", RONDO_ALGORITHMS(RONDO_NAME)};
#undef RONDO_NAME
  return kNames[static_cast<unsigned>(algorithm)];
}

}  // namespace rondo

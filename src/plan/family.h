// Groups of collectives that the same algorithms serve.
#pragma once

#include "base/collective.h"

namespace rondo::plan {

enum class Family : uint8_t {
  kAllreduce,
  kAllgather,
  kReduceScatter,
  kBcast,
  kReduce,
  kScan,
  kAlltoall,
  kOther
};

constexpr Family family_of(Collective collective) {
  switch (collective) {
    case Collective::kAllreduce: return Family::kAllreduce;
    case Collective::kAllgather:
    case Collective::kAllgatherv: return Family::kAllgather;
    case Collective::kReduceScatter:
    case Collective::kReduceScatterBlock: return Family::kReduceScatter;
    case Collective::kBcast: return Family::kBcast;
    case Collective::kReduce: return Family::kReduce;
    case Collective::kScan:
    case Collective::kExscan: return Family::kScan;
    case Collective::kAlltoall: return Family::kAlltoall;
    default: return Family::kOther;
  }
}

constexpr bool has_root(Family family) {
  return family == Family::kBcast || family == Family::kReduce;
}

constexpr const char* kFamilyNames[] = {"allreduce", "allgather", "reduce_scatter", "bcast",
                                        "reduce",    "scan",      "alltoall",       "others"};

constexpr const char* name_of(Family family) { return kFamilyNames[static_cast<size_t>(family)]; }

}  // namespace rondo::plan

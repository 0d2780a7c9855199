// Whether this is the right Open MPI, and whether it finds, loads and selects the component.
#pragma once

#include "tools/info/findings.h"
#include "tools/info/job.h"

namespace rondo::info {

// The parameters that decide which coll component gets a call.
struct Ranking {
  bool enabled = false;
  int priority = 0;
  std::string filter;  // the parameter "coll"
  // The first of the other components that take device buffers.
  std::string rival;
  int rival_priority = -1;
  // Of origins_of().
  std::string origins;
};

void check_release(Findings& findings);
// Returns whether Open MPI has loaded it.
bool check_component(const Settings& settings, Findings& findings);
Ranking read_ranking(const Settings& settings);
// `called` is whether an Allreduce has reached Rondo.
void check_selection(const Ranking& ranking, bool called, Findings& findings);
// For a component that is loaded. Returns whether Rondo serves point-to-point calls.
bool check_point_to_point(const Settings& settings, Findings& findings);

// What decides whether a program may pass device buffers to any MPI call.
struct CudaSupport {
  bool in_collectives = false;  // through Rondo
  bool in_messages = false;     // likewise
  std::string origins;          // of the parameters that turn off Open MPI's own
};
void check_cuda_support(const Job& job, const CudaSupport& support, Findings& findings);

}  // namespace rondo::info

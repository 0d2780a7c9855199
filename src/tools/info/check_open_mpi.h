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
};

void check_release(Findings& findings);
// Returns whether Open MPI has loaded it.
bool check_component(const Settings& settings, Findings& findings);
Ranking read_ranking(const Settings& settings);
// `called` is whether an Allreduce has reached Rondo.
void check_selection(const Ranking& ranking, bool called, Findings& findings);
void check_fault_tolerance(const Settings& settings, Findings& findings);
void check_cuda_support(const Job& job, Findings& findings);

}  // namespace rondo::info

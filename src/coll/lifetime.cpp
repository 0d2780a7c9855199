// The beginning and end of the component, and of its state for each communicator.
#include <cstdlib>

#include "base/counters.h"
#include "base/log.h"
#include "coll/communicator.h"
#include "coll/types.h"
#include "engine/progress.h"

using rondo::parameters;

static_assert(kRondoString == static_cast<int>(rondo::ParameterType::kString));

namespace {

// Never destroyed, as MPI_Finalize may run from an exit handler.
auto& registered = *new std::vector<rondo::ParameterInfo>;

// A component cannot fail MPI_Init, and running without Rondo would hide the mistake.
[[noreturn]] void refuse(const std::string& complaint) {
  rondo::say(complaint);
  std::exit(EXIT_FAILURE);
}

// Some differences would keep ranks from ever meeting, and so from finding out later.
void compare_with_rank_zero() {
  const std::unique_ptr<char, void (*)(void*)> theirs(rondo_posted_for_job(), std::free);
  const std::string own = shared_settings(parameters);
  if (!theirs || own == theirs.get()) return;
  refuse(rondo::describe_difference(theirs.get(), 0, own, rondo_rank_in_job()));
}

}  // namespace

int rondo_register(void) {
  registered = parameter_table(parameters);
  for (rondo::ParameterInfo& row : registered) {
    row.rejected =
        rondo_register_parameter(row.name, row.help, static_cast<RondoParameterType>(row.type),
                                 row.level, row.storage) < 0;
  }
  for (const rondo::CounterInfo& row : counter_table(rondo::counters)) {
    rondo_register_counter(row.name.c_str(), row.help.c_str(), row.counter);
  }
  return MPI_SUCCESS;
}

unsigned long long rondo_read_counter(const void* counter) {
  return static_cast<const rondo::Counter*>(counter)->value();
}

void rondo_announce(void) { rondo_post_for_job(shared_settings(parameters).c_str()); }

int rondo_open(void) {
  const std::string complaint = validate(parameters, registered);
  if (parameters.enable && !complaint.empty()) refuse(complaint);
  compare_with_rank_zero();
  if (!parameters.enable) return -1;
  rondo::engine::library = {rondo_drive_progress, rondo_enlist_progress,
                            [] { PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); }};
  rondo::cuda::Exports::processes_on_node = rondo_processes_on_node();
  return parameters.priority;
}

void rondo_close(bool is_rank_zero) {
  if (parameters.report && is_rank_zero) {
    for (const std::string& line : report(rondo::counters)) rondo::say(line);
  }
  {
    const rondo::engine::Locked locked;
    rondo::coll::forget_flattened_types();
  }
  rondo::engine::shut_down();
}

RondoCommunicator* rondo_communicator_create(RondoModule* module,
                                             const RondoCommunicatorInfo* info) {
  return new (std::nothrow) RondoCommunicator(module, *info);
}

void rondo_communicator_destroy(RondoCommunicator* communicator) { delete communicator; }

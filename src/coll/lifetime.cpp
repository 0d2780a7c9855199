// The beginning and end of the component, and of its state for each communicator.
#include <cstdlib>

#include "base/counters.h"
#include "base/log.h"
#include "coll/communicator.h"
#include "coll/types.h"
#include "engine/progress.h"

using rondo::parameters;

static_assert(kRondoString == static_cast<int>(rondo::ParameterType::kString));

int rondo_register(void) {
  // Open MPI has said why if it rejected a value. The default stands: without Rondo, a program that
  // counts on it would crash.
  for (const rondo::ParameterInfo& row : parameter_table(parameters)) {
    rondo_register_parameter(row.name, row.help, static_cast<RondoParameterType>(row.type),
                             row.level, row.storage);
  }
  for (const rondo::CounterInfo& row : counter_table(rondo::counters)) {
    rondo_register_counter(row.name.c_str(), row.help.c_str(), row.counter);
  }
  return MPI_SUCCESS;
}

unsigned long long rondo_read_counter(const void* counter) {
  return static_cast<const rondo::Counter*>(counter)->value();
}

int rondo_open(void) {
  if (!parameters.enable) return -1;
  if (const std::string complaint = validate(parameters); !complaint.empty()) {
    // A component cannot fail MPI_Init, and running without Rondo would hide the mistake.
    rondo::say(complaint);
    std::exit(EXIT_FAILURE);
  }
  rondo::engine::library = {rondo_drive_progress, rondo_enlist_progress};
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

// The beginning and end of the component, and of its state for each communicator.
#include <cstdlib>

#include "base/counters.h"
#include "base/log.h"
#include "coll/communicator.h"
#include "coll/job_report.h"
#include "engine/diag/trace.h"
#include "engine/progress.h"
#include "mpi/types.h"
#include "tuning/file.h"

using rondo::parameters;

static_assert(kRondoString == static_cast<int>(rondo::ParameterType::kString));

namespace {

// Never destroyed, as MPI_Finalize may run from an exit handler.
auto& registered = *new std::vector<rondo::ParameterInfo>;
auto& tuned_rules = *new std::vector<rondo::plan::Rule>;
auto& tuning_complaint = *new std::string;
auto& refusal = *new std::string;

// ompi_info comes this far too, so a complaint has to wait.
void load_tuning_file() {
  if (!parameters.enable || parameters.tuning_file == nullptr || *parameters.tuning_file == '\0')
    return;
  try {
    rondo::tuning::Tuning tuning = rondo::tuning::load_whole(parameters.tuning_file);
    tuned_rules = std::move(tuning.rules);
    if (tuning.network_min_size && !rondo_was_set("coll_rondo_network_min_size"))
      parameters.network_min_size = *tuning.network_min_size;
  } catch (const rondo::tuning::BadFile& error) {
    tuning_complaint = std::string("coll_rondo_tuning_file: ") + error.what();
  }
  rondo::engine::tuned_rules = tuned_rules;
  if (tuned_rules.empty()) return;
  const size_t hash = std::hash<std::string>()(rondo::tuning::text_of(tuned_rules));
  parameters.tuning_digest = static_cast<uint32_t>(hash) | 1;
}

// Some differences would keep ranks from ever meeting, and so from finding out later.
std::string difference_from_rank_zero() {
  const std::unique_ptr<char, void (*)(void*)> theirs(rondo_posted_for_job(), std::free);
  const std::string own = shared_settings(parameters);
  if (!theirs || own == theirs.get()) return {};
  return rondo::describe_difference(theirs.get(), 0, own, rondo_rank_in_job());
}

std::optional<int> read_setting(const char* name) {
  int value = 0;
  return rondo_read_setting(name, &value) ? std::optional(value) : std::nullopt;
}

}  // namespace

int rondo_register(void) {
  registered = parameter_table(parameters);
  for (rondo::ParameterInfo& row : registered) {
    // rondo-tune moves the end of staging, to time the calls on both sides of it.
    const bool writable =
        row.sharing == rondo::Sharing::kWritable || row.storage == &parameters.network_min_size;
    row.rejected =
        rondo_register_parameter(row.name, row.help, static_cast<RondoParameterType>(row.type),
                                 row.level, writable, row.storage) < 0;
  }
  for (const rondo::CounterInfo& row : counter_table(rondo::counters)) {
    rondo_register_counter(row.name.c_str(), row.help.c_str(), row.counter);
  }
  return MPI_SUCCESS;
}

unsigned long long rondo_read_counter(const void* counter) {
  return static_cast<const rondo::Counter*>(counter)->value();
}

void rondo_announce(void) {
  load_tuning_file();
  rondo_post_for_job(shared_settings(parameters).c_str());
  rondo::coll::announce_report();
}

int rondo_open(void) {
  if (parameters.enable) refusal = validate(parameters, registered);
  if (refusal.empty()) refusal = tuning_complaint;
  if (refusal.empty()) refusal = difference_from_rank_zero();
  if (!refusal.empty()) return 0;
  if (!parameters.enable) return -1;
  rondo::engine::library = {rondo_drive_progress, rondo_enlist_progress,
                            [] { PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); }, read_setting};
  rondo::cuda::Exports::processes_on_node = rondo_processes_on_node();
  rondo::coll::open_report();
  rondo::engine::Trace::set_up();
  return parameters.priority;
}

// A component cannot fail MPI_Init, and running without Rondo would hide the mistake.
void rondo_exit_if_refused(void) {
  if (refusal.empty()) return;
  rondo::say(refusal);
  std::exit(EXIT_FAILURE);
}

void rondo_close(void) {
  rondo::coll::close_report();
  {
    const rondo::engine::Locked locked;
    rondo::mpi::forget_flattened_types();
  }
  rondo::engine::shut_down();
}

RondoCommunicator* rondo_communicator_create(RondoModule* module,
                                             const RondoCommunicatorInfo* info) {
  std::atomic<size_t>& largest = rondo::engine::largest_communicator;
  largest = std::max(largest.load(), static_cast<size_t>(info->size));
  if (info->handle == MPI_COMM_WORLD) rondo::coll::note_world(module, info->size);
  auto* const communicator = new (std::nothrow) RondoCommunicator(module, *info);
  // A rank cannot leave a call while peers' kernels may write to its buffers, and a dead peer never
  // says that they have ended. Staged calls end with Open MPI's own errors.
  if (communicator != nullptr && !info->inter && rondo_tolerates_faults())
    communicator->whole().fallback = rondo::Fallback::k_limit;
  return communicator;
}

void rondo_communicator_destroy(RondoCommunicator* communicator) {
  if (communicator == nullptr) return;
  const rondo::engine::Locked locked;
  rondo::engine::forget(communicator->whole());
  delete communicator;
}

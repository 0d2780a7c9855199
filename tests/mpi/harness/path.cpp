#include "harness/path.h"

#include "harness/job.h"
#include "harness/open_mpi_faults.h"
#include "model/flow.h"

namespace rondo::test {
namespace {

// What kinds of memory hold data.
struct Residency {
  bool host = false;
  bool device = false;
  bool unexportable = false;

  void add(const BufferFlow& flow, Memory memory) {
    if (!flow.has_data()) return;
    host = host || !is_on_device(memory);
    device = device || is_on_device(memory);
    unexportable = unexportable || memory > Memory::kDevice;
  }

  void add(const Call& call, const Group& group, int rank) {
    const Flow flow = flow_of(call, group, rank);
    add(flow.send, call.choices_of(rank).send.memory);
    add(flow.receive, call.choices_of(rank).receive.memory);
  }
};

std::vector<std::string> possible_algorithms(const Call& call, const Communicator& communicator) {
  if (call.collective->route == Route::kLocal || communicator.gpus() == 1) return {"fused"};
  if (call.collective->name != "Allreduce") return {"direct"};
  const std::string forced = parameter("algorithm");
  const bool declined = forced == "fused" || (forced == "one_shot" && call.in_place);
  if (!forced.empty() && forced != "auto" && !declined) return {forced};
  if (call.in_place) return {"two_shot", "ring", "tree"};
  return {"one_shot", "two_shot", "ring", "tree"};
}

// Reasons to stage that hold wherever the buffers are.
std::vector<std::string> obstacles(const Call& call, const Group& group) {
  const bool reduces = call.collective->reduces();
  std::vector<std::string> reasons;
  if (group.is_inter()) reasons.emplace_back("intercommunicator");
  if (reduces && is_user_defined(call.op)) reasons.emplace_back("operator");
  if (reduces && call.element->is_long_double()) reasons.emplace_back("datatype");
  return reasons;
}

// Open MPI makes such calls itself while it creates a communicator.
bool looks_internal(const Call& call) {
  return call.collective->name == "Allreduce" && call.form == Form::kNonblocking &&
         call.count * call.unit == 1 && call.element->handle == MPI_INT &&
         (call.op == Op::kMax || call.op == Op::kMin);
}

// In these, not every buffer that is passed matters to every rank.
bool is_partial(const Collective& collective) {
  return collective.needs_topology() || collective.route == Route::kToHigher;
}

bool overwrites_its_input(const Call& call) {
  const Collective& collective = *call.collective;
  return call.in_place && collective.route == Route::kAllToAll &&
         (collective.payload == Payload::kPersonal ||
          collective.payload == Payload::kReducedShares);
}

long total(const Meter& meter, const char* prefix, const std::vector<std::string>& names) {
  long sum = 0;
  for (const std::string& name : names) sum += meter[prefix + name];
  return sum;
}

std::string find_kernel_breach(const Promise& promise, const Meter& meter) {
  if (meter["calls_kernel"] != 1 || meter["calls_staged"] != 0) return "expected the kernel path";
  if (promise.needs_scratch && meter["calls_scratch"] != 1) return "expected scratch";
  if (meter["algorithm_"] != 1 || total(meter, "algorithm_", promise.algorithms) != 1) {
    return "expected an algorithm such as " + promise.algorithms[0];
  }
  return meter["fallback_"] == 0 ? "" : "expected no fall-back";
}

std::string find_staged_breach(const Promise& promise, const Meter& meter) {
  if (meter["calls_kernel"] != 0 || meter["calls_staged"] != 1) return "expected staging";
  if (promise.reasons.empty() || total(meter, "fallback_", promise.reasons) == 1) return "";
  return "expected the reason " + promise.reasons[0];
}

}  // namespace

Promise promise_for(const Call& call, const Communicator& communicator) {
  const Collective& collective = *call.collective;
  const Group& group = communicator.group();
  const bool alone = collective.route == Route::kLocal;
  Residency mine;
  mine.add(call, group, communicator.rank());
  Residency all = mine;
  for (int rank = 0; rank < group.size() && !alone; ++rank) all.add(call, group, rank);

  Promise promise;
  promise.may_be_dormant = !alone && communicator.may_be_dormant(collective);
  promise.lacks_device_data = !all.device;
  promise.algorithms = possible_algorithms(call, communicator);
  promise.reasons = obstacles(call, group);
  const bool must_stage = !promise.reasons.empty() || looks_internal(call);
  if (all.host) promise.reasons.emplace_back("mixed");
  if (promise.may_be_dormant) promise.reasons.emplace_back("dormant");
  if (looks_internal(call)) promise.reasons.clear();
  const bool unexportable = is_partial(collective) ? false : all.unexportable;
  promise.needs_scratch =
      group.size() > 1 && !alone && (unexportable || overwrites_its_input(call));

  const bool stays_in_rondo = !must_stage && all.device && !all.host && !promise.may_be_dormant;
  promise.open_mpi_gets_it_wrong =
      (host_only() || !stays_in_rondo) && open_mpi_gets_wrong(call, group);

  const bool trivial = collective.route == Route::kRootToOthers && group.peers().size() == 1;
  if (group.is_inter() || must_stage) {
    promise.path = mine.device && !trivial ? Path::kStaged : Path::kAny;
  } else if (trivial || (!all.device && !all.host)) {
    promise.path = Path::kNotStaged;
  } else if (!all.device) {
    promise.path = collective.needs_topology() && !mine.host ? Path::kNotStaged : Path::kHost;
  } else if (!mine.device && (all.host || promise.may_be_dormant || collective.needs_topology())) {
    promise.path = Path::kAny;
  } else if (all.host) {
    promise.path = is_partial(collective) ? Path::kKernelOrStaged : Path::kStaged;
  } else {
    promise.path = promise.may_be_dormant ? Path::kKernelOrStaged : Path::kKernel;
  }
  return promise;
}

std::string find_breach(const Promise& promise, const Meter& meter) {
  const long kernel = meter["calls_kernel"];
  const long staged = meter["calls_staged"];
  switch (promise.path) {
    case Path::kAny: return kernel + staged <= 1 ? "" : "expected one path";
    case Path::kNotStaged: return staged == 0 ? "" : "expected no staging";
    case Path::kHost:
      return kernel + staged == 0 && meter["calls_host"] > 0 ? "" : "expected the host path";
    case Path::kKernel: return find_kernel_breach(promise, meter);
    case Path::kStaged: return find_staged_breach(promise, meter);
    default:
      return kernel != 0 ? find_kernel_breach(promise, meter) : find_staged_breach(promise, meter);
  }
}

}  // namespace rondo::test

#include "harness/path.h"

#include <algorithm>
#include <set>

#include "harness/arrangement.h"
#include "harness/job.h"
#include "harness/memory.h"
#include "harness/open_mpi_faults.h"
#include "model/flow.h"

namespace rondo::test {
namespace {

// Exportable memory may or may not be mapped yet.
bool peers_can_map(const Call& call, const Flow& flow, int rank, Side side) {
  const Memory memory = placement_of(call, rank, side).memory;
  if (memory != Memory::kExact) return memory == Memory::kDevice || is_exportable(memory);
  const auto type_of = [&](const Shape& shape) { return new_type(call, shape); };
  return parameter("map_small") == "1" ||
         arrange(call, flow, rank, side, type_of).bytes >= static_cast<long>(kSmallestMapped);
}

// What kinds of memory hold data.
struct Residency {
  bool host = false;
  bool device = false;
  bool idle_on_host = false;  // a block that stays in place, which Rondo may count as data
  std::set<int> gpus;         // of the ranks that have device data
  bool unreachable = false;   // for the process that launches on its GPU
  std::set<int> gpus_with_host_ranks;
  int ranks_with_data = 0;
  bool has_shifted_gpus = false;

  // Ranks must be added in order: the first with data on a GPU launches there.
  void add(const Call& call, const Communicator& communicator, int rank) {
    const Flow flow = flow_of(call, communicator.group(), rank);
    const int shift = call.choices_of(rank).gpu_shift;
    const int own_gpu = communicator.gpu_of(rank);
    const int gpu = shift == 0 ? own_gpu : (own_gpu + shift) % visible_gpus();
    const bool launches = gpus.count(gpu) == 0;
    const auto add_buffer = [&](const BufferFlow& buffer, Side side) {
      const Memory memory = placement_of(call, rank, side).memory;
      idle_on_host =
          idle_on_host || (call.in_place && !buffer.blocks.empty() && !is_on_device(memory));
      if (!buffer.has_data()) return;
      host = host || !is_on_device(memory);
      device = device || is_on_device(memory);
      unreachable = unreachable ||
                    (is_on_device(memory) && !launches && !peers_can_map(call, flow, rank, side));
      if (is_on_device(memory)) gpus.insert(gpu);
      gpus_with_host_ranks.insert(gpu);
    };
    ranks_with_data += flow.send.has_data() || flow.receive.has_data() ? 1 : 0;
    has_shifted_gpus = has_shifted_gpus || shift != 0;
    add_buffer(flow.send, Side::kSend);
    add_buffer(flow.receive, Side::kReceive);
  }
};

std::vector<std::string> possible_algorithms(const Call& call, std::size_t gpus, bool in_place) {
  if (gpus == 1) return {"fused"};
  const std::string forced = parameter("algorithm");
  if (call.collective->name != "Allreduce") {
    std::vector<std::string> names{"direct"};
    if (call.collective->name == "Bcast") names.emplace_back("two_shot");
    if (forced == "ring" || !variable("SIMCUDA_NVLINK").empty() ||
        !variable("SIMCUDA_PEERS").empty())
      names.emplace_back("ring");
    return names;
  }
  const bool declined = forced == "fused" || forced == "nccl" || (forced == "one_shot" && in_place);
  if (parameter("reproducible") == "1") return {"one_shot", "two_shot"};
  if (!forced.empty() && forced != "auto" && !declined) return {forced};
  if (in_place) return {"two_shot", "ring", "tree"};
  return {"one_shot", "two_shot", "ring", "tree"};
}

std::vector<std::string> possible_network_algorithms(const Call& call) {
  const auto is = [&](const char* prefix) { return call.collective->name.rfind(prefix, 0) == 0; };
  std::vector<std::string> names{"pairwise"};
  if (is("Allreduce")) names = {"doubling", "double_tree", "node_ring"};
  if (is("Allgather")) names = {"doubling", "node_ring"};
  if (is("Bcast") || is("Reduce")) names = {"node_tree", "chain"};
  if (is("Scan") || is("Exscan")) names = {"chain"};
  const bool has_order = is("Allreduce") || is("Reduce");
  if (has_order && parameter("reproducible") == "1") return {"ordered"};
  // With these, the first may be declined.
  if (is("Bcast") || call.collective->name == "Reduce") {
    const std::string wanted = parameter("network_algorithm");
    if (wanted != "node_tree" && wanted != "chain") return {"double_tree", "node_tree", "chain"};
  }
  if (is("Reduce_scatter")) return {"double_tree", "node_ring"};
  if (call.collective->name == "Alltoall") return {"aggregated", "pairwise"};
  const std::string forced = parameter("network_algorithm");
  return std::count(names.begin(), names.end(), forced) != 0 ? std::vector{forced} : names;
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

bool nccl_has_the_arithmetic(const Call& call) {
  const Element& element = *call.element;
  const Field& field = element.fields[0];
  const bool is_float = field.scalar == Scalar::kFloat;
  if (field.size == 2 || element.is_long_double()) return false;
  if (call.op == Op::kProd) return element.family != Family::kComplex;
  return call.op == Op::kSum || (!is_float && (call.op == Op::kMin || call.op == Op::kMax));
}

// In a job that forces it, under MPS. Derived types and varying counts may happen to suit it.
ThroughNccl nccl_for(const Call& call, const Group& group, bool crosses_nodes) {
  const Collective& collective = *call.collective;
  const std::set<std::string> its_own{"Allreduce",           "Reduce",   "Bcast",
                                      "Allgather",           "Alltoall", "Reduce_scatter",
                                      "Reduce_scatter_block"};
  if (parameter(crosses_nodes ? "network_algorithm" : "algorithm") != "nccl" ||
      parameter("reproducible") == "1" || call.form != Form::kBlocking || group.size() == 1 ||
      its_own.count(collective.name) == 0 || overwrites_its_input(call) ||
      (collective.reduces() && !nccl_has_the_arithmetic(call))) {
    return ThroughNccl::kNever;
  }
  const auto suits = [&](const Placement& buffer) {
    return is_on_device(buffer.memory) && buffer.memory != Memory::kManaged &&
           buffer.memory != Memory::kManagedOnHost && buffer.shape == &plain_shape() &&
           !buffer.from_bottom &&
           (!collective.reduces() || buffer.misalignment % call.element->fields[0].size == 0);
  };
  const bool all_suit = std::all_of(call.choices.begin(), call.choices.end(), [&](const auto& own) {
    return suits(own.send) && suits(own.receive);
  });
  const bool is_plain =
      collective.counts == Counts::kUniform && call.element->size == call.element->extent;
  return all_suit && is_plain ? ThroughNccl::kAlways : ThroughNccl::kMaybe;
}

long total(const Meter& meter, const char* prefix, const std::vector<std::string>& names) {
  long sum = 0;
  for (const std::string& name : names) sum += meter[prefix + name];
  return sum;
}

std::string find_kernel_breach(const Promise& promise, const Meter& meter) {
  if (meter["calls_kernel"] != 1 || meter["calls_staged"] != 0) return "expected the kernel path";
  if (meter["algorithm_nccl"] != 0) {
    if (promise.through_nccl == ThroughNccl::kNever) return "expected Rondo's own kernels";
    const long others = meter["calls_scratch"] + meter["calls_network"] + meter["fallback_"];
    return meter["algorithm_"] == 1 && others == 0 ? "" : "expected NCCL alone";
  }
  if (promise.through_nccl == ThroughNccl::kAlways) return "expected NCCL";
  if (promise.needs_scratch && meter["calls_scratch"] != 1) return "expected scratch";
  if ((meter["calls_network"] == 1) != promise.crosses_nodes)
    return "expected UCX between nodes only";
  const bool met_on_the_gpu = meter["calls_device_sync"] == 1;
  if (promise.meeting == (met_on_the_gpu ? Meeting::kOnTheHost : Meeting::kOnTheGpu))
    return met_on_the_gpu ? "expected no kernel to wait" : "expected kernels that meet on the GPU";
  const auto& algorithms = met_on_the_gpu ? promise.algorithms_on_the_gpu : promise.algorithms;
  if (meter["algorithm_"] != 1 || total(meter, "algorithm_", algorithms) != 1)
    return "expected an algorithm such as " + algorithms[0];
  return meter["fallback_"] == 0 ? "" : "expected no fall-back";
}

std::string find_staged_breach(const Promise& promise, const Meter& meter) {
  if (meter["calls_kernel"] != 0 || meter["calls_staged"] != 1) return "expected staging";
  if (promise.reasons.empty() || total(meter, "fallback_", promise.reasons) == 1) return "";
  return "expected the reason " + promise.reasons[0];
}

// A lone rank that has the data where it belongs already.
bool moves_nothing(const Call& call, const Group& group) {
  const Collective& collective = *call.collective;
  return group.size() == 1 && !group.is_inter() &&
         (collective.route == Route::kRootToOthers || (call.in_place && !collective.reduces()));
}

// Those whose buffers bear on this rank's path. Open MPI keeps two calls from a rank with zero
// counts, so in those only connected ranks meet.
std::set<int> ranks_involved(const Call& call, const Communicator& communicator) {
  const Collective& collective = *call.collective;
  if (collective.needs_topology() && collective.counts == Counts::kUniform &&
      call.form == Form::kBlocking) {
    return reachable(communicator.group().topology, communicator.rank());
  }
  std::set<int> ranks{communicator.rank()};
  if (collective.route == Route::kLocal) return ranks;
  for (int rank = 0; rank < communicator.size(); ++rank) ranks.insert(rank);
  return ranks;
}

struct Circumstances {
  Residency mine;
  Residency all;
  bool must_stage = false;
  bool may_stage_unasked = false;
  bool crosses_nodes = false;
};

// Where kernels could meet, for the way in which the job's ranks share GPUs.
Meeting sharing_in_this_job() {
  if (visible_gpus() == 0) return Meeting::kOnTheHost;
  if (under_mps() || visible_gpus() >= world_size()) return Meeting::kOnTheGpu;
  return visible_gpus() == 1 ? Meeting::kOnTheHost : Meeting::kEither;
}

// Kernels cannot meet for a Reduce_scatter in place whose result is longer than the first share.
// Nor can they where links are missing.
Meeting meeting_for(const Call& call, const Residency& all, bool crosses_nodes) {
  if (crosses_nodes || all.ranks_with_data < 2 || parameter("device_sync") == "0")
    return Meeting::kOnTheHost;
  if (all.has_shifted_gpus) return Meeting::kEither;
  const bool may_shift = call.collective->name == "Reduce_scatter" && call.in_place;
  const bool is_sure =
      !may_shift && !is_partial(*call.collective) && variable("SIMCUDA_PEERS").empty();
  return std::min(meeting_in_this_job(), is_sure ? Meeting::kOnTheGpu : Meeting::kEither);
}

// Host buffers join the kernels inside a node, unless ranks take turns on a GPU. A rank that has no
// other can load its kernels only in a blocking call.
Path path_of_mixed(const Call& call, const Circumstances& now) {
  if (is_partial(*call.collective) || now.all.has_shifted_gpus) return Path::kKernelOrStaged;
  if (now.crosses_nodes || mixed_calls_are_staged()) {
    return now.all.ranks_with_data > 1 || now.crosses_nodes ? Path::kStaged : Path::kKernelOrStaged;
  }
  const bool is_sure = sharing_in_this_job() == Meeting::kOnTheGpu &&
                       call.form == Form::kBlocking && now.all.ranks_with_data > 1 &&
                       !now.may_stage_unasked;
  return is_sure ? Path::kKernel : Path::kKernelOrStaged;
}

Path path_for(const Call& call, const Group& group, const Circumstances& now) {
  const bool per_edge = call.collective->needs_topology();
  if (moves_nothing(call, group)) return Path::kAny;
  if (now.must_stage) return now.mine.device ? Path::kStaged : Path::kAny;
  if (!now.all.device) {
    return now.all.host && (now.mine.host || !per_edge) ? Path::kHost : Path::kNotStaged;
  }
  if (!now.mine.device) {
    // A persistent request on host buffers is Open MPI's own, and its starts pass Rondo by.
    const bool passes_by = now.all.host && call.form == Form::kPersistent;
    if (passes_by || now.all.idle_on_host || now.may_stage_unasked || per_edge) return Path::kAny;
  }
  if (now.all.host) return path_of_mixed(call, now);
  return now.may_stage_unasked || now.all.idle_on_host ? Path::kKernelOrStaged : Path::kKernel;
}

}  // namespace

Meeting meeting_in_this_job() {
  return parameter("device_sync") == "0" ? Meeting::kOnTheHost : sharing_in_this_job();
}

bool mixed_calls_are_staged() {
  return parameter("mixed_on_kernels") == "0" || sharing_in_this_job() == Meeting::kOnTheHost;
}

bool mixed_calls_are_staged(const Communicator& communicator) {
  for (int rank = 1; rank < communicator.size(); ++rank) {
    if (!communicator.share_a_node(0, rank)) return true;
  }
  return mixed_calls_are_staged();
}

Promise promise_for(const Call& call, const Communicator& communicator) {
  const Collective& collective = *call.collective;
  const Group& group = communicator.group();
  const bool alone = collective.route == Route::kLocal;
  Promise promise;
  promise.reasons = obstacles(call, group);

  Circumstances now;
  now.mine.add(call, communicator, communicator.rank());
  for (const int rank : ranks_involved(call, communicator)) {
    now.all.add(call, communicator, rank);
    promise.crosses_nodes =
        promise.crosses_nodes || !communicator.share_a_node(rank, communicator.rank());
  }
  const bool may_be_too_small = promise.crosses_nodes && parameter("network_min_size") != "0";
  now.must_stage = !promise.reasons.empty() || looks_internal(call);
  const bool may_be_dormant = !alone && communicator.may_be_dormant(collective);
  now.may_stage_unasked = may_be_dormant || may_be_too_small;
  now.crosses_nodes = promise.crosses_nodes;

  promise.path = path_for(call, group, now);
  promise.through_nccl = nccl_for(call, group, promise.crosses_nodes);
  promise.has_host_data = now.all.host;
  promise.lacks_device_data = !now.all.device || moves_nothing(call, group);
  promise.algorithms =
      promise.crosses_nodes
          ? possible_network_algorithms(call)
          : possible_algorithms(call, now.all.gpus_with_host_ranks.size(), call.in_place);
  promise.algorithms_on_the_gpu = possible_algorithms(call, 2, false);
  if (now.all.host || now.all.idle_on_host) promise.reasons.emplace_back("mixed");
  if (now.all.host && call.form != Form::kBlocking) promise.reasons.emplace_back("busy");
  if (may_be_dormant) promise.reasons.emplace_back("dormant");
  if (may_be_too_small) promise.reasons.emplace_back("nodes");
  if (looks_internal(call)) promise.reasons.clear();
  promise.needs_scratch =
      group.size() > 1 && !alone && !promise.crosses_nodes &&
      ((now.all.unreachable && !is_partial(collective)) || overwrites_its_input(call));
  const std::string forced = parameter("algorithm");
  const bool has_many_steps = call.collective->name == "Allreduce" && now.all.gpus.size() > 1 &&
                              (forced == "ring" || forced == "tree") &&
                              parameter("reproducible") != "1";
  const bool must_meet = promise.needs_scratch || now.all.host || has_many_steps;
  promise.meeting = std::min(meeting_for(call, now.all, promise.crosses_nodes),
                             must_meet ? Meeting::kOnTheGpu : Meeting::kEither);

  // Unconnected ranks may take different paths, now or since an earlier call, but must skip alike.
  const bool has_islands = collective.needs_topology() &&
                           static_cast<int>(reachable(group.topology, 0).size()) != group.size();
  const bool stays_in_rondo = !has_islands && !now.must_stage && !promise.lacks_device_data &&
                              !now.all.host && !now.all.idle_on_host && !now.may_stage_unasked;
  promise.open_mpi_gets_it_wrong =
      (host_only() || !stays_in_rondo) &&
      open_mpi_gets_wrong(call, group, !promise.lacks_device_data && !host_only());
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

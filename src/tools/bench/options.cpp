#include "tools/bench/options.h"

#include <algorithm>
#include <array>
#include <climits>
#include <set>

#include "tools/bench/conflicts.h"
#include "tools/bench/nccl.h"
#include "tools/bench/patterns.h"
#include "tools/flags.h"

namespace rondo::bench {
namespace {

using namespace tools;

constexpr std::array<Named<Form>, 5> kForms = {{{"blocking", Form::kBlocking},
                                                {"nonblocking", Form::kNonblocking},
                                                {"persistent", Form::kPersistent},
                                                {"queued", Form::kQueued},
                                                {"graph", Form::kGraph}}};
constexpr std::array<Named<Residency>, 3> kResidencies = {
    {{"device", Residency::kDevice}, {"host", Residency::kHost}, {"staged", Residency::kStaged}}};
constexpr std::array<Named<Allocator>, 7> kAllocators = {{{"malloc", Allocator::kMalloc},
                                                          {"exact", Allocator::kExact},
                                                          {"pool", Allocator::kPool},
                                                          {"async", Allocator::kAsync},
                                                          {"virtual", Allocator::kVirtual},
                                                          {"exportable", Allocator::kExportable},
                                                          {"managed", Allocator::kManaged}}};

// Where the sweep of a halo exchange ends by default, since its buffers hold many messages.
constexpr size_t kLargestHaloMessage = 16 << 20;

// The options, and what is needed only until they are complete.
struct Draft : Options {
  size_t min_bytes = 8;
  size_t max_bytes = size_t{256} << 20;
  size_t step_factor = 2;
  std::vector<const Type*> types;
  std::vector<const Operator*> ops;
  std::set<std::string_view> given;
};

size_t parse_count(std::string_view text, int least, int most = INT_MAX) {
  return static_cast<size_t>(parse_integer(text, least, most));
}

// "all" stands for the items that `is_in_all` accepts.
template <class Table, class Predicate>
auto parse_names(const char* text, const Table& table, const Predicate& is_in_all) {
  std::vector<const typename Table::value_type*> chosen;
  for (const std::string_view name : split_at_commas(text)) {
    if (name != "all") chosen.push_back(&parse_name(name, table));
    for (const auto& each : table) {
      if (name == "all" && is_in_all(each)) chosen.push_back(&each);
    }
  }
  return chosen;
}

constexpr auto kEveryOne = [](const auto& /*item*/) { return true; };

void set_collectives(Draft& draft, const char* text) {
  const auto is_ordinary = [](const Collective& each) { return !each.is(kSubarrays); };
  draft.collectives = parse_names(text, collectives(), is_ordinary);
  for (const Collective* each : draft.collectives) {
    if (!is_ordinary(*each)) throw UsageError("the transpose has its own option, --transpose");
  }
}

void set_forms(Draft& draft, const char* text) {
  draft.forms.clear();
  const auto is_standard = [](const Named<Form>& form) { return !is_on_stream(form.value); };
  for (const auto* form : parse_names(text, kForms, is_standard))
    draft.forms.push_back(form->value);
}

void set_allocators(Draft& draft, const char* text) {
  draft.allocators.clear();
  for (const auto* allocator : parse_names(text, kAllocators, kEveryOne)) {
    draft.allocators.push_back(allocator->value);
  }
}

void set_host_ranks(Draft& draft, const char* text) {
  draft.host_ranks.clear();
  for (const std::string_view rank : split_at_commas(text)) {
    draft.host_ranks.insert(parse_integer(rank, 0, INT_MAX));
  }
}

void set_types(Draft& draft, const char* text) {
  draft.types = parse_names(text, types(), kEveryOne);
}

void set_ops(Draft& draft, const char* text) {
  draft.ops = parse_names(text, operators(), kEveryOne);
}

void set_sizes(Draft& draft, const char* text) {
  draft.sizes.clear();
  for (const std::string_view size : split_at_commas(text)) draft.sizes.push_back(parse_size(size));
}

void set_offsets(Draft& draft, const char* text) {
  draft.offsets.clear();
  for (const std::string_view offset : split_at_commas(text)) {
    draft.offsets.push_back(parse_count(offset, 0, 4096));
  }
}

const std::vector<Flag<Draft>>& flags() {
  using Action = Options::Action;
  // clang-format off
  static const std::vector<Flag<Draft>> table = {
      {"collectives", 'c', "LIST", "names from --list, or all (allreduce)", set_collectives},
      {"forms", 'F', "LIST", "blocking, nonblocking, persistent, all of those, queued or graph (blocking)", set_forms},
      {"buffers", 'B', "KIND", "device, host, or staged by hand (device)",
       [](Draft& d, const char* text) { d.residency = parse_name(text, kResidencies).value; }},
      {"host-ranks", 0, "LIST", "these ranks have pinned host buffers, and the others device buffers", set_host_ranks},
      {"allocator", 0, "LIST", "allocators of GPU memory, or all (malloc)", set_allocators},
      {"pool-size", 0, "SIZE", "size of the one allocation behind the allocator pool (6G)",
       [](Draft& d, const char* text) { d.pool_size = parse_size(text); }},
      {"min-bytes", 'b', "SIZE", "first size of the sweep (8)",
       [](Draft& d, const char* text) { d.min_bytes = parse_size(text); }},
      {"max-bytes", 'e', "SIZE", "last size of the sweep (256M)",
       [](Draft& d, const char* text) { d.max_bytes = parse_size(text); }},
      {"step-factor", 'f', "N", "ratio of one size to the one before (2)",
       [](Draft& d, const char* text) { d.step_factor = parse_count(text, 2, 1 << 20); }},
      {"sizes", 's', "LIST", "these sizes instead of a sweep, such as 8,64K,256M", set_sizes},
      {"type", 'd', "LIST", "element types, or all (float)", set_types},
      {"op", 'o', "LIST", "operators of the reductions, or all (sum)", set_ops},
      {"own-operator", 0, "", "reduce half or bfloat16 by the program's own MPI_Op on a 2-byte type",
       [](Draft& d, const char*) { d.own_operator = true; }},
      {"root", 'r', "RANK", "root of the rooted collectives (0)",
       [](Draft& d, const char* text) { d.root = parse_integer(text, 0, INT_MAX); }},
      {"in-place", 'i', "", "use MPI_IN_PLACE wherever MPI allows it",
       [](Draft& d, const char*) { d.in_place = true; }},
      {"offsets", 0, "LIST", "misalign buffers by so many elements, dealt to the ranks (0)", set_offsets},
      {"rotate", 0, "N", "take N sets of buffers in turn, so that caches do not help (1)",
       [](Draft& d, const char* text) { d.buffer_sets = parse_count(text, 1, 1024); }},
      {"after-kernel", 0, "", "time an empty kernel, the wait for it and the call together",
       [](Draft& d, const char*) { d.after_kernel = true; }},
      {"paired", 0, "", "time calls with and without Rondo in turns, staging by hand without it",
       [](Draft& d, const char*) { d.paired = true; }},
      {"paired-nccl", 0, "", "time calls to MPI and to NCCL in turns",
       [](Draft& d, const char*) { d.paired_nccl = true; }},
      {"nccl", 0, "", "call NCCL and wait for its stream, instead of calling MPI",
       [](Draft& d, const char*) { d.nccl = true; }},
      {"gpu-in-use", 0, "", "make a large call on device buffers before those on host buffers",
       [](Draft& d, const char*) { d.gpu_in_use = true; }},
      {"time", 't', "SECONDS", "time to spend on the timed calls of each row (0.1)",
       [](Draft& d, const char* text) { d.seconds_per_point = parse_positive(text, 3600, "a number of seconds"); }},
      {"iterations", 'n', "N", "most timed calls for each row (1000000)",
       [](Draft& d, const char* text) { d.most_iterations = parse_count(text, 1); }},
      {"warmup", 'w', "N", "most untimed calls before them (50)",
       [](Draft& d, const char* text) { d.most_warmups = parse_count(text, 0); }},
      {"overlap", 0, "TESTS", "measure overlap with a CPU loop that tests TESTS times",
       [](Draft& d, const char* text) { d.overlap_tests = parse_integer(text, 0, 1000000); }},
      {"overlap-kernel", 0, "", "measure overlap with an equally long compute-bound kernel",
       [](Draft& d, const char*) { d.overlap_kernel = true; }},
      {"transpose", 0, "[=N]", "transpose N^3 doubles, beside a plain Alltoall (256)",
       [](Draft& d, const char* text) {
         d.transpose_edge = text != nullptr ? parse_count(text, 1, 4096) : 256;
       }},
      {"halo", 0, "N", "exchange N messages a rank of each size, by Irecv, Isend and Waitall",
       [](Draft& d, const char* text) { d.halo_messages = parse_count(text, 1, 1024); }},
      {"ping-pong", 0, "", "send a message from the root to the next rank, and one back",
       [](Draft& d, const char*) { d.ping_pong = true; }},
      {"face", 0, "[=N]", "send the faces of N^3 doubles as subarrays, beside a plain message (256)",
       [](Draft& d, const char* text) {
         d.face_edge = text != nullptr ? parse_count(text, 1, 4096) : 256;
       }},
      {"beside-kernel", 0, "[=S]", "make the calls while a kernel runs; fail if one waits S seconds (10)",
       [](Draft& d, const char* text) {
         d.kernel_patience = text != nullptr ? parse_positive(text, 3600, "a number of seconds") : 10;
       }},
      {"move-buffers", 0, "", "allocate the buffers anew before each timed call, and check each",
       [](Draft& d, const char*) { d.move_buffers = true; }},
      {"copy-size", 0, "SIZE", "size of the copy that measures the copy rate (256M)",
       [](Draft& d, const char* text) { d.copy_size = parse_size(text); }},
      {"no-wire", 0, "", "do not measure the wire limit of a job that spans nodes",
       [](Draft& d, const char*) { d.wire_limit = false; }},
      {"csv", 0, "", "print CSV instead of a table",
       [](Draft& d, const char*) { d.csv = true; }},
      {"list", 0, "", "print the names of the collectives",
       [](Draft& d, const char*) { d.action = Action::kList; }},
      {"help", 'h', "", "print this text",
       [](Draft& d, const char*) { d.action = Action::kHelp; }},
      {"version", 0, "", "print the version",
       [](Draft& d, const char*) { d.action = Action::kVersion; }},
  };
  // clang-format on
  return table;
}

void choose_patterns(Draft& draft, std::string_view prefix) {
  for (const Collective& each : patterns()) {
    if (each.name.substr(0, prefix.size()) == prefix) draft.collectives.push_back(&each);
  }
}

void fill_in_defaults(Draft& draft) {
  const bool transposes = draft.transpose_edge != 0;
  const bool exchanges = draft.halo_messages != 0 || draft.face_edge != 0;
  const bool starts_and_waits = draft.measures_overlap() || exchanges;
  if (draft.halo_messages != 0) choose_patterns(draft, "halo");
  if (draft.ping_pong) choose_patterns(draft, "ping_pong");
  if (draft.face_edge != 0) choose_patterns(draft, "face");
  if (transposes) {
    draft.collectives = {&parse_name("alltoall", collectives()),
                         &parse_name("transpose", collectives())};
  }
  if (draft.collectives.empty()) set_collectives(draft, "allreduce");
  if (draft.forms.empty()) draft.forms = {starts_and_waits ? Form::kNonblocking : Form::kBlocking};
  if (draft.types.empty() && draft.own_operator) set_types(draft, "half");
  if (draft.types.empty())
    set_types(draft, transposes || draft.face_edge != 0 ? "double" : "float");
  if (draft.ops.empty()) set_ops(draft, "sum");
  if (draft.halo_messages != 0 && draft.given.count("max-bytes") == 0) {
    draft.max_bytes = std::max(draft.min_bytes, kLargestHaloMessage);
  }
  if (draft.sizes.empty()) {
    for (size_t size = draft.min_bytes; size <= draft.max_bytes; size *= draft.step_factor) {
      draft.sizes.push_back(size);
    }
  }
}

void pair_types_with_operators(Draft& draft) {
  const bool reduces = draft.count_collectives(kReduces) != 0;
  if (!reduces) draft.ops.resize(1);
  for (const Type* type : draft.types) {
    if (draft.own_operator && !type->is_short_float()) {
      throw UsageError("--own-operator is for half and bfloat16, not " + std::string(type->name));
    }
    for (const Operator* op : draft.ops) {
      if (!reduces || (op->families & type->family) != 0) draft.reductions.emplace_back(type, op);
    }
  }
  if (draft.reductions.empty()) {
    throw UsageError("MPI does not define --op " + std::string(draft.ops.front()->name) +
                     " for --type " + std::string(draft.types.front()->name));
  }
}

}  // namespace

std::string_view name_of(Form form) { return kForms.at(static_cast<size_t>(form)).name; }

std::string_view name_of(Residency residency) {
  return kResidencies.at(static_cast<size_t>(residency)).name;
}

std::string_view name_of(Allocator allocator) {
  return kAllocators.at(static_cast<size_t>(allocator)).name;
}

size_t Options::count_collectives(Trait trait) const {
  return static_cast<size_t>(std::count_if(collectives.begin(), collectives.end(),
                                           [trait](auto* each) { return each->is(trait); }));
}

Options parse_options(int argc, char** argv) {
  Draft draft;
  draft.given = read_command_line(argc, argv, flags(), draft);
  fill_in_defaults(draft);
  check_conflicts(draft, draft.given);
  pair_types_with_operators(draft);
  if (draft.loads_nccl()) nccl::check_support(draft);
  return static_cast<const Options&>(draft);
}

std::string usage() {
  const std::string text =
      "Usage: mpirun -n RANKS rondo-bench [OPTION]...\n"
      "Times and checks MPI calls on GPU buffers, with or without Rondo.\n"
      "A size is that of the larger of a rank's two buffers, or of one point-to-point message.\n"
      "Defaults are in parentheses.\n\n";
  return text + describe(flags()) + "\nTypes: " + names_in(types()) +
         "\nOperators: " + names_in(operators()) + "\nAllocators: " + names_in(kAllocators) + "\n";
}

}  // namespace rondo::bench

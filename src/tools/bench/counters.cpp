#include "tools/bench/counters.h"

#include <array>

namespace rondo::bench {
namespace {

constexpr std::string_view kPathGroup = "calls";
constexpr std::string_view kMessageGroup = "messages";
constexpr std::string_view kAlgorithmGroup = "algorithm";
constexpr std::string_view kBytesGroup = "bytes";

constexpr std::array<std::string_view, 4> kPaths = {"kernel", "enqueued", "staged", "host"};
constexpr std::array<std::string_view, 4> kMessagePaths = {"kernel", "scratch", "staged", "passed"};

std::string prefix_of(std::string_view group) {
  return std::string("coll_rondo_").append(group).append("_");
}

// Empty for the variables of components that Open MPI has closed.
std::string variable_name(int index) {
  std::array<char, 256> name = {};
  int length = name.size();
  const int status =
      MPI_T_pvar_get_info(index, name.data(), &length, nullptr, nullptr, nullptr, nullptr, nullptr,
                          nullptr, nullptr, nullptr, nullptr, nullptr);
  return status == MPI_SUCCESS ? name.data() : "";
}

void join(std::string& names, std::string_view name) {
  names.append(names.empty() ? "" : "+").append(name);
}

}  // namespace

void Counts::add_difference(const Counts& after, const Counts& before) {
  values.resize(after.values.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] += after.values[i] - before.values[i];
}

void Counts::add(const Counts& more) {
  values.resize(more.values.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] += more.values[i];
}

Counters::Counters() {
  int provided = 0;
  initialised_ = MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) == MPI_SUCCESS;
  if (!initialised_ || MPI_T_pvar_session_create(&session_) != MPI_SUCCESS) return;
  for (const std::string_view path : kPaths) attach(kPathGroup, path);
  for (const std::string_view path : kMessagePaths) attach(kMessageGroup, path);
  attach_algorithms();
  attach(kBytesGroup, "moved");
}

Counters::~Counters() {
  if (session_ != MPI_T_PVAR_SESSION_NULL) MPI_T_pvar_session_free(&session_);
  if (initialised_) MPI_T_finalize();
}

// All ranks find them in the order in which Rondo registers them.
void Counters::attach_algorithms() {
  const std::string prefix = prefix_of(kAlgorithmGroup);
  int variables = 0;
  MPI_T_pvar_get_num(&variables);
  for (int index = 0; index < variables; ++index) {
    const std::string name = variable_name(index);
    if (name.rfind(prefix, 0) == 0) attach(kAlgorithmGroup, name.substr(prefix.size()));
  }
}

void Counters::attach(std::string_view group, std::string_view name) {
  const std::string full_name = prefix_of(group).append(name);
  int index = 0;
  int length = 0;
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  if (MPI_T_pvar_get_index(full_name.c_str(), MPI_T_PVAR_CLASS_COUNTER, &index) != MPI_SUCCESS ||
      MPI_T_pvar_handle_alloc(session_, index, nullptr, &handle, &length) != MPI_SUCCESS) {
    return;
  }
  MPI_T_pvar_start(session_, handle);  // It fails, harmlessly, if the counter always runs.
  counters_.push_back({group, std::string(name), handle});
}

Counts Counters::read() const {
  Counts counts;
  counts.values.resize(counters_.size());
  for (size_t i = 0; i < counters_.size(); ++i) {
    MPI_T_pvar_read(session_, counters_[i].handle, &counts.values[i]);
  }
  return counts;
}

Activity Counters::summarise(Counts own, MPI_Comm comm) const {
  Activity activity;
  if (!exist()) return activity;
  std::vector<uint64_t>& totals = own.values;
  MPI_Allreduce(MPI_IN_PLACE, totals.data(), static_cast<int>(totals.size()), MPI_UINT64_T, MPI_SUM,
                comm);
  for (size_t i = 0; i < totals.size(); ++i) {
    if (totals[i] == 0) continue;
    const Counter& counter = counters_[i];
    if (counter.group == kPathGroup || counter.group == kMessageGroup) {
      join(activity.paths, counter.name);
    }
    if (counter.group == kAlgorithmGroup) join(activity.algorithms, counter.name);
    if (counter.group == kBytesGroup) activity.bytes_moved = totals[i];
  }
  if (activity.paths.empty()) activity.paths = "none";
  return activity;
}

}  // namespace rondo::bench

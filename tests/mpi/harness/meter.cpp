#include "harness/meter.h"

#include <mpi.h>

#include <array>
#include <string_view>

#include "harness/job.h"

namespace rondo::test {
namespace {

constexpr std::string_view kPrefix = "coll_rondo_";

struct Counters {
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  std::vector<std::string> names;
  std::vector<MPI_T_pvar_handle> handles;
};

void add_if_ours(Counters& counters, int index) {
  std::array<char, 256> name{};
  int length = name.size();
  int kind = 0;
  int binding = 0;
  int continuous = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int result =
      MPI_T_pvar_get_info(index, name.data(), &length, nullptr, &kind, &type, nullptr, nullptr,
                          nullptr, &binding, nullptr, &continuous, nullptr);
  if (result != MPI_SUCCESS || std::string_view(name.data()).rfind(kPrefix, 0) != 0) return;
  if (kind != MPI_T_PVAR_CLASS_COUNTER || type != MPI_UNSIGNED_LONG_LONG ||
      binding != MPI_T_BIND_NO_OBJECT || continuous == 0) {
    abort_job(std::string(name.data()) + " is not a continuous, unbound 64-bit counter");
  }
  int count = 0;
  must(MPI_T_pvar_handle_alloc(counters.session, index, nullptr, &counters.handles.emplace_back(),
                               &count),
       "MPI_T_pvar_handle_alloc");
  counters.names.emplace_back(name.data() + kPrefix.size());
}

const Counters& counters() {
  static const Counters instance = [] {
    Counters found;
    int total = 0;
    must(MPI_T_pvar_session_create(&found.session), "MPI_T_pvar_session_create");
    must(MPI_T_pvar_get_num(&total), "MPI_T_pvar_get_num");
    for (int index = 0; index < total; ++index) add_if_ours(found, index);
    return found;
  }();
  return instance;
}

std::vector<long> read_all() {
  std::vector<long> values;
  for (MPI_T_pvar_handle handle : counters().handles) {
    unsigned long long value = 0;
    must(MPI_T_pvar_read(counters().session, handle, &value), "MPI_T_pvar_read");
    values.push_back(static_cast<long>(value));
  }
  return values;
}

}  // namespace

Meter::Meter() : start_(read_all()) {}

void Meter::stop() { end_ = read_all(); }

long Meter::operator[](const std::string& name) const {
  const std::vector<long> end = end_.empty() ? read_all() : end_;
  bool found = host_only();
  long total = 0;
  for (std::size_t i = 0; i < end.size(); ++i) {
    const std::string& candidate = counters().names[i];
    if (name.back() == '_' ? candidate.rfind(name, 0) != 0 : candidate != name) continue;
    found = true;
    total += end[i] - start_[i];
  }
  if (!found) abort_job("there is no counter coll_rondo_" + name + "; is Rondo loaded?");
  return total;
}

std::string Meter::summary() const {
  std::string text;
  for (const std::string& name : counters().names) {
    const long moved = (*this)[name];
    if (moved != 0) text += " " + name + "=" + std::to_string(moved);
  }
  return text;
}

std::vector<std::string> counter_names() { return counters().names; }

}  // namespace rondo::test

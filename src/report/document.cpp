#include "report/document.h"

#include <cerrno>
#include <climits>
#include <ctime>
#include <nlohmann/json.hpp>

#include <unistd.h>

#include "config.h"
#include "report/file.h"

namespace rondo::reporting {
namespace {

using Json = nlohmann::ordered_json;

// It rises only if a field goes, or changes its meaning.
constexpr int kVersion = 1;

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string time_of_start(Clock::duration ago) {
  const std::time_t start = std::time(nullptr) - static_cast<std::time_t>(seconds(ago));
  std::tm parts{};
  char text[32] = "";
  std::strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&start, &parts));
  return text;
}

Json describe_job(const Process& process) {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, sizeof(host) - 1);
  Json job;
  job["id"] = job_id();
  job["user"] = user_name();
  job["program"] = program_invocation_name;
  job["host"] = host;
  job["started"] = time_of_start(process.profile.wall_time());
  job["wall_seconds"] = seconds(process.profile.wall_time());
  job["ranks"] = process.ranks_in_job != 0 ? Json(process.ranks_in_job) : Json();
  return job;
}

Json describe_kind(const Profile::Key& key) {
  const CallKind& kind = key.kind;
  Json row;
  row["collective"] = name_of(kind.collective, kind.form);
  row["datatype"] = kind.datatype();
  row["operator"] = text_or_null(kind.operator_name());
  row["up_to_bytes"] = key.up_to;
  row["path"] = kind.path;
  row["scratch_reason"] =
      text_or_null(kind.scratch == ScratchReason::kNone ? "" : text_of(kind.scratch).name);
  return row;
}

Json describe_totals(const Profile::Totals& totals) {
  Json sums;
  sums["calls"] = totals.calls;
  sums["bytes"] = totals.bytes;
  sums["set_up_seconds"] = seconds(totals.times.set_up);
  sums["late_ranks_seconds"] = seconds(totals.times.peers);
  sums["own_stream_seconds"] = seconds(totals.times.stream);
  sums["transfer_seconds"] = seconds(totals.times.transfer);
  return sums;
}

// Both are objects of numbers.
void add_numbers(Json& sums, const Json& other) {
  for (const auto& [name, value] : other.items()) {
    if (value.is_number_float()) {
      sums[name] = sums.value(name, 0.0) + value.get<double>();
    } else {
      sums[name] = sums.value(name, uint64_t{0}) + value.get<uint64_t>();
    }
  }
}

// The parts of a report that add up over ranks.
class Sums {
 public:
  explicit Sums(const Process& process) {
    totals["ranks"] = 1;
    totals["ranks_with_cuda"] = process.uses_cuda ? 1 : 0;
    totals["wall_seconds"] = seconds(process.profile.wall_time());
    totals["seconds_in_calls"] = seconds(process.profile.time_in_calls());
    Profile::Totals all;
    for (const auto& [key, row] : process.profile.rows()) {
      all.add(row);
      add_row(describe_kind(key), describe_totals(row));
    }
    add_numbers(totals, describe_totals(all));
    for (const CounterInfo& row : counter_table(process.counters))
      counts[row.name] = row.counter->value();
  }

  void add(const Json& report) {
    add_numbers(totals, report.at("totals"));
    add_numbers(counts, report.at("counters"));
    for (Json kind : report.at("calls")) {
      const Json numbers = kind.at("totals");
      kind.erase("totals");
      add_row(kind, numbers);
    }
  }

  Json totals;
  Json counts;
  Json rows = Json::array();

 private:
  void add_row(const Json& kind, const Json& numbers) {
    const auto [place, is_new] = places_.emplace(kind.dump(), rows.size());
    if (is_new) {
      rows.push_back(kind);
      rows.back()["totals"] = Json::object();
    }
    add_numbers(rows[place->second]["totals"], numbers);
  }

  std::map<std::string, size_t> places_;  // of each kind of call, in `rows`
};

std::string why_no_kernels(const Sums& sums) {
  Counters all;
  for (const CounterInfo& row : counter_table(all))
    row.counter->add(sums.counts.at(row.name).get<uint64_t>());
  return why_no_kernels(all, sums.totals.at("ranks_with_cuda") != 0);
}

}  // namespace

std::string document_of(const Process& process, const std::vector<std::string>& others) {
  Sums sums(process);
  for (const std::string& other : others) sums.add(Json::parse(other));
  Json report;
  report["version"] = kVersion;
  report["rondo"] = PACKAGE_VERSION;
  report["mpi"] = process.mpi_library;
  report["job"] = describe_job(process);
  report["share_of_wall_time"] = sums.totals.at("seconds_in_calls").get<double>() /
                                 sums.totals.at("wall_seconds").get<double>();
  report["why_no_kernels"] = text_or_null(why_no_kernels(sums));
  report["totals"] = sums.totals;
  report["counters"] = sums.counts;
  report["calls"] = sums.rows;
  // A name may hold any bytes, and JSON only UTF-8.
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace rondo::reporting

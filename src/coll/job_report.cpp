#include "coll/job_report.h"

#include <cstring>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/profile.h"
#include "cuda/pointer.h"
#include "engine/lock.h"
#include "report/document.h"
#include "report/file.h"

namespace rondo::coll {
namespace {

// Rank r is the parent of the ranks from kFanOut * r + 1. One that takes no part is passed over.
constexpr int64_t kFanOut = 4;

// Trivially destructible, as MPI_Finalize may run from an exit handler.
struct JobReport {
  bool summed = false;
  bool file_is_due = false;
  RondoModule* world = nullptr;
  int ranks = 0;  // unknown without MPI_COMM_WORLD
} job_report;
// Open MPI frees the text of a parameter before it closes the component.
auto& report_path = *new std::string;

size_t count_children(int64_t rank) {
  size_t children = 0;
  const int64_t end = std::min<int64_t>(kFanOut * (rank + 1) + 1, job_report.ranks);
  for (int64_t child = kFanOut * rank + 1; child < end; ++child)
    children += rondo_takes_part_in_report(static_cast<int>(child)) ? 1 : count_children(child);
  return children;
}

// Nothing if no ancestor takes part.
std::optional<int> parent_of(int rank) {
  while (rank != 0) {
    rank = static_cast<int>((rank - 1) / kFanOut);
    if (rondo_takes_part_in_report(rank)) return rank;
  }
  return std::nullopt;
}

std::vector<std::string> receive_reports(int tag) {
  const size_t children = count_children(rondo_rank_in_job());
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(parameters.hang_timeout);
  std::vector<std::string> reports;
  while (reports.size() < children) {
    const std::unique_ptr<char, void (*)(void*)> text(rondo_take_text(MPI_COMM_WORLD, tag),
                                                      std::free);
    if (text) {
      reports.emplace_back(text.get());
    } else if (parameters.hang_timeout != 0 && Clock::now() >= deadline) {
      break;
    } else {
      // As MPI_Finalize does, it leaves the core to ranks that still work.
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
  return reports;
}

std::string document_with(const std::vector<std::string>& others) {
  char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length = 0;
  PMPI_Get_library_version(library, &length);
  const engine::Locked locked;
  return reporting::document_of({counters, profile, cuda::initialised(), job_report.ranks,
                                 std::string(library, std::strcspn(library, ","))},
                                others);
}

void write_report_file(const std::vector<std::string>& others) try {
  if (!std::exchange(job_report.file_is_due, false)) return;
  reporting::write_file(reporting::expand_path(report_path), document_with(others));
} catch (const std::exception& error) {
  say(std::string("coll_rondo_report_file was not written: ") + error.what());
}

// Once MPI_Finalize has returned on any rank, a launcher may end the job. So the file is due now.
int report_at_finalize(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) try {
  const int rank = rondo_rank_in_job();
  const int tag = rondo_tag_of(job_report.world, kRondoReport);
  const auto others = job_report.summed ? receive_reports(tag) : std::vector<std::string>();
  if (rank == 0) {
    write_report_file(others);
  } else if (const std::optional<int> parent = parent_of(rank)) {
    // The send ends inside MPI_Finalize, which waits for the parent.
    static std::string& sent = *new std::string(document_with(others));
    rondo_send_text({MPI_COMM_WORLD, *parent, tag}, sent.c_str());
  }
  return MPI_SUCCESS;
} catch (const std::exception& error) {
  say(std::string("the report lacks this rank: ") + error.what());
  return MPI_SUCCESS;
}

void print_report() {
  const int rank = rondo_rank_in_job();
  std::vector<std::string> lines = report(counters, rank);
  for (std::string& line : profile.report()) lines.push_back(std::move(line));
  if (const std::string why = why_no_kernels(counters, cuda::initialised()); !why.empty())
    lines.push_back("nothing ran on kernels on rank " + std::to_string(rank) + ": " + why);
  say_together(lines);
}

bool prints_report() {
  return parameters.report && (parameters.report_all || rondo_rank_in_job() == 0);
}

}  // namespace

void announce_report() {
  const bool wants_file =
      parameters.enable && parameters.report_file != nullptr && *parameters.report_file != '\0';
  report_path = wants_file ? parameters.report_file : "";
  job_report = {wants_file && rondo_finalize_waits()};
  rondo_post_part_in_report(job_report.summed);
}

void open_report() {
  job_report.file_is_due = !report_path.empty() && rondo_rank_in_job() == 0;
  // The counters last through all of a process's sessions, and so does the profile.
  const bool is_wanted = job_report.summed || job_report.file_is_due || prints_report();
  if (is_wanted && !profile.is_on()) profile.start();
}

void note_world(RondoModule* module, int ranks) {
  job_report.world = module;
  job_report.ranks = ranks;
  if (job_report.summed || job_report.file_is_due) rondo_at_finalize(report_at_finalize);
}

void close_report() {
  write_report_file({});
  if (prints_report()) print_report();
}

}  // namespace rondo::coll

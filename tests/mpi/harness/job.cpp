#include "harness/job.h"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <vector>

namespace rondo::test {
namespace {

// Formatted in advance, for the signal handler.
struct Whereabouts {
  std::mutex mutex;
  std::string test;
  std::array<char, 1024> text{};
  struct sigaction earlier_crash_action {};
};

Whereabouts& whereabouts() {
  static Whereabouts instance;
  return instance;
}

using HostName = std::array<char, MPI_MAX_PROCESSOR_NAME>;

std::vector<HostName>& host_names() {
  static std::vector<HostName> names;
  return names;
}

void print_whereabouts(const char* event) {
  const char* text = whereabouts().text.data();
  for (const char* part : {event, text}) {
    if (write(STDERR_FILENO, part, std::strlen(part)) < 0) break;
  }
}

void on_alarm(int /*signal*/) {
  print_whereabouts("timed out: ");
  sleep(1);  // lets the other ranks say where they are
  _exit(EXIT_FAILURE);
}

// Hands over to Open MPI's handler, the same for both signals, which prints the stack.
void on_crash(int signal) {
  print_whereabouts("crashed: ");
  sigaction(signal, &whereabouts().earlier_crash_action, nullptr);
  (void)raise(signal);
}

}  // namespace

int world_rank() {
  static const int rank = [] {
    int value = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &value);
    return value;
  }();
  return rank;
}

int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

void find_nodes() {
  HostName own{};
  int length = 0;
  must(MPI_Get_processor_name(own.data(), &length));
  host_names().resize(world_size());
  must(MPI_Allgather(own.data(), own.size(), MPI_CHAR, host_names().data(), own.size(), MPI_CHAR,
                     MPI_COMM_WORLD));
}

int node_of(int world_rank) {
  const std::vector<HostName>& names = host_names();
  return static_cast<int>(std::find(names.begin(), names.end(), names[world_rank]) - names.begin());
}

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

long setting(const char* name, long otherwise) {
  const std::string value = variable(name);
  return value.empty() ? otherwise : std::stol(value);
}

std::uint64_t job_seed() { return setting("RONDO_TEST_SEED", 1); }
bool on_simulator() { return variable("RONDO_TEST_DRIVER") == "sim"; }
bool host_only() { return setting("RONDO_TEST_HOST_ONLY", 0) != 0; }

std::string parameter(const std::string& name) { return variable("OMPI_MCA_coll_rondo_" + name); }
bool ranks_always_agree() { return parameter("check") == "1" || parameter("strict") == "1"; }

bool same_on_all_ranks(long value) {
  std::vector<long> values(world_size());
  must(MPI_Allgather(&value, 1, MPI_LONG, values.data(), 1, MPI_LONG, MPI_COMM_WORLD));
  return std::count(values.begin(), values.end(), value) == world_size();
}

bool on_any_rank(bool condition) {
  int any = condition ? 1 : 0;
  must(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD));
  return any != 0;
}

void abort_job(const std::string& message) {
  (void)std::fprintf(stderr, "%s: %s", message.c_str(), whereabouts().text.data());
  (void)std::fflush(nullptr);
  _exit(EXIT_FAILURE);
}

void must(int mpi_result, const char* what) {
  if (mpi_result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(mpi_result, text.data(), &length);
  abort_job(std::string(what) + " returned " + text.data());
}

void install_signal_handlers() {
  struct sigaction action {};
  action.sa_handler = on_alarm;
  sigaction(SIGALRM, &action, nullptr);
  action.sa_handler = on_crash;
  sigaction(SIGABRT, &action, nullptr);
  sigaction(SIGSEGV, &action, &whereabouts().earlier_crash_action);
}

void arm_watchdog(const std::string& test) {
  whereabouts().test = test;
  note_activity("");
  alarm(setting("RONDO_TEST_WATCHDOG", 120));
}

void note_activity(const std::string& activity) {
  Whereabouts& here = whereabouts();
  const std::scoped_lock lock(here.mutex);
  (void)std::snprintf(here.text.data(), here.text.size(), "rank %d, seed %lu, %s %s\n",
                      world_rank(), job_seed(), here.test.c_str(), activity.c_str());
}

}  // namespace rondo::test

// The job that this process is a rank of: its settings, and how a rank reports failure.
#pragma once

#include <cstdint>
#include <string>

namespace rondo::test {

int world_rank();
int world_size();

// All ranks must call this once, before node_of().
void find_nodes();
// The lowest rank of the job with the same host name.
int node_of(int world_rank);

// From the environment.
std::string variable(const std::string& name);
long setting(const char* name, long otherwise);
std::uint64_t job_seed();
bool on_simulator();

// RONDO_TEST_HOST_ONLY=1 puts every modelled buffer on the host and checks no paths. Run without
// Rondo, that tells a fault of the model or of Open MPI from one of Rondo's.
bool host_only();

// The value that the job was launched with for coll_rondo_NAME; empty if none.
std::string parameter(const std::string& name);
bool ranks_always_agree();

// Whether all ranks of the job have the same value. All must call it.
bool same_on_all_ranks(long value);

// Whether it holds on some rank of the job. All must call it.
bool on_any_rank(bool condition);

// Fails the current test and carries on, so that the other ranks are not left waiting.
void fail(const std::string& message);

// For errors after which the ranks cannot keep in step.
[[noreturn]] void abort_job(const std::string& message);
void must(int mpi_result, const char* what = "an MPI call");

// A rank that crashes, or whose test outlasts its time, says what it was doing and ends the job.
void install_signal_handlers();
void arm_watchdog(const std::string& test);
void note_activity(const std::string& activity);

}  // namespace rondo::test

// Fails each of Rondo's calls to the driver, UCX and shared memory in turn, on the rank
// RONDO_TEST_VICTIM. The job loads the component of tests/mpi/faulty.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <map>
#include <memory>
#include <string_view>

#include "faulty/injector.h"
#include "harness/check.h"
#include "harness/own_work.h"
#include "harness/usage.h"
#include "model/random.h"

namespace rondo::test {
namespace {

// The functions that move data, or tell that it has moved. A fault in any other must give no error.
constexpr std::array<std::string_view, 11> kMayGiveAnError{"cuLaunchKernel",
                                                           "cuGraphLaunch",
                                                           "cuMemcpyHtoDAsync",
                                                           "cuMemcpyDtoHAsync",
                                                           "cuStreamQuery",
                                                           "cuStreamSynchronize",
                                                           "cuEventQuery",
                                                           "ucp_tag_send_nbx",
                                                           "ucp_tag_recv_nbx",
                                                           "ucp_tag_recv_request_test",
                                                           "ucp_request_check_status"};

bool may_give_an_error(std::string_view function) {
  return std::count(kMayGiveAnError.begin(), kMayGiveAnError.end(), function) != 0;
}

// Some faults close a path to a communicator, so that its later calls are staged as well. Returns
// the counter of those calls, or null if they must run on kernels again.
const char* lasting_fall_back(std::string_view function, bool gave_an_error) {
  const bool failed_over_ucx = gave_an_error && !parameter("test_nodes").empty();
  if (function.substr(0, 3) == "ucp" || failed_over_ucx) return "fallback_network";
  if (function.substr(0, 2) != "cu") return "fallback_shared_memory";
  // With no error, it struck the test of a link between GPUs, and plans then avoid that link.
  const bool tests_links = function == "cuLaunchKernel" || function == "cuStreamSynchronize";
  return tests_links && !gave_an_error ? "fallback_ipc" : nullptr;
}

Call in_memory(Call call, std::vector<Choices> choices) {
  call.choices = std::move(choices);
  return call;
}

// Between them they take every path.
std::vector<Call> workload() {
  Call derived("Alltoall");
  use_derived_shapes(derived, 0);
  for (Choices& choices : derived.choices) choices.send.shape = &shape_named("indexed");
  // So long that the copy engine stages it, and not a kernel.
  Call unasked("Allreduce", Form::kBlocking, 3000);
  unasked.element = &element_named("MPI_LONG_DOUBLE");
  Call mixed = in_memory(Call("Allgather"), {Choices{}, all_in(Memory::kHost), Choices{}});
  use_derived_shapes(mixed, 1);
  return {Call("Allreduce", Form::kBlocking, 1000),
          in_memory(Call("Allreduce", Form::kNonblocking, 20000), {all_in(Memory::kAsync)}),
          derived,
          in_memory(Call("Scan"), {{{Memory::kExportableVirtual}, {Memory::kExportablePool}}}),
          Call("Reduce_scatter", Form::kPersistent),
          mixed,
          unasked,
          Call("Reduce_local")};
}

// Often enough for a launch to become a graph, and for the graph to be launched again.
constexpr int kRepeatsForGraph = 10;

// One run of the workload, in which a function may be due to fail.
class Ordeal {
 public:
  Ordeal(const RondoInjector& injector, std::string_view function, std::string name)
      : injector_(injector), function_(function), name_(std::move(name)) {}

  // Every call comes twice on the same buffers, so that it meets what the first time left behind.
  // The first and the last go on until they are replayed.
  void run() {
    static const std::vector<Call> calls = workload();
    for (const Call& call : calls) trials_.push_back(std::make_unique<Trial>(call, communicator_));
    for (int round = 0; round < kRepeatsForGraph; ++round) {
      for (std::unique_ptr<Trial>& trial : trials_) {
        if (round < 2 || trial == trials_.front() || trial == trials_.back()) attempt(trial);
      }
    }
    // Freeing requests and datatypes can meet the fault too.
    trials_.resize(1);
    struck_ = on_any_rank(injector_.disarm());
    attempt(trials_.front());
  }

  [[nodiscard]] bool struck() const { return struck_; }
  [[nodiscard]] bool gave_an_error() const { return gave_an_error_; }

 private:
  bool anywhere(bool condition) const {
    injector_.suspend(true);
    const bool holds = on_any_rank(condition);
    injector_.suspend(false);
    return holds;
  }

  void attempt(std::unique_ptr<Trial>& trial) {
    const Call call = trial->call();
    const bool makes_request =
        call.form == Form::kPersistent && trial->request() == MPI_REQUEST_NULL;
    trial->fill(++round_);
    // The call must wait for this work on the default stream, whatever fails. After the fault the
    // GPU is left idle, as only then does Rondo make up for set-up that has failed.
    if (call.form != Form::kBlocking && !struck_) {
      trial->send().spoil();
      trial->send().queue_restore();
    }
    Meter meter;
    const int result = trial->attempt();
    meter.stop();
    if (result == MPI_SUCCESS) trial->verify();
    must(cudaDeviceSynchronize());

    const bool struck_now = !struck_ && anywhere(injector_.has_struck());
    const std::string breach =
        struck_now ? find_wrong_error(result) : find_harm(call, result, meter);
    if (!breach.empty())
      fail(name_ + ": " + trial->description() + ": " + breach + meter.summary());
    struck_ = struck_ || struck_now;
    if (struck_now && makes_request) request_is_staged_ = meter["calls_staged"] == 1;
    if (!struck_ || !anywhere(result != MPI_SUCCESS)) return;
    gave_an_error_ = true;
    // Open MPI may free a request that has failed, so all ranks make theirs again.
    if (call.form != Form::kPersistent) return;
    trial.reset();
    trial = std::make_unique<Trial>(call, communicator_);
  }

  // For the call that the fault struck.
  [[nodiscard]] std::string find_wrong_error(int result) const {
    if (result == MPI_SUCCESS) return "";
    if (!may_give_an_error(function_)) return "expected a fall-back, not an error;";
    int error_class = MPI_SUCCESS;
    must(MPI_Error_class(result, &error_class));
    return error_class == MPI_ERR_OTHER ? "" : "expected MPI_ERR_OTHER;";
  }

  // For all other calls.
  [[nodiscard]] std::string find_harm(const Call& call, int result, const Meter& meter) const {
    if (result != MPI_SUCCESS) return "a call that met no fault failed;";
    const char* const excuse = struck_ ? lasting_fall_back(function_, gave_an_error_) : nullptr;
    if (excuse != nullptr && meter[excuse] == 1) return "";
    // Host buffers join the kernels only through shared memory, and where MPS is known to be on.
    const bool bars_host_buffers = excuse != nullptr || function_ == "cuDeviceGetAttribute";
    if (bars_host_buffers && meter["fallback_mixed"] == 1) return "";
    if (call.form == Form::kPersistent && request_is_staged_) return "";
    const bool due_on_kernels = promise_for(call, communicator_).path == Path::kKernel;
    return due_on_kernels && meter["calls_kernel"] != 1 ? "expected the kernel path;" : "";
  }

  const RondoInjector& injector_;
  std::string_view function_;
  std::string name_;
  Communicator communicator_ = Communicator::everyone();
  std::vector<std::unique_ptr<Trial>> trials_;
  int round_ = 0;
  bool struck_ = false;
  bool gave_an_error_ = false;
  bool request_is_staged_ = false;  // a persistent request keeps the path that it was made for
};

// Which of a function's calls to fail, counting from 1: all of them, or else the first few, which
// set things up, and one from each equal part of the cached and replayed calls that follow.
std::vector<long> choose_calls(long calls, long most, Random& random) {
  const long first = calls <= most ? calls : (most + 1) / 2;
  std::vector<long> chosen;
  for (long nth = 1; nth <= first; ++nth) chosen.push_back(nth);
  const auto end_of = [&](long part) { return first + ((calls - first) * part / (most - first)); };
  for (long part = 1; first < calls && part <= most - first; ++part)
    chosen.push_back(end_of(part) -
                     random.below(static_cast<int>(end_of(part) - end_of(part - 1))));
  return chosen;
}

class Sweep : public testing::Test {
 protected:
  Sweep() {
    if (injector_ == nullptr) abort_job("this component cannot be made to fail");
    must(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  }

  // In a new context and communicator, so that all is set up again. Returns whether it struck.
  bool try_fault(const char* function, long nth) {
    const std::string name = "call " + std::to_string(nth) + " of " + function;
    arm_watchdog("Sweep, " + name);
    reset_device();
    select_gpu();
    Ordeal ordeal(*injector_, function, name);
    if (world_rank() == victim_) injector_->arm(function, nth);
    ordeal.run();

    const long bytes = on_simulator() ? gpu_bytes_in_use() : 0;
    long& most = ordeal.struck() ? most_bytes_after_fault_ : most_bytes_;
    most = std::max(most, bytes);
    if (ordeal.struck()) ++faults_;
    if (ordeal.gave_an_error()) ++errors_;
    return ordeal.struck();
  }

  // How often the victim calls each function in a run with no fault.
  std::map<std::string, long> count_calls() {
    std::map<std::string, long> calls;
    for (int index = 0; injector_->function(index) != nullptr; ++index) {
      calls[injector_->function(index)] = injector_->calls(injector_->function(index));
    }
    const Meter meter;
    try_fault("nothing", 1);
    EXPECT_TRUE(on_any_rank(meter["launches_replayed"] > 0));
    for (auto& [function, count] : calls) count = injector_->calls(function.c_str()) - count;
    for (auto& [function, count] : calls) {
      must(MPI_Bcast(&count, 1, MPI_LONG, victim_, MPI_COMM_WORLD));
    }
    return calls;
  }

  const RondoInjector* injector_ =
      static_cast<const RondoInjector*>(dlsym(RTLD_DEFAULT, kInjectorSymbol));
  const int victim_ = static_cast<int>(setting("RONDO_TEST_VICTIM", 0));
  long most_bytes_ = 0;
  long most_bytes_after_fault_ = 0;
  long faults_ = 0;
  long errors_ = 0;
};

TEST_F(Sweep, EveryFaultHasThePromisedOutcome) {
  std::string struck;
  // A process sets UCX up only until that has worked once, so these go first, and in this order.
  for (const char* function : {"ucp_config_read", "ucp_init_version", "ucp_context_query",
                               "ucp_worker_create", "ucp_worker_get_address", "ucp_ep_create"}) {
    if (try_fault(function, 1)) struck += std::string(" ") + function;
  }
  const std::map<std::string, long> calls = count_calls();
  const long descriptors = open_descriptors();
  // Some are called in loops, or for every block. Each try resets the device, which takes a real
  // one most of a second.
  const long most_calls = setting("RONDO_TEST_ROUNDS", on_simulator() ? 12 : 1);
  Random random(job_seed());
  for (const auto& [function, count] : calls) {
    bool any_struck = false;
    for (const long nth : choose_calls(count, most_calls, random)) {
      any_struck = try_fault(function.c_str(), nth) || any_struck;
    }
    if (any_struck) struck += " " + function;
  }
  try_fault("nothing", 1);

  // A fault may lead to UCX, or to new peers in it, and its sockets then stay.
  EXPECT_LE(open_descriptors(), descriptors + (parameter("test_nodes").empty() ? 32 : 4));
  // The ledgers of this rank and its peers.
  EXPECT_LE(memory_mappings("memfd:rondo").size(), static_cast<std::size_t>(world_size()));
  EXPECT_LE(most_bytes_after_fault_, most_bytes_);
  if (world_rank() != 0) return;
  std::cerr << "struck:" << struck << " \n"
            << faults_ << " faults, of which " << errors_ << " gave an error\n";
}

using FailedPlanning = Sweep;

// For a job on one GPU. Rank 0 launches, late, whatever has become of the last rank's plan.
TEST_F(FailedPlanning, ARankThatDoesNotLaunchWaitsForTheKernelThatWritesItsBuffer) {
  const Communicator communicator = Communicator::everyone();
  check(Call("Allreduce"), communicator);
  constexpr int kCount = 100;
  const Allocation memory(2 * kMiB);
  upload(memory.data(), std::vector<int>(kCount, 1));
  HeldKernel delay(StreamKind::kLegacy);
  const bool is_victim = world_rank() == world_size() - 1;
  if (is_victim) injector_->arm("plan::build", 1);
  if (world_rank() == 0) delay.start(std::chrono::milliseconds(300));
  const int result =
      MPI_Allreduce(MPI_IN_PLACE, memory.data(), kCount, MPI_INT, MPI_SUM, communicator.handle());
  EXPECT_EQ(injector_->disarm(), is_victim);
  // The buffer is the program's again.
  const std::vector<int> mine(kCount, -7);
  upload(memory.data(), mine);
  must(MPI_Barrier(MPI_COMM_WORLD));
  EXPECT_EQ(download<int>(memory.data(), kCount), mine);
  if (is_victim) {
    EXPECT_NE(result, MPI_SUCCESS);
  }
}

using UnroutablePort = Sweep;

// For a job on several nodes. The victim's messages over UCX never arrive.
TEST_F(UnroutablePort, IsFoundBeforeTheFirstCallWhichIsStaged) {
  if (world_rank() == victim_) injector_->lose_messages();
  std::vector<std::chrono::duration<double>> times;
  for (const Form form : kForms) {
    const auto start = std::chrono::steady_clock::now();
    const Meter meter = check_data(Call("Allreduce", form, 1 << 18), Communicator::everyone());
    times.emplace_back(std::chrono::steady_clock::now() - start);
    expect_count(meter, "fallback_network", 1);
    expect_count(meter, "bytes_sent", 0);
  }
  // Later communicators do not wait to find it again.
  EXPECT_LT(times[1] + times[2], times[0] / 2);
}

using FailuresOverUcx = Sweep;

// A large send ends only when it is received, and keeps its wire buffer until then.
TEST_F(FailuresOverUcx, DoNotPileUpWireBuffers) {
  constexpr int kRounds = 40;
  for (int round = 0; round < kRounds; ++round) {
    const Communicator communicator = Communicator::everyone();
    Trial trial(Call("Allreduce", Form::kPersistent, 1 << 18), communicator);
    // The first start sets the request up, where a fault would only have it staged.
    EXPECT_EQ(trial.attempt(), MPI_SUCCESS);
    if (world_rank() == 0) injector_->arm("ucp_tag_recv_nbx", 1);
    EXPECT_NE(trial.attempt(), MPI_SUCCESS);
    EXPECT_TRUE(on_any_rank(injector_->disarm()));
  }
  EXPECT_TRUE(on_any_rank(injector_->calls("ucp_tag_send_nbx") >= 2L * kRounds));
  EXPECT_LE(injector_->calls("ucp_mem_map") - injector_->calls("ucp_mem_unmap"), kRounds / 8);
}

}  // namespace
}  // namespace rondo::test

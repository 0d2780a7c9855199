// Calls beside the program's own kernels and graph captures. Whether a call waited for a kernel is
// read from that kernel's flag, so a slow machine cannot change the answer.

#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "harness/check.h"
#include "harness/own_work.h"
#include "harness/sum.h"

namespace rondo::test::beside {

namespace {

using std::chrono::milliseconds;

constexpr int kCount = 5000;
constexpr long kMappedBytes = 4 * kMiB;
constexpr std::array kPlainForms{Form::kBlocking, Form::kNonblocking};
constexpr std::array kSmallAndLarge{Memory::kExact, Memory::kDevice};
constexpr std::array kCapturingStreams{StreamKind::kNonBlocking, StreamKind::kBlocking};

Call sum(Form form = Form::kBlocking) { return Call("Allreduce", form, kCount); }

Call derived_exchange(Form form) {
  Call call("Alltoall", form);
  use_derived_shapes(call, static_cast<int>(form));
  return call;
}

// The odd ranks have their buffers on the host, so the even ones may have to stage theirs.
Call mixed(Call call) {
  std::vector<Choices> by_rank;
  for (int rank = 0; rank < world_size(); ++rank) {
    Choices& choices = by_rank.emplace_back(call.choices_of(rank));
    if (rank % 2 != 0) choices.send.memory = choices.receive.memory = Memory::kHost;
  }
  call.choices = by_rank;
  return call;
}

bool stages_when_mixed() { return world_rank() % 2 == 0; }

void expect_staged(const Meter& meter, const std::string& reason) {
  expect_count(meter, "calls_kernel", 0);
  expect_count(meter, "calls_staged", 1);
  expect_count(meter, "fallback_" + reason, 1);
}

// All ranks have loaded their kernels.
void expect_mixed_path(const Meter& meter) {
  if (!mixed_calls_are_staged()) return expect_kernel_calls(meter, 1);
  if (stages_when_mixed()) expect_staged(meter, "mixed");
}

// Frees the buffers of earlier calls, so that this one lies in new allocations.
Call sum_in_new(Memory memory, Form form) {
  empty_pool();
  Call call = sum(form);
  call.choices = {all_in(memory)};
  return call;
}

// The GPU is idle, and the program has made no graph or Rondo has its kernels already.
void load_kernels() { expect_kernel_calls(check_data(sum(), Communicator::everyone()), 1); }

// Rondo must then load its kernels anew, as at the job's first device call.
void start_afresh() {
  reset_device();
  select_gpu();
}

Meter run(Trial& trial) {
  Meter meter;
  trial.start();
  trial.wait();
  meter.stop();
  return meter;
}

// The communicator is new, so its set-up happens beside the kernel too.
Meter check_beside_kernel(const Call& call, StreamKind kind, bool on_this_rank = true) {
  Trial trial(call, Communicator::everyone());
  SCOPED_TRACE(testing::Message() << trial.description() << ", " << kind);
  HeldKernel kernel(kind);
  if (on_this_rank) kernel.start();
  Meter meter = run(trial);
  kernel.expect_still_running();
  trial.verify();
  return meter;
}

Meter check_during_capture(const Call& call, StreamKind kind, int repeats = 1) {
  Trial trial(call, Communicator::everyone());
  SCOPED_TRACE(testing::Message() << trial.description() << ", " << kind);
  Recording recording(kind);
  recording.begin();
  Meter meter;
  for (int repeat = 0; repeat < repeats; ++repeat) EXPECT_EQ(trial.attempt(), MPI_SUCCESS);
  meter.stop();
  recording.expect_intact();
  trial.verify();

  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  must(cudaThreadExchangeStreamCaptureMode(&mode));
  EXPECT_EQ(mode, cudaStreamCaptureModeGlobal) << "the call changed its thread's capture mode";
  return meter;
}

// All ranks repeat the step until it has returned true on all at once. False if time runs out.
template <class Step>
bool repeat_until(milliseconds limit, const Step& step) {
  const auto end = std::chrono::steady_clock::now() + limit;
  while (on_any_rank(!step())) {
    if (on_any_rank(std::chrono::steady_clock::now() > end)) return false;
    std::this_thread::sleep_for(milliseconds(2));
  }
  return true;
}

template <class Step>
void repeat_for(milliseconds time, const Step& step) {
  repeat_until(time, [&] {
    step();
    return false;
  });
}

// One collective of each form, and a turn of Open MPI's progress loop.
void make_host_calls(const Communicator& communicator) {
  for (const Form form : kPlainForms) {
    Call call("Allgather", form);
    call.choices = {all_in(Memory::kHost)};
    check_data(call, communicator);
  }
  int found = 0;
  must(MPI_Iprobe(MPI_ANY_SOURCE, 0, communicator.handle(), &found, MPI_STATUS_IGNORE));
}

TEST(FirstCallBesideAKernel, IsStagedAndTheNextRunsOnKernels) {
  for (const StreamKind kind : kOtherStreams) {
    for (const Call& call : {sum(Form::kBlocking), derived_exchange(Form::kNonblocking)}) {
      start_afresh();
      expect_staged(check_beside_kernel(call, kind), "busy");
      expect_kernel_calls(check_data(call, Communicator::everyone()), 1);
    }
  }
}

TEST(FirstCallBesideAKernel, OnOneRankIsStagedByAll) {
  start_afresh();
  for (const Call& call : {sum(Form::kNonblocking), derived_exchange(Form::kBlocking)}) {
    expect_staged(check_beside_kernel(call, StreamKind::kBlocking, world_rank() == 0), "busy");
  }
  load_kernels();
}

TEST(FirstCallBesideAKernel, LeadsToKernelsThoughOneRunsAtEveryCall) {
  start_afresh();
  Trial trial(sum(), Communicator::everyone());
  HeldKernel kernel(StreamKind::kNonBlocking);
  EXPECT_TRUE(repeat_until(milliseconds(30000), [&] {
    trial.next_round();
    kernel.start(milliseconds(20));
    const Meter meter = run(trial);
    kernel.wait();
    trial.verify();
    if (meter["calls_kernel"] == 0) expect_staged(meter, "busy");
    return meter["calls_kernel"] == 1;
  }));
}

class BesideAKernel : public testing::Test {
 protected:
  void SetUp() override { load_kernels(); }
};

TEST_F(BesideAKernel, CallsInNewAllocationsRunOnKernels) {
  for (const StreamKind kind : kOtherStreams) {
    for (const Form form : kForms) {
      for (const Memory memory : kSmallAndLarge) {
        const Meter meter = check_beside_kernel(sum_in_new(memory, form), kind);
        expect_kernel_calls(meter, 1);
        expect_count(meter, "mappings_closed", 0);
        expect_count(meter, "calls_scratch", memory == Memory::kExact ? 1 : 0);
      }
    }
  }
}

TEST_F(BesideAKernel, NewOperatorsAndDerivedTypesRunOnKernels) {
  const std::array operators{Op::kMax, Op::kMin, Op::kProd};
  for (std::size_t i = 0; i < kOtherStreams.size(); ++i) {
    for (const Form form : kPlainForms) {
      Call call = sum(form);
      call.op = operators.at(i);
      call.element = &element_named(form == Form::kBlocking ? "MPI_INT" : "MPI_DOUBLE");
      expect_kernel_calls(check_beside_kernel(call, kOtherStreams[i]), 1);
      expect_kernel_calls(check_beside_kernel(derived_exchange(form), kOtherStreams[i]), 1);
    }
  }
}

TEST_F(BesideAKernel, StagedCallsDoNotWait) {
  for (const StreamKind kind : kOtherStreams) {
    for (const Form form : kPlainForms) {
      for (const Call& call : {sum(form), derived_exchange(form)}) {
        const Meter meter = check_beside_kernel(mixed(call), kind);
        expect_mixed_path(meter);
      }
    }
  }
}

TEST_F(BesideAKernel, FreeingARequestOrACommunicatorDoesNotWait) {
  for (const StreamKind kind : kOtherStreams) {
    const Communicator communicator = Communicator::everyone();
    Trial trial(sum_in_new(Memory::kDevice, Form::kPersistent), communicator);
    expect_kernel_calls(run(trial), 1);
    trial.verify();
    HeldKernel kernel(kind);
    kernel.start();
    const Meter meter;
    must(MPI_Request_free(&trial.request()));
    communicator.free_handle();
    kernel.expect_still_running();
    expect_count(meter, "mappings_closed", 0);
  }
}

TEST_F(BesideAKernel, LegacyWorkIsAwaitedButNotABlockingStreamBehindIt) {
  for (const Form form : kPlainForms) {
    for (const bool staged : {false, true}) {
      Trial trial(staged ? mixed(sum(form)) : sum(form), Communicator::everyone());
      HeldKernel delay(StreamKind::kLegacy);
      HeldKernel kernel(StreamKind::kBlocking);
      if (world_rank() == 0) trial.send().spoil();
      delay.start(milliseconds(50));
      trial.send().queue_restore();
      kernel.start();
      const Meter meter = run(trial);
      kernel.expect_still_running();
      trial.verify();
      if (!staged) expect_kernel_calls(meter, 1);
      if (staged) expect_mixed_path(meter);
    }
  }
}

// Open MPI makes calls of this shape itself, on the host, while it creates a communicator.
TEST_F(BesideAKernel, AnIallreduceOfOneIntReturnsBeforeTheDefaultStreamDrains) {
  for (const Op op : {Op::kMax, Op::kMin}) {
    Call call("Allreduce", Form::kNonblocking, 1);
    call.element = &element_named("MPI_INT");
    call.op = op;
    Trial trial(call, Communicator::everyone());
    HeldKernel kernel(StreamKind::kLegacy);
    trial.send().spoil();
    kernel.start();
    trial.send().queue_restore();
    const Meter meter;
    trial.start();
    EXPECT_FALSE(trial.test());
    kernel.expect_still_running();
    trial.wait();
    trial.verify();
    EXPECT_EQ(meter["calls_kernel"] + meter["calls_staged"], 1) << meter.summary();
  }
}

// Peers map an allocation, which then falls out of use for longer than Rondo would keep it.
void check_closing(bool freed, milliseconds disuse) {
  const Communicator communicator = Communicator::everyone();
  const Communicator doomed = Communicator::everyone();
  const auto make_device_call = [&] { expect_kernel_calls(check_data(sum(), communicator), 1); };
  HeldKernel kernel(StreamKind::kNonBlocking);
  make_device_call();
  check_data(sum(), doomed);

  auto memory = std::make_unique<Allocation>(kMappedBytes);
  const Meter meter;
  check_sum(doomed, {memory->data(), memory->data() + kMiB, kMiB}, 0);
  const long opened = meter["mappings_opened"];
  EXPECT_TRUE(on_any_rank(opened > 0));
  if (freed) memory.reset();

  kernel.start(disuse + milliseconds(5000));
  repeat_for(disuse, [&] {
    make_host_calls(communicator);
    make_device_call();
  });
  kernel.expect_still_running();
  expect_count(meter, "mappings_closed", 0);

  // The GPU is idle now, but only a device collective may act on that.
  doomed.free_handle();
  repeat_for(milliseconds(600), [&] { make_host_calls(communicator); });
  expect_count(meter, "mappings_closed", 0);

  EXPECT_TRUE(repeat_until(milliseconds(10000), [&] {
    make_device_call();
    return meter["mappings_closed"] >= opened;
  })) << meter.summary();
}

// Each for a job of its own, with no older mappings, and the second with mapping_timeout=1.
TEST(ClosingWaitsForAnIdleGpu, AfterAFree) { check_closing(true, milliseconds(1100)); }
TEST(ClosingWaitsForAnIdleGpu, AfterATimeout) { check_closing(false, milliseconds(2200)); }

// For a job with coll_rondo_mapping_limit=1m.
TEST(OverTheMappingLimit, ABusyGpuUsesScratch) {
  load_kernels();
  const Communicator communicator = Communicator::everyone();
  const Allocation memory(2 * kMappedBytes);
  HeldKernel kernel(StreamKind::kNonBlocking);
  for (const bool busy : {false, true, false}) {
    if (busy) kernel.start();
    must(MPI_Barrier(MPI_COMM_WORLD));
    const Meter meter;
    check_sum(communicator, {memory.data(), memory.data() + kMappedBytes, kMappedBytes}, busy);
    kernel.expect_still_running();
    expect_kernel_calls(meter, 1);
    expect_count(meter, "calls_scratch", busy ? 1 : 0);
  }
}

// For a job with coll_rondo_wait_blocking_streams=1.
TEST(WaitBlockingStreams, CallsWaitForThemButForNoOthers) {
  load_kernels();
  for (const Form form : kPlainForms) {
    for (const bool staged : {false, true}) {
      const Call call = staged ? mixed(sum(form)) : sum(form);
      check_beside_kernel(call, StreamKind::kNonBlocking);
      for (const StreamKind kind : {StreamKind::kBlocking, StreamKind::kPerThread}) {
        Trial trial(call, Communicator::everyone());
        HeldKernel kernel(kind);
        kernel.start(milliseconds(100));
        const Meter meter = run(trial);
        if (!staged || stages_when_mixed()) {
          EXPECT_TRUE(kernel.timed_out()) << trial.description() << ", " << kind;
          expect_count(meter, staged ? "calls_staged" : "calls_kernel", 1);
        }
        kernel.wait();
        trial.verify();
      }
    }
  }
}

// The kernels must be loaded before the job makes its first graph, which would put that off.
class DuringACapture : public BesideAKernel {};

TEST_F(DuringACapture, LaterCallsRunOnKernels) {
  constexpr int kRepeats = 12;  // enough for Rondo to make a graph of its own
  for (const StreamKind kind : kCapturingStreams) {
    for (const Form form : kForms) {
      for (const Memory memory : kSmallAndLarge) {
        expect_kernel_calls(check_during_capture(sum_in_new(memory, form), kind, kRepeats),
                            kRepeats);
      }
      expect_kernel_calls(check_during_capture(derived_exchange(form), kind), 1);
    }
  }
}

TEST_F(DuringACapture, StagedCallsSucceed) {
  for (const StreamKind kind : kCapturingStreams) {
    for (const Form form : kPlainForms) {
      for (const Call& call : {sum(form), derived_exchange(form)}) {
        const Meter meter = check_during_capture(mixed(call), kind);
        expect_mixed_path(meter);
      }
    }
  }
}

TEST_F(DuringACapture, APendingCallCompletes) {
  for (const StreamKind kind : kCapturingStreams) {
    for (const Memory memory : kSmallAndLarge) {
      Trial trial(sum_in_new(memory, Form::kNonblocking), Communicator::everyone());
      run(trial);
      trial.next_round();
      HeldKernel delay(StreamKind::kLegacy);
      Recording recording(kind);
      const Meter meter;
      delay.start();
      trial.start();
      recording.begin();
      delay.release();
      std::this_thread::sleep_for(milliseconds(50));  // for Rondo's own thread to drive the call
      trial.wait();
      recording.expect_intact();
      delay.expect_still_running();
      trial.verify();
      expect_kernel_calls(meter, 1);
    }
  }
}

TEST(FirstCallDuringACapture, IsStaged) {
  for (const StreamKind kind : kCapturingStreams) {
    for (const Call& call : {sum(Form::kBlocking), derived_exchange(Form::kNonblocking)}) {
      start_afresh();
      expect_staged(check_during_capture(call, kind), "busy");
    }
  }
}

// For jobs of their own, with coll_rondo_capture_time at 1 and at 0.
TEST(CaptureTime, KernelsAreLoadedOnceItHasPassed) {
  Recording recording(StreamKind::kNonBlocking);
  recording.begin();
  recording.expect_intact();
  const Communicator communicator = Communicator::everyone();
  expect_staged(check_data(sum(), communicator), "busy");
  EXPECT_TRUE(repeat_until(milliseconds(10000),
                           [&] { return check_data(sum(), communicator)["calls_kernel"] == 1; }));
}

TEST(CaptureTime, OfZeroStillSparesACaptureOnABlockingStream) {
  expect_staged(check_during_capture(sum(), StreamKind::kBlocking), "busy");
  load_kernels();
}

// This must run last. The kernel outlives the test, and an exit handler gives the verdict.
TEST(FinalizeBesideAKernel, DoesNotWait) {
  static const auto* const memory = new Allocation(kMappedBytes);
  static auto* const kernel = new HeldKernel(StreamKind::kNonBlocking);
  const Meter meter;
  check_sum(Communicator::everyone(), {memory->data(), memory->data() + kMiB, kMiB}, 0);
  expect_kernel_calls(meter, 1);
  check_data(mixed(sum()), Communicator::everyone());
  empty_pool();
  kernel->start();
  const auto give_verdict = [] {
    kernel->release();
    kernel->wait();
    if (kernel->timed_out()) abort_job("MPI_Finalize waited for the program's kernel");
  };
  EXPECT_EQ(std::atexit(give_verdict), 0);
}

}  // namespace
}  // namespace rondo::test::beside

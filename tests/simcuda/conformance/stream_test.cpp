// What streams and events wait for.
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "../driver/os.h"
#include "held_kernel.h"
#include "session.h"

namespace {

CUresult query_after_record(CUevent event, CUstream stream) {
  EXPECT_OK(cuEventRecord(event, stream));
  return cuEventQuery(event);
}

}  // namespace

TEST(Event, IsReadyAtOnceWithNothingToWaitFor) {
  const OwnEvent event;
  const OwnStream blocking(CU_STREAM_DEFAULT);
  const OwnStream non_blocking(CU_STREAM_NON_BLOCKING);
  EXPECT_OK(query_after_record(event, blocking));
  EXPECT_OK(query_after_record(event, non_blocking));
  EXPECT_OK(query_after_record(event, CU_STREAM_LEGACY));
}

TEST(Event, OnABlockingStreamWaitsForLegacyWorkWhichAQueryMisses) {
  const OwnEvent event;
  const OwnStream own(CU_STREAM_DEFAULT);
  HeldKernel kernel(CU_STREAM_LEGACY);
  EXPECT_OK(cuStreamQuery(own));
  EXPECT_OK(cuEventRecord(event, own));
  EXPECT_TRUE(stays_pending(event));
  EXPECT_TRUE(kernel.release());
  EXPECT_OK(cuEventSynchronize(event));
}

TEST(Event, OnABlockingStreamIgnoresOtherBlockingStreams) {
  const OwnEvent event;
  const OwnStream own(CU_STREAM_DEFAULT);
  const OwnStream other(CU_STREAM_DEFAULT);
  for (CUstream busy : {CUstream(other), CU_STREAM_PER_THREAD}) {
    HeldKernel kernel(busy);
    EXPECT_OK(cuEventRecord(event, own));
    EXPECT_OK(cuEventSynchronize(event));
    EXPECT_TRUE(kernel.release());
  }
}

TEST(Event, OfTheContextWaitsForEveryStreamButNotForLaterWork) {
  if (!has_context_events()) GTEST_SKIP() << "the driver is older than CUDA 12.5";
  const OwnEvent event;
  const OwnStream blocking(CU_STREAM_DEFAULT);
  const OwnStream non_blocking(CU_STREAM_NON_BLOCKING);
  for (CUstream busy : {CUstream(blocking), CUstream(non_blocking), CU_STREAM_LEGACY}) {
    EXPECT_OK(record_context_event(event));
    EXPECT_OK(cuEventQuery(event));
    HeldKernel kernel(busy);
    EXPECT_OK(cuEventQuery(event));
    EXPECT_OK(record_context_event(event));
    EXPECT_TRUE(stays_pending(event));
    EXPECT_TRUE(kernel.release());
    EXPECT_OK(cuEventSynchronize(event));
  }
}

TEST(LegacyStream, WaitsForEveryBlockingStream) {
  const OwnEvent event;
  const OwnStream blocking(CU_STREAM_DEFAULT);
  const OwnStream reader(CU_STREAM_NON_BLOCKING);
  const CUdeviceptr from = word_holding(2);
  for (CUstream busy : {CUstream(blocking), CU_STREAM_PER_THREAD}) {
    const CUdeviceptr to = word_holding(1);
    HeldKernel kernel(busy);
    EXPECT_EQ(cuStreamQuery(CU_STREAM_LEGACY), CUDA_ERROR_NOT_READY);
    EXPECT_OK(cuEventRecord(event, CU_STREAM_LEGACY));
    EXPECT_OK(launch_copy(to, from, CU_STREAM_LEGACY));
    EXPECT_TRUE(stays_pending(event));
    EXPECT_EQ(read_word(to, reader), 1U);
    EXPECT_TRUE(kernel.release());
    EXPECT_EQ(read_word(to), 2U);
  }
}

TEST(LegacyStream, IgnoresNonBlockingStreams) {
  const OwnStream busy(CU_STREAM_NON_BLOCKING);
  const CUdeviceptr from = word_holding(2);
  const CUdeviceptr to = word_holding(1);
  HeldKernel kernel(busy);
  EXPECT_OK(cuStreamQuery(CU_STREAM_LEGACY));
  EXPECT_OK(launch_copy(to, from, CU_STREAM_LEGACY));
  EXPECT_EQ(read_word(to), 2U);
  EXPECT_TRUE(kernel.release());
}

TEST(Stream, RunsWithNoFurtherCall) {
  std::atomic<unsigned> flag = 0;
  EXPECT_OK(cuMemHostRegister(&flag, sizeof flag, CU_MEMHOSTREGISTER_DEVICEMAP));
  EXPECT_OK(launch_copy(simcuda::address_of(&flag), word_holding(7)));
  while (flag == 0) std::this_thread::yield();
  EXPECT_EQ(flag, 7U);
  EXPECT_OK(cuMemHostUnregister(&flag));
}

TEST(Stream, BlockedHostFunctionStallsOnlyItsOwnStream) {
  struct Gate {
    std::promise<void> reached;
    std::promise<void> opened;
  } gate;
  const auto wait_at = [](void* argument) {
    static_cast<Gate*>(argument)->reached.set_value();
    static_cast<Gate*>(argument)->opened.get_future().wait();
  };
  const OwnStream reader(CU_STREAM_NON_BLOCKING);
  const CUdeviceptr word = word_holding(1);
  EXPECT_OK(cuLaunchHostFunc(nullptr, wait_at, &gate));
  EXPECT_OK(cuMemsetD32(word, 2, 1));
  gate.reached.get_future().wait();
  EXPECT_EQ(read_word(word, reader), 1U);
  gate.opened.set_value();
  EXPECT_EQ(read_word(word), 2U);
}

TEST(Stream, ServesManyThreads) {
  CUcontext context = current_context();
  const auto work = [&](unsigned value) {
    EXPECT_OK(cuCtxSetCurrent(context));
    const OwnStream stream(value % 2 == 0 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
    for (int round = 0; round < 50; ++round) {
      const CUdeviceptr words = allocate();
      EXPECT_OK(cuMemsetD32Async(words, value, 1, stream));
      EXPECT_OK(cuLaunchHostFunc(
          stream, [](void*) {}, nullptr));
      EXPECT_OK(launch_copy(words + 4, words, stream));
      EXPECT_EQ(read_word(words + 4, stream), value);
      EXPECT_OK(cuMemFree(words));
    }
  };
  std::vector<std::thread> threads(4);
  for (unsigned i = 0; i < threads.size(); ++i) threads[i] = std::thread(work, i);
  for (std::thread& thread : threads) thread.join();
}

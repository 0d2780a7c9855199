// Messages beside the program's own work, and in the face of faults.
#include <gtest/gtest.h>

#include <thread>

#include "harness/job.h"
#include "harness/meter.h"
#include "harness/own_work.h"
#include "harness/signal.h"
#include "parcel.h"

namespace rondo::test {
namespace {

// It makes no MPI call.
bool comes_to_hold(const Parcel& parcel, std::uint64_t name) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!parcel.holds(name)) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

void swap_with_neighbours(const Parcel& out, const Parcel& in) {
  std::array<MPI_Request, 2> requests{};
  in.irecv(previous_rank(), 0, requests.data());
  out.isend(next_rank(), 0, &requests[1]);
  must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
}

// A small message goes through the host if its receiver is late, and a larger one never does.
void expect_moved(const Meter& meter, long messages, long bytes) {
  const long small_and_late = bytes <= 64 * kKiB ? meter["messages_staged"] : 0;
  EXPECT_EQ(meter["messages_kernel"] + small_and_late, messages) << meter.summary();
}

// Polls for that long, and expects the request to stay incomplete.
void expect_pending(MPI_Request& request, double seconds) {
  int done = 0;
  for (const double start = MPI_Wtime(); done == 0 && MPI_Wtime() - start < seconds;)
    must(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  EXPECT_EQ(done, 0);
}

// The receive is posted before the send, so Open MPI matches them only in MPI_Waitall. The tags are
// ones that no persistent host send has used.
TEST(MessagesBeside, TravelWhileNeitherRankCallsMpi) {
  int tag = 10;
  for (const ParcelSpec& spec :
       {ParcelSpec{8}, ParcelSpec{kKiB, Memory::kAsync}, ParcelSpec{5 * kMiB, Memory::kAsync}}) {
    const Parcel out(spec, world_rank() + 1);
    const Parcel in(spec);
    const Meter meter;
    Signal posted;
    std::array<MPI_Request, 2> requests{};
    in.irecv(previous_rank(), ++tag, requests.data());
    posted.raise();
    EXPECT_TRUE(posted.await(world_size()));
    out.isend(next_rank(), tag, &requests[1]);
    EXPECT_TRUE(comes_to_hold(in, previous_rank() + 1));
    posted.raise();
    EXPECT_TRUE(posted.await(2 * world_size()));
    must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
    expect_moved(meter, 2, spec.bytes);
  }
}

TEST(MessagesBeside, DoNotOvertakeAHostMessageMeanwhile) {
  const Parcel host({kKiB, Memory::kHost}, 1);
  const Parcel device({kKiB}, 2);
  const Parcel first({kKiB});
  const Parcel second({kKiB});
  Signal posted;
  std::array<MPI_Request, 4> requests{};
  first.irecv(previous_rank(), 20, requests.data());
  second.irecv(previous_rank(), 20, &requests[1]);
  posted.raise();
  EXPECT_TRUE(posted.await(world_size()));
  host.isend(next_rank(), 20, &requests[2]);
  device.isend(next_rank(), 20, &requests[3]);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  must(MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE));
  EXPECT_TRUE(first.holds(1));
  EXPECT_TRUE(second.holds(2));
}

TEST(MessagesBeside, DoNotWaitForKernelsOnOtherStreams) {
  for (const StreamKind kind : kOtherStreams) {
    HeldKernel kernel(kind);
    const Parcel out({100 * kKiB}, world_rank() + 1);
    const Parcel unmapped({kKiB, Memory::kAsync}, world_rank() + 1);
    const Parcel in({100 * kKiB});
    const Parcel on_host({kKiB, Memory::kHost});
    kernel.start();
    const Meter meter;
    swap_with_neighbours(out, in);
    expect_moved(meter, 2, 100 * kKiB);
    swap_with_neighbours(unmapped, on_host);
    kernel.expect_still_running();
    EXPECT_TRUE(in.holds(previous_rank() + 1));
    EXPECT_TRUE(on_host.holds(previous_rank() + 1));
  }
}

TEST(MessagesBeside, DoNotWaitForAKernelThatIsLaunchedAfterThem) {
  HeldKernel kernel(StreamKind::kLegacy);
  const Parcel out({100 * kKiB}, world_rank() + 1);
  const Parcel in({100 * kKiB});
  const Meter meter;
  std::array<MPI_Request, 2> requests{};
  in.irecv(previous_rank(), 0, requests.data());
  out.isend(next_rank(), 0, &requests[1]);
  kernel.start();
  must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
  expect_moved(meter, 2, 100 * kKiB);
  kernel.expect_still_running();
  EXPECT_TRUE(in.holds(previous_rank() + 1));
}

// The data is written behind a kernel that holds the default stream, right after another call.
TEST(MessagesBeside, WaitForTheDefaultStream) {
  HeldKernel kernel(StreamKind::kLegacy);
  const Parcel source({kKiB}, world_rank() + 1);
  const Parcel out({kKiB});
  const Parcel in({kKiB});
  const Meter meter;
  std::array<MPI_Request, 2> requests{};
  in.irecv(previous_rank(), 0, requests.data());
  kernel.start();
  must(cudaMemcpyAsync(out.data(), source.data(), kKiB, cudaMemcpyDeviceToDevice, nullptr));
  out.isend(next_rank(), 0, &requests[1]);
  expect_pending(requests[1], 0.02);
  kernel.expect_still_running();
  must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
  expect_moved(meter, 2, kKiB);
  EXPECT_TRUE(in.holds(previous_rank() + 1));
}

// A wait for an event is the quickest work to queue, so the two calls around it are nearly in a
// row.
TEST(MessagesBeside, WaitForAnEventThatTheDefaultStreamWaitsFor) {
  constexpr int kRounds = 12;
  HeldKernel kernel(StreamKind::kNonBlocking);
  cudaEvent_t written = nullptr;
  must(cudaEventCreateWithFlags(&written, cudaEventDisableTiming));
  Parcel source({kKiB});
  const Parcel out({kKiB});
  const Parcel in({kKiB});
  const int next = next_rank();
  const Meter meter;
  for (int round = 0; round < kRounds; ++round) {
    source.fill(kRounds * world_rank() + round + 1);
    kernel.start();
    must(cudaMemcpyAsync(out.data(), source.data(), kKiB, cudaMemcpyDeviceToDevice,
                         kernel.stream()));
    must(cudaEventRecord(written, kernel.stream()));
    std::array<MPI_Request, 2> requests{};
    in.irecv(previous_rank(), 0, requests.data());
    const cudaError_t queued = cudaStreamWaitEvent(nullptr, written, 0);
    out.isend(next, 0, &requests[1]);
    must(queued);
    expect_pending(requests[1], 0.005);
    kernel.expect_still_running();
    must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
    EXPECT_TRUE(in.holds(kRounds * previous_rank() + round + 1));
  }
  expect_moved(meter, 2L * kRounds, kKiB);
  must(cudaEventDestroy(written));
}

TEST(MessagesBeside, LeaveACaptureIntact) {
  const Parcel out({kKiB, Memory::kAsync}, world_rank() + 1);
  const Parcel in({kKiB});
  Recording recording(StreamKind::kBlocking);
  const Meter meter;
  recording.begin();
  swap_with_neighbours(out, in);
  expect_moved(meter, 2, kKiB);
  recording.expect_intact();
  EXPECT_TRUE(in.holds(previous_rank() + 1));
}

// It must come first in its job.
TEST(BusyMessages, ArriveBeforeTheKernelsCanBeLoaded) {
  HeldKernel kernel(StreamKind::kNonBlocking);
  const ParcelSpec spec{20 * kShapedUnitBytes, Memory::kDevice, &shape_named("nested")};
  const Parcel small_out(spec, world_rank() + 1);
  const Parcel small_in(spec);
  const Parcel large_out({kMiB}, world_rank() + 1);
  const Parcel large_in({kMiB});
  const Meter meter;
  kernel.start();
  swap_with_neighbours(small_out, small_in);
  swap_with_neighbours(large_out, large_in);
  kernel.expect_still_running();
  EXPECT_EQ(meter["messages_staged"] + meter["messages_passed"], 4) << meter.summary();
  EXPECT_TRUE(small_in.holds(previous_rank() + 1));
  EXPECT_TRUE(large_in.holds(previous_rank() + 1));
}

// The job makes every launch and copy of rank 0's fail.
TEST(MessageFaults, EndInErrorsAndNotInHangs) {
  must(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  for (const long bytes : {kKiB, kMiB}) {
    for (const Memory healthy : {Memory::kDevice, Memory::kHost}) {
      const Parcel parcel({bytes, world_rank() == 0 ? Memory::kAsync : healthy});
      const auto send = [&] {
        return MPI_Send(parcel.data(), parcel.count(), parcel.type(), next_rank(), 0,
                        MPI_COMM_WORLD);
      };
      const auto receive = [&] {
        return MPI_Recv(parcel.data(), parcel.count(), parcel.type(), next_rank(), 0,
                        MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      };
      EXPECT_EQ(error_class_of(world_rank() == 0 ? send() : receive()), MPI_ERR_OTHER);
      EXPECT_EQ(error_class_of(world_rank() == 0 ? receive() : send()),
                world_rank() == 0 ? MPI_ERR_OTHER : MPI_SUCCESS);
    }
  }
  const Parcel out({kKiB, Memory::kHost}, world_rank() + 1);
  const Parcel in({kKiB, Memory::kHost});
  swap_with_neighbours(out, in);
  EXPECT_TRUE(in.holds(previous_rank() + 1));
}

// Managed memory is what any Open MPI can send.
TEST(MessagesOff, AreLeftToOpenMpi) {
  const Parcel out({kKiB, Memory::kManaged}, world_rank() + 1);
  const Parcel in({kKiB, Memory::kManaged});
  const Meter meter;
  swap_with_neighbours(out, in);
  EXPECT_TRUE(in.holds(previous_rank() + 1));
  EXPECT_EQ(meter["messages_"], 0) << meter.summary();
}

}  // namespace
}  // namespace rondo::test

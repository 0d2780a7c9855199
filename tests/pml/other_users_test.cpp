// Parts of Open MPI that send their own messages through the PML, and so through Rondo.
#include <gtest/gtest.h>

#include "harness/job.h"
#include "harness/meter.h"
#include "parcel.h"

namespace rondo::test {
namespace {

TEST(OtherPmlUsers, OneSidedCalls) {
  constexpr int kBytes = 100000;
  const Parcel exposed({kBytes, Memory::kHost});
  const Parcel out({kBytes, Memory::kHost}, world_rank() + 1);
  const Parcel back({kBytes, Memory::kHost});
  MPI_Win window = MPI_WIN_NULL;
  must(MPI_Win_create(exposed.data(), kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  must(MPI_Win_fence(0, window));
  must(MPI_Put(out.data(), kBytes, MPI_BYTE, next_rank(), 0, kBytes, MPI_BYTE, window));
  must(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
  must(MPI_Barrier(MPI_COMM_WORLD));
  must(MPI_Win_lock(MPI_LOCK_SHARED, next_rank(), 0, window));
  must(MPI_Get(back.data(), kBytes, MPI_BYTE, next_rank(), 0, kBytes, MPI_BYTE, window));
  must(MPI_Win_unlock(next_rank(), window));
  must(MPI_Win_free(&window));
  EXPECT_TRUE(exposed.holds(previous_rank() + 1));
  EXPECT_TRUE(back.holds(world_rank() + 1));
}

TEST(OtherPmlUsers, CollectiveFileAccess) {
  const ParcelSpec spec{100 * kShapedUnitBytes, Memory::kHost, &shape_named("vector")};
  const Parcel out(spec, world_rank() + 1);
  const Parcel in(spec);
  MPI_File file = MPI_FILE_NULL;
  must(MPI_File_open(MPI_COMM_WORLD, (variable("TMPDIR") + "/parcels").c_str(),
                     MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                     &file));
  must(MPI_File_write_at_all(file, world_rank() * spec.bytes, out.data(), out.count(), out.type(),
                             MPI_STATUS_IGNORE));
  must(MPI_File_sync(file));
  must(MPI_Barrier(MPI_COMM_WORLD));
  must(MPI_File_read_at_all(file, next_rank() * spec.bytes, in.data(), in.count(), in.type(),
                            MPI_STATUS_IGNORE));
  must(MPI_File_close(&file));
  EXPECT_TRUE(in.holds(next_rank() + 1));
}

#if OMPI_MAJOR_VERSION >= 5
TEST(OtherPmlUsers, PartitionedCallsOnDeviceBuffers) {
  constexpr int kParts = 4;
  constexpr int kPartBytes = 100000;
  const Parcel out({long{kParts} * kPartBytes}, world_rank() + 1);
  const Parcel in({long{kParts} * kPartBytes});
  std::array<MPI_Request, 2> requests{};
  must(MPI_Precv_init(in.data(), kParts, kPartBytes, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD,
                      MPI_INFO_NULL, requests.data()));
  must(MPI_Psend_init(out.data(), kParts, kPartBytes, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD,
                      MPI_INFO_NULL, &requests[1]));
  const Meter meter;
  must(MPI_Startall(2, requests.data()));
  must(MPI_Pready_range(0, kParts - 1, requests[1]));
  must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
  EXPECT_TRUE(in.holds(previous_rank() + 1));
  EXPECT_EQ(meter["messages_kernel"], 2 * kParts) << meter.summary();
  for (MPI_Request& request : requests) must(MPI_Request_free(&request));
}
#endif

}  // namespace
}  // namespace rondo::test

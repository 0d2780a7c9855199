// A node's shared memory is for its own ranks alone.
#include "net/segment.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

namespace rondo::net {
namespace {

constexpr size_t kBytes = 1 << 16;

TEST(Segment, IsPrivateToItsUserAndHasNoNameOrOtherSize) {
  const Segment segment(kBytes);
  const int descriptor = static_cast<int>(segment.address().descriptor);
  struct stat status {};
  ASSERT_EQ(fstat(descriptor, &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
  EXPECT_EQ(status.st_nlink, 0U);
  EXPECT_NE(ftruncate(descriptor, 1), 0);
  EXPECT_EQ(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
}

TEST(Segment, OpensOnlyWithItsTokenAndSizeAndWhileItTakesNewcomers) {
  Segment segment(kBytes);
  SegmentAddress guess = segment.address();
  guess.token = Segment(kBytes).address().token;
  EXPECT_THROW(Segment(guess, kBytes), NeedsFallback);
  EXPECT_THROW(Segment(segment.address(), 2 * kBytes), NeedsFallback);
  Segment(segment.address(), kBytes).data()[5] = std::byte{7};
  EXPECT_EQ(segment.data()[5], std::byte{7});
  segment.close_to_newcomers();
  EXPECT_THROW(Segment(segment.address(), kBytes), NeedsFallback);
}

}  // namespace
}  // namespace rondo::net

// A node's shared memory is for its own ranks alone.
#include "net/segment.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "base/error.h"

namespace rondo::net {
namespace {

constexpr size_t kBytes = 1 << 16;

TEST(Segment, IsPrivateToItsUserAndHasNoNameOrOtherSize) {
  const Segment segment(kBytes);
  const File file = Lender::borrow(segment.address().lender, segment.address().token);
  const int descriptor = file.descriptor();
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

// As rootless containers have it: the same user, who may not look into this process's /proc.
TEST(Segment, OpensFromAnotherUserNamespace) {
  constexpr int kCannotUnshare = 77;
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  const File reading(ends[0]);
  const File writing(ends[1]);
  const uid_t user = geteuid();
  const pid_t child = fork();
  if (child == 0) {
    SegmentAddress address{};
    if (read(ends[0], &address, sizeof address) != sizeof address) _exit(1);
    if (unshare(CLONE_NEWUSER) != 0 ||
        !(std::ofstream("/proc/self/uid_map") << user << ' ' << user << " 1" << std::flush)) {
      _exit(kCannotUnshare);
    }
    try {
      Segment(address, kBytes).data()[9] = std::byte{3};
    } catch (const NeedsFallback&) {
      _exit(1);
    }
    _exit(0);
  }
  const Segment segment(kBytes);
  ASSERT_GT(write(ends[1], &segment.address(), sizeof(SegmentAddress)), 0);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  if (WEXITSTATUS(status) == kCannotUnshare) GTEST_SKIP() << "user namespaces are not permitted";
  EXPECT_EQ(status, 0);
  EXPECT_EQ(segment.data()[9], std::byte{3});
}

}  // namespace
}  // namespace rondo::net

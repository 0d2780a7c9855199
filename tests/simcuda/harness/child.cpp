#include "child.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace {

constexpr unsigned kWatchdogSeconds = 30;

}  // namespace

void Link::send_bytes(const void* data, size_t bytes) const {
  EXPECT_EQ(::send(socket_, data, bytes, MSG_NOSIGNAL), static_cast<ssize_t>(bytes));
}

void Link::receive_bytes(void* data, size_t bytes) const {
  EXPECT_EQ(recv(socket_, data, bytes, MSG_WAITALL), static_cast<ssize_t>(bytes));
}

Child::Child(const std::function<void(Link&)>& body) {
  std::array<int, 2> sockets{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()), 0);
  static_cast<void>(std::fflush(nullptr));
  process_ = fork();
  socket_ = sockets[process_ == 0 ? 0 : 1];
  close(sockets[process_ == 0 ? 1 : 0]);
  if (process_ != 0) return;
  alarm(kWatchdogSeconds);
  body(*this);
  static_cast<void>(std::fflush(nullptr));
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

Child::~Child() {
  int status = 0;
  if (process_ != 0) {
    EXPECT_EQ(waitpid(process_, &status, 0), process_);
  }
  EXPECT_EQ(status, 0) << "the child failed";
  close(socket_);
}

void Child::kill() {
  ASSERT_GT(process_, 0);
  ::kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
  process_ = 0;
}

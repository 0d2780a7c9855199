#include "harness.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "../kernel_table.h"
#include "../test_kernels.h"

namespace {

constexpr unsigned kWatchdogSeconds = 30;

// Loaded by start(), since a load waits for all queued work.
CUfunction copy_kernel = nullptr;

}  // namespace

// In place of the product's table, so that these tests do not depend on its kernels.
const simcuda::Kernel* simcuda::find_kernel(const char* name) { return find_test_kernel(name); }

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

CUresult initialize(const Environment& environment) {
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  return cuInit(0);
}

CUcontext start(const Environment& environment, CUdevice device) {
  CUcontext context = nullptr;
  EXPECT_OK(initialize(environment));
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, device));
  EXPECT_OK(cuCtxSetCurrent(context));
  CUmodule module = nullptr;
  EXPECT_OK(cuModuleLoadData(&module, simcuda::kTestKernelsPtx));
  EXPECT_OK(cuModuleGetFunction(&copy_kernel, module, "copy_word"));
  return context;
}

CUdeviceptr allocate(size_t bytes) {
  CUdeviceptr address = 0;
  EXPECT_OK(cuMemAlloc(&address, bytes));
  return address;
}

CUstream make_stream(unsigned flags) {
  CUstream stream = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, flags));
  return stream;
}

unsigned read_word(CUdeviceptr address, CUstream stream) {
  unsigned word = 0;
  EXPECT_OK(cuMemcpyDtoHAsync(&word, address, sizeof word, stream));
  EXPECT_OK(cuStreamSynchronize(stream));
  return word;
}

size_t free_bytes() {
  size_t bytes = 0;
  size_t total = 0;
  EXPECT_OK(cuMemGetInfo(&bytes, &total));
  return bytes;
}

CUresult launch_copy(CUdeviceptr to, CUdeviceptr from, CUstream stream) {
  // Wiped afterwards, so every launch also checks that its parameter was copied.
  static thread_local simcuda::CopyWord parameter;
  parameter = {to, from};
  void* parameters = &parameter;
  const CUresult result =
      cuLaunchKernel(copy_kernel, 1, 1, 1, 1, 1, 1, 0, stream, &parameters, nullptr);
  parameter = {};
  return result;
}

std::string complaints(const std::function<void()>& body) {
  testing::internal::CaptureStderr();
  body();
  return testing::internal::GetCapturedStderr();
}

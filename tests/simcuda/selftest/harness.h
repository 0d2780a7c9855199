// The driver reads its environment once, so every test of it runs in a process of its own.
#pragma once

#include <cuda.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <string>

#define SIM_TEST(suite, name)            \
  static void suite##name();             \
  TEST(suite, name) {                    \
    Child([](Link&) { suite##name(); }); \
  }                                      \
  static void suite##name()

#define EXPECT_OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

class Link {
 public:
  template <class T>
  void send(const T& value) {
    send_bytes(&value, sizeof value);
  }

  template <class T = bool>
  T receive() {
    T value{};
    receive_bytes(&value, sizeof value);
    return value;
  }

 private:
  friend class Child;
  void send_bytes(const void* data, size_t bytes) const;
  void receive_bytes(void* data, size_t bytes) const;
  int socket_ = -1;
};

// Make it before cuInit. Its failures become this process's when it is destroyed.
class Child : public Link {
 public:
  explicit Child(const std::function<void(Link&)>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void kill();

 private:
  pid_t process_;
};

using Environment = std::map<std::string, std::string>;

// Work stays queued until something waits for it, which makes lateness certain.
inline const Environment kFrozen{{"SIMCUDA_DELAY_US", "60000000"}};

CUresult initialize(const Environment& environment);

// Initializes, and makes the device's primary context current.
CUcontext start(const Environment& environment = {}, CUdevice device = 0);

CUdeviceptr allocate(size_t bytes = 4096);
CUstream make_stream(unsigned flags);
unsigned read_word(CUdeviceptr address, CUstream stream = nullptr);
size_t free_bytes();

template <class T>
T attribute(CUpointer_attribute name, CUdeviceptr address) {
  T value{};
  void* result = static_cast<void*>(&value);
  EXPECT_OK(cuPointerGetAttributes(1, &name, &result, address));
  return value;
}

// Launches a kernel that copies one word.
CUresult launch_copy(CUdeviceptr to, CUdeviceptr from, CUstream stream = nullptr);

// What the body prints to stderr.
std::string complaints(const std::function<void()>& body);

#include "harness.h"

#include <cstdlib>

#include "../kernel_table.h"

// In place of the product's table, so that these tests do not depend on its kernels.
const simcuda::Kernel* simcuda::find_kernel(const char* name) { return find_test_kernel(name); }

CUresult initialize(const Environment& environment) {
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  return cuInit(0);
}

CUcontext start(const Environment& environment, CUdevice device) {
  EXPECT_OK(initialize(environment));
  return enter_primary_context(device);
}

std::string complaints(const std::function<void()>& body) {
  testing::internal::CaptureStderr();
  body();
  return testing::internal::GetCapturedStderr();
}

// The driver reads its environment once, so every test of it runs in a process of its own.
#pragma once

#include <cuda.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>

#include "../harness/child.h"
#include "../harness/shorthand.h"

#define SIM_TEST(suite, name)            \
  static void suite##name();             \
  TEST(suite, name) {                    \
    Child([](Link&) { suite##name(); }); \
  }                                      \
  static void suite##name()

using Environment = std::map<std::string, std::string>;

// Work stays queued until something waits for it, which makes lateness certain.
inline const Environment kFrozen{{"SIMCUDA_DELAY_US", "60000000"}};

CUresult initialize(const Environment& environment);

// Initializes, and makes the device's primary context current.
CUcontext start(const Environment& environment = {}, CUdevice device = 0);

// What the body prints to stderr.
std::string complaints(const std::function<void()>& body);

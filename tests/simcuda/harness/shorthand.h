// Short forms of common driver calls, which fail the test if the call fails.
#pragma once

#include <cuda.h>
#include <gtest/gtest.h>

#define EXPECT_OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

// Makes it current, and loads the kernel of launch_copy(), since a later load would wait for work.
CUcontext enter_primary_context(CUdevice device = 0);

CUmodule load_test_module();
CUfunction function_of(CUmodule module, const char* name);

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

// A new word of device memory, filled by the time that this returns.
CUdeviceptr word_holding(unsigned value);

// Virtual memory on device 0.
constexpr size_t kChunk = size_t{2} << 20;
void map_chunk(CUdeviceptr address);
CUdeviceptr map_two_chunks();

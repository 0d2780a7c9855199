// The kinds of memory, and what kernels may do with them.
#include <sys/resource.h>

#include "../driver/os.h"
#include "harness.h"

using simcuda::address_of;
using simcuda::pointer_to;

namespace {

void expect_fault(CUdeviceptr to, CUdeviceptr from, const char* reason) {
  const std::string said = complaints([&] {
    EXPECT_OK(launch_copy(to, from));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  });
  EXPECT_NE(said.find(reason), std::string::npos) << said;
  EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_ILLEGAL_ADDRESS);
}

}  // namespace

TEST(MemoryDeathTest, HostAccessCrashes) {
  const auto touch = [] {
    start();
    const CUdeviceptr buffer = allocate();
    if (buffer != 0) *pointer_to<volatile char*>(buffer) = 1;
  };
  EXPECT_DEATH(touch(), "");
}

SIM_TEST(Memory, DescribesInteriorAndUnknownPointers) {
  CUcontext context = start({{"SIMCUDA_GPUS", "2"}}, 1);
  const CUdeviceptr buffer = allocate(100);
  EXPECT_EQ(attribute<CUcontext>(CU_POINTER_ATTRIBUTE_CONTEXT, buffer + 99), context);
  EXPECT_EQ(attribute<int>(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, buffer + 99), 1);
  EXPECT_EQ(attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, buffer + 99), buffer);
  EXPECT_EQ(attribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, buffer + 99), 100U);
  EXPECT_EQ(attribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, buffer + 100), 0U);
  size_t bytes = 0;
  EXPECT_EQ(cuPointerGetAttribute(&bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE, buffer + 100),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD8(buffer, 0, 101), CUDA_ERROR_INVALID_VALUE);
}

SIM_TEST(Memory, VirtualRangeSpansChunksThatCanBeReplaced) {
  start();
  const size_t at_first = free_bytes();
  const CUdeviceptr seam = map_two_chunks() + kChunk;
  EXPECT_OK(cuMemsetD32(seam - 4, 7, 2));
  EXPECT_EQ(read_word(seam), 7U);
  EXPECT_OK(cuMemUnmap(seam, kChunk));
  EXPECT_EQ(free_bytes(), at_first - kChunk);
  EXPECT_EQ(cuMemsetD32(seam - 4, 7, 2), CUDA_ERROR_INVALID_VALUE);
  map_chunk(seam);
  EXPECT_EQ(read_word(seam - 4), 7U);
  EXPECT_NE(read_word(seam), 7U);
}

SIM_TEST(Memory, IsSparseAndLimited) {
  constexpr size_t kHuge = size_t{5} << 30;
  start({{"SIMCUDA_MEMORY", "6G"}});
  CUdeviceptr buffer = allocate(kHuge);
  EXPECT_OK(cuMemsetD32(buffer + kHuge - 4, 7, 1));
  EXPECT_EQ(read_word(buffer + kHuge - 4), 7U);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  EXPECT_LT(usage.ru_maxrss, 1 << 20) << "KiB";

  CUdeviceptr second = 0;
  EXPECT_EQ(cuMemAlloc(&second, kHuge), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_OK(cuMemFree(buffer));
  EXPECT_OK(cuMemAlloc(&second, kHuge));
}

SIM_TEST(Memory, OutgrowsTheSoftDescriptorLimit) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 32;
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  start();
  for (int i = 0; i < 100; ++i) ASSERT_NE(allocate(), 0U);
}

SIM_TEST(Kernel, OverrunIsStickyUntilAReset) {
  start();
  const CUdeviceptr buffer = allocate(6);
  expect_fault(buffer + 4, buffer, "past the end");
  EXPECT_OK(cuDevicePrimaryCtxReset(0));
  start();
  EXPECT_OK(cuCtxSynchronize());
}

SIM_TEST(Kernel, CannotUsePageableMemory) {
  start();
  const unsigned word = 0;
  expect_fault(allocate(), address_of(&word), "in no allocation");
}

SIM_TEST(Kernel, CannotUseAnotherContextsMemory) {
  start({{"SIMCUDA_GPUS", "2"}});
  const CUdeviceptr foreign = allocate();
  start({}, 1);
  expect_fault(allocate(), foreign, "no access");
}

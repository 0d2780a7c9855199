// The kinds of memory, and what kernels may do with them.
#include <sys/resource.h>

#include "../driver/os.h"
#include "harness.h"

using simcuda::address_of;
using simcuda::pointer_to;

namespace {

constexpr size_t kChunk = size_t{2} << 20;

void map_chunk(CUdeviceptr address) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle chunk = 0;
  EXPECT_OK(cuMemCreate(&chunk, kChunk, &properties, 0));
  EXPECT_OK(cuMemMap(address, kChunk, 0, chunk, 0));
  EXPECT_OK(cuMemRelease(chunk));
  EXPECT_OK(cuMemSetAccess(address, kChunk, &access, 1));
}

CUdeviceptr map_two_chunks() {
  CUdeviceptr range = 0;
  EXPECT_OK(cuMemAddressReserve(&range, 2 * kChunk, 0, 0, 0));
  map_chunk(range);
  map_chunk(range + kChunk);
  return range;
}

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

SIM_TEST(Memory, ReusesAddressesButNotIds) {
  start();
  const CUdeviceptr first = allocate();
  const auto id = attribute<unsigned long long>(CU_POINTER_ATTRIBUTE_BUFFER_ID, first);
  EXPECT_OK(cuMemFree(first));
  EXPECT_EQ(allocate(), first);
  EXPECT_GT(attribute<unsigned long long>(CU_POINTER_ATTRIBUTE_BUFFER_ID, first), id);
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

SIM_TEST(Memory, ExportsOnlyPlainAllocations) {
  start();
  CUdeviceptr managed = 0;
  CUdeviceptr pooled = 0;
  EXPECT_OK(cuMemAllocManaged(&managed, 4, CU_MEM_ATTACH_GLOBAL));
  EXPECT_OK(cuMemAllocAsync(&pooled, 4, nullptr));
  const CUdeviceptr mapped = map_two_chunks();
  *pointer_to<unsigned*>(managed) = 7;
  for (const CUdeviceptr address : {managed, pooled, mapped}) {
    CUipcMemHandle handle;
    EXPECT_EQ(cuIpcGetMemHandle(&handle, address), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(attribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, address), 0U);
    EXPECT_EQ(attribute<CUcontext>(CU_POINTER_ATTRIBUTE_CONTEXT, address) != nullptr,
              address == managed);
    EXPECT_OK(launch_copy(address, managed));
    EXPECT_EQ(read_word(address), 7U);
  }
  EXPECT_EQ(attribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, allocate()), 1U);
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

SIM_TEST(Kernel, UnknownNameIsNotFound) {
  start();
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  EXPECT_OK(cuModuleLoadData(&module, "image"));
  EXPECT_EQ(cuModuleGetFunction(&function, module, "other"), CUDA_ERROR_NOT_FOUND);
}

// Allocations, pointer queries and modules.
#include <thread>

#include "../driver/os.h"
#include "session.h"

using simcuda::pointer_to;

TEST(Memory, ReusesAddressesButNotIds) {
  const CUdeviceptr first = allocate();
  const auto id = attribute<unsigned long long>(CU_POINTER_ATTRIBUTE_BUFFER_ID, first);
  EXPECT_OK(cuMemFree(first));
  EXPECT_EQ(allocate(), first);
  EXPECT_GT(attribute<unsigned long long>(CU_POINTER_ATTRIBUTE_BUFFER_ID, first), id);
}

TEST(Memory, ExportsOnlyPlainAllocations) {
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

TEST(Context, IsCurrentInOneThreadOnly) {
  const CUdeviceptr buffer = allocate();
  std::thread([&] {
    CUdeviceptr address = 0;
    EXPECT_EQ(cuMemAlloc(&address, 1), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(attribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, buffer), CU_MEMORYTYPE_DEVICE);
  }).join();
}

TEST(Kernel, UnknownNameIsNotFound) {
  CUfunction function = nullptr;
  EXPECT_EQ(cuModuleGetFunction(&function, load_test_module(), "other"), CUDA_ERROR_NOT_FOUND);
}

#include "shorthand.h"

#include "../test_kernels.h"

namespace {

CUfunction copy_kernel = nullptr;

}  // namespace

CUcontext enter_primary_context(CUdevice device) {
  CUcontext context = nullptr;
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, device));
  EXPECT_OK(cuCtxSetCurrent(context));
  copy_kernel = function_of(load_test_module(), "copy_word");
  return context;
}

CUmodule load_test_module() {
  CUmodule module = nullptr;
  EXPECT_OK(cuModuleLoadData(&module, simcuda::kTestKernelsPtx));
  return module;
}

CUfunction function_of(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  EXPECT_OK(cuModuleGetFunction(&function, module, name));
  return function;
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

CUdeviceptr word_holding(unsigned value) {
  const CUdeviceptr word = allocate();
  EXPECT_OK(cuMemsetD32(word, value, 1));
  EXPECT_OK(cuStreamSynchronize(nullptr));
  return word;
}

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

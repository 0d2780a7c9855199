// Initialization, the environment, contexts and injected failures.
#include <cuda_runtime_api.h>

#include <cstring>

#include "harness.h"

namespace {

bool can_access(CUdevice device, CUdevice peer) {
  int answer = 0;
  EXPECT_OK(cuDeviceCanAccessPeer(&answer, device, peer));
  return answer != 0;
}

unsigned long long context_id() {
  unsigned long long id = 0;
  EXPECT_OK(cuCtxGetId(nullptr, &id));
  return id;
}

}  // namespace

SIM_TEST(Machine, RefusesCallsUntilInitialized) {
  int count = 0;
  EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_EQ(initialize({{"SIMCUDA_GPUS", "0"}}), CUDA_ERROR_NO_DEVICE);
  EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
}

SIM_TEST(Machine, IsOfNoUseToAForkedChild) {
  start();
  const Child child([](Link&) { EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_NOT_INITIALIZED); });
}

SIM_TEST(Machine, MaskRenumbersDevicesAndEndsAtAnInvalidEntry) {
  CUuuid uuid;
  Child masked([&](Link& parent) {
    EXPECT_OK(initialize({{"SIMCUDA_GPUS", "4"}, {"CUDA_VISIBLE_DEVICES", "2,0,7,1"}}));
    int count = 0;
    EXPECT_OK(cuDeviceGetCount(&count));
    EXPECT_EQ(count, 2);
    EXPECT_OK(cuDeviceGetUuid(&uuid, 0));
    parent.send(uuid);
  });
  const auto first_visible = masked.receive<CUuuid>();
  EXPECT_OK(initialize({{"SIMCUDA_GPUS", "4"}}));
  for (CUdevice device = 0; device < 4; ++device) {
    EXPECT_OK(cuDeviceGetUuid(&uuid, device));
    EXPECT_EQ(std::memcmp(uuid.bytes, first_visible.bytes, sizeof uuid.bytes) == 0, device == 2);
  }
}

SIM_TEST(Machine, PeersAreTheMembersOfAGroup) {
  EXPECT_OK(initialize({{"SIMCUDA_GPUS", "4"}, {"SIMCUDA_PEERS", "0+1,1+2"}}));
  EXPECT_TRUE(can_access(1, 0));
  EXPECT_TRUE(can_access(1, 2));
  EXPECT_FALSE(can_access(0, 2));
  EXPECT_FALSE(can_access(3, 1));
  EXPECT_FALSE(can_access(1, 1));
}

TEST(Machine, NamesABadSetting) {
  const std::multimap<std::string, std::string> bad_settings{
      {"SIMCUDA_GPUS", "9"},
      {"SIMCUDA_PEERS", "0-1"},
      {"SIMCUDA_MEMORY", "1T"},
      {"SIMCUDA_DELAY_US", "-1"},
      {"SIMCUDA_FAIL", "cuMemAloc"},
      {"SIMCUDA_FAIL", "cuMemAlloc:3"},
      {"SIMCUDA_FAIL", "cuMemAlloc:call=0"},
      {"SIMCUDA_FAIL", "cuMemAlloc:error=OOPS"}};
  for (const auto& setting : bad_settings) {
    const Child child([&](Link&) {
      const std::string said =
          complaints([&] { EXPECT_EQ(initialize({setting}), CUDA_ERROR_INVALID_VALUE); });
      EXPECT_NE(said.find(setting.first + "=" + setting.second), std::string::npos) << said;
    });
  }
}

SIM_TEST(Injection, StrikesTheChosenCallsOnTheChosenRank) {
  start({{"OMPI_COMM_WORLD_RANK", "1"},
         {"SIMCUDA_FAIL",
          "cuMemAlloc:call=2:error=OUT_OF_MEMORY:rank=1,cuMemFree:rank=0,"
          "cuCtxSynchronize:call=2+"}});
  const std::string said = complaints([] {
    CUdeviceptr address = allocate();
    EXPECT_EQ(cuMemAlloc(&address, 1), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_OK(cuMemFree(allocate()));
    EXPECT_OK(cuCtxSynchronize());
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_UNKNOWN);
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_UNKNOWN);
  });
  EXPECT_EQ(said,
            "simcuda: cuMemAlloc_v2: injected a failure at call 2\n"
            "simcuda: cuCtxSynchronize: injected a failure at call 2\n");
}

SIM_TEST(Injection, SparesTheRuntime) {
  start({{"SIMCUDA_FAIL", "cuMemAlloc:call=1"}});
  void* pointer = nullptr;
  EXPECT_EQ(cudaMalloc(&pointer, 1), cudaSuccess);
  CUdeviceptr address = 0;
  complaints([&] { EXPECT_EQ(cuMemAlloc(&address, 1), CUDA_ERROR_UNKNOWN); });
}

SIM_TEST(Context, ResetDestroysWhatItOwned) {
  CUcontext context = start();
  const auto old_id = context_id();
  const CUdeviceptr buffer = allocate();
  CUstream stream = make_stream(CU_STREAM_DEFAULT);
  CUmodule module = nullptr;
  EXPECT_OK(cuModuleLoadData(&module, "image"));
  int registered = 0;
  EXPECT_OK(cuMemHostRegister(&registered, sizeof registered, 0));
  CUdeviceptr pooled = 0;
  EXPECT_OK(cuMemAllocAsync(&pooled, 1, stream));

  EXPECT_OK(cuDevicePrimaryCtxReset(0));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_EQ(start(), context);
  EXPECT_NE(context_id(), old_id);
  EXPECT_EQ(attribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, buffer), 0U);
  EXPECT_EQ(cuMemHostUnregister(&registered), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  const std::string said = complaints([&] {
    EXPECT_EQ(cuStreamDestroy(stream), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuModuleUnload(module), CUDA_ERROR_INVALID_HANDLE);
  });
  EXPECT_NE(said.find("stale"), std::string::npos);
  EXPECT_OK(cuMemFree(pooled));
}

SIM_TEST(Context, PrimaryEndsWithItsLastReference) {
  start();
  start();
  for (const int expected : {1, 0}) {
    unsigned flags = 0;
    int active = 0;
    EXPECT_OK(cuDevicePrimaryCtxRelease(0));
    EXPECT_OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    EXPECT_EQ(active, expected);
  }
  EXPECT_EQ(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
}

SIM_TEST(Runtime, UsesTheSelectedDeviceAgainAfterAReset) {
  EXPECT_OK(initialize({{"SIMCUDA_GPUS", "2"}}));
  EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaSetDevice(1), cudaSuccess);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidDevice);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  const auto old_id = context_id();
  EXPECT_EQ(cudaDeviceReset(), cudaSuccess);

  void* pointer = nullptr;
  cudaPointerAttributes attributes{};
  EXPECT_EQ(cudaMallocManaged(&pointer, 1), cudaSuccess);
  EXPECT_EQ(cudaPointerGetAttributes(&attributes, pointer), cudaSuccess);
  EXPECT_EQ(attributes.type, cudaMemoryTypeManaged);
  EXPECT_EQ(attributes.device, 1);
  EXPECT_NE(context_id(), old_id);

  unsigned flags = 0;
  int active = 1;
  EXPECT_OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
  EXPECT_EQ(active, 0);
}

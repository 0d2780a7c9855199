// Memory shared between two processes.
#include "harness.h"

namespace {

constexpr size_t kBytes = 4096;

// Sends the handle of a buffer that starts with 7.
CUdeviceptr offer(Link& link) {
  const CUdeviceptr buffer = allocate(kBytes);
  EXPECT_OK(cuMemsetD32(buffer, 7, 1));
  EXPECT_OK(cuCtxSynchronize());
  CUipcMemHandle handle;
  EXPECT_OK(cuIpcGetMemHandle(&handle, buffer));
  link.send(handle);
  return buffer;
}

CUresult open_handle(CUdeviceptr* mapped, const CUipcMemHandle& handle) {
  return cuIpcOpenMemHandle(mapped, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
}

// Opens a buffer of GPU 0 from GPU 1, each process seeing only its own.
CUresult read_across_gpus(Environment environment, unsigned* word) {
  environment["SIMCUDA_GPUS"] = "2";
  Child owner([&](Link& importer) {
    environment["CUDA_VISIBLE_DEVICES"] = "0";
    start(environment);
    offer(importer);
    importer.receive();
  });
  environment["CUDA_VISIBLE_DEVICES"] = "1";
  start(environment);
  CUdeviceptr mapped = 0;
  const CUresult result = open_handle(&mapped, owner.receive<CUipcMemHandle>());
  if (result == CUDA_SUCCESS) *word = read_word(mapped);
  owner.send(true);
  return result;
}

}  // namespace

SIM_TEST(Ipc, MappingKeepsFreedMemoryAliveAndChargedUntilItsProcessDies) {
  Child importer([](Link& owner) {
    start();
    CUdeviceptr mapped = 0;
    EXPECT_OK(open_handle(&mapped, owner.receive<CUipcMemHandle>()));
    owner.send(true);
    owner.receive();
    owner.send(read_word(mapped));
    owner.receive();
  });
  start();
  const size_t at_first = free_bytes();
  const CUdeviceptr buffer = offer(importer);
  importer.receive();
  EXPECT_OK(cuMemFree(buffer));
  importer.send(true);
  EXPECT_EQ(importer.receive<unsigned>(), 7U);
  EXPECT_EQ(free_bytes(), at_first - kBytes);
  importer.kill();
  EXPECT_EQ(free_bytes(), at_first);
}

SIM_TEST(Ipc, HandleOfFreedMemoryDoesNotOpenItsSuccessor) {
  Child owner([](Link& importer) {
    start();
    const CUdeviceptr first = offer(importer);
    EXPECT_OK(cuMemFree(first));
    EXPECT_EQ(offer(importer), first);
    importer.receive();
  });
  start();
  const auto stale = owner.receive<CUipcMemHandle>();
  const auto fresh = owner.receive<CUipcMemHandle>();
  CUdeviceptr mapped = 0;
  EXPECT_EQ(open_handle(&mapped, stale), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(open_handle(&mapped, fresh));
  owner.send(true);
}

SIM_TEST(Ipc, OpensAcrossMasks) {
  unsigned word = 0;
  EXPECT_OK(read_across_gpus({}, &word));
  EXPECT_EQ(word, 7U);
}

SIM_TEST(Ipc, ObeysThePeerMatrix) {
  unsigned word = 0;
  EXPECT_EQ(read_across_gpus({{"SIMCUDA_PEERS", "none"}}, &word),
            CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
}

SIM_TEST(Ipc, BrokenLinkOpensButCarriesNoData) {
  unsigned word = 7;
  EXPECT_OK(read_across_gpus({{"SIMCUDA_BROKEN_PEERS", "0+1"}}, &word));
  EXPECT_NE(word, 7U);
}

// Memory shared between two processes, and the blocks that small allocations share. The peer has no
// small allocations between tests, so each of these tests starts a block.
#include <cstring>

#include "session.h"

namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kBlock = 2048 * kKiB;

void free_in_peer(const Offer& offer) {
  EXPECT_OK(in_peer([address = offer.address] { return cuMemFree(address); }));
}

// The peer replaces an allocation that this process has open, while a neighbour lives on. Returns
// the result of opening the successor.
CUresult open_successor(size_t old_bytes, size_t new_bytes) {
  const Offer old = allocate_in_peer(old_bytes);
  const Offer neighbour = allocate_in_peer(512);
  CUdeviceptr stale = 0;
  EXPECT_OK(open_handle(&stale, old.handle));
  free_in_peer(old);
  const Offer successor = allocate_in_peer(new_bytes);
  if (old_bytes < kBlock) {
    EXPECT_EQ(successor.address, old.address);
  }

  CUdeviceptr mapped = 0;
  const CUresult result = open_handle(&mapped, successor.handle);
  if (result == CUDA_SUCCESS) {
    EXPECT_OK(cuIpcCloseMemHandle(mapped));
  }
  EXPECT_OK(cuIpcCloseMemHandle(stale));

  // With the old mapping closed, nothing is in the way.
  EXPECT_OK(open_handle(&mapped, successor.handle));
  EXPECT_EQ(read_word(mapped), 7U);
  EXPECT_OK(cuIpcCloseMemHandle(mapped));
  free_in_peer(successor);
  free_in_peer(neighbour);
  return result;
}

}  // namespace

TEST(Ipc, KernelWritesReachTheOwnerAndOpeningsAreCounted) {
  const Offer offer = allocate_in_peer(4 * kKiB);
  CUdeviceptr mapped = 0;
  CUdeviceptr again = 0;
  EXPECT_OK(open_handle(&mapped, offer.handle));
  EXPECT_OK(open_handle(&again, offer.handle));
  EXPECT_EQ(again, mapped);
  EXPECT_OK(cuIpcCloseMemHandle(mapped));
  EXPECT_OK(launch_copy(mapped + 4, mapped));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_OK(cuIpcCloseMemHandle(mapped));
  EXPECT_EQ(attribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, mapped), 0U);
  EXPECT_EQ(in_peer([address = offer.address] { return read_word(address + 4); }), 7U);
  free_in_peer(offer);
}

TEST(Ipc, OwnHandleDoesNotOpen) {
  CUipcMemHandle handle;
  CUdeviceptr mapped = 0;
  EXPECT_OK(cuIpcGetMemHandle(&handle, allocate()));
  EXPECT_EQ(open_handle(&mapped, handle), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(Ipc, TwoExportsGiveEqualHandles) {
  for (const size_t bytes : {4 * kKiB, kBlock}) {
    const CUdeviceptr buffer = allocate(bytes);
    CUipcMemHandle first{};
    CUipcMemHandle second{};
    EXPECT_OK(cuIpcGetMemHandle(&first, buffer));
    EXPECT_OK(cuIpcGetMemHandle(&second, buffer));
    EXPECT_EQ(std::memcmp(first.reserved, second.reserved, sizeof first.reserved), 0);
  }
}

TEST(Blocks, AreSharedBySmallAllocationsOnly) {
  const Offer first = allocate_in_peer(512 * kKiB);
  const Offer large = allocate_in_peer(kBlock);
  const Offer second = allocate_in_peer(512 * kKiB);
  EXPECT_EQ(second.address / kBlock, first.address / kBlock);
  EXPECT_GT(second.address, first.address);
  EXPECT_EQ(large.address % kBlock, 0U);
  for (const Offer& offer : {first, large, second}) free_in_peer(offer);
}

TEST(Blocks, AStaleMappingBarsASmallSuccessorOfAnotherSize) {
  EXPECT_EQ(open_successor(512 * kKiB, 256 * kKiB), CUDA_ERROR_ALREADY_MAPPED);
}

TEST(Blocks, AStaleMappingBarsASuccessorInItsMiddle) {
  const Offer old = allocate_in_peer(512 * kKiB);
  const Offer neighbour = allocate_in_peer(512);
  CUdeviceptr stale = 0;
  EXPECT_OK(open_handle(&stale, old.handle));
  free_in_peer(old);
  const Offer first = allocate_in_peer(256 * kKiB);
  const Offer second = allocate_in_peer(128 * kKiB);
  EXPECT_LT(second.address - old.address, 512 * kKiB);
  CUdeviceptr mapped = 0;
  EXPECT_EQ(open_handle(&mapped, second.handle), CUDA_ERROR_ALREADY_MAPPED);
  EXPECT_OK(cuIpcCloseMemHandle(stale));
  for (const Offer& offer : {first, second, neighbour}) free_in_peer(offer);
}

TEST(Blocks, AStaleMappingAdmitsAnEqualOrALargeSuccessor) {
  EXPECT_OK(open_successor(256 * kKiB, 256 * kKiB));
  EXPECT_OK(open_successor(2 * kBlock, kBlock));
  EXPECT_OK(open_successor(kBlock, 2 * kBlock));
}

// When queued work runs, and what waits for what.
#include "harness.h"

SIM_TEST(Stream, NonBlockingOvertakesTheLegacyStreamAndBlockingDoesNot) {
  start(kFrozen);
  const CUdeviceptr word = word_holding(1);
  const unsigned two = 2;
  EXPECT_OK(cuMemcpyHtoD(word, &two, sizeof two));
  EXPECT_OK(cuMemsetD32(word, 3, 1));
  EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(read_word(word, make_stream(CU_STREAM_NON_BLOCKING)), 1U);
  EXPECT_EQ(read_word(word, make_stream(CU_STREAM_DEFAULT)), 3U);
  EXPECT_OK(cuStreamQuery(nullptr));
}

SIM_TEST(Stream, LegacyWaitsForBlockingStreamsOnly) {
  start(kFrozen);
  const CUdeviceptr first = word_holding(1);
  const CUdeviceptr second = word_holding(1);
  EXPECT_OK(cuMemsetD32Async(first, 2, 1, make_stream(CU_STREAM_DEFAULT)));
  EXPECT_OK(cuMemsetD32Async(second, 2, 1, make_stream(CU_STREAM_NON_BLOCKING)));
  EXPECT_EQ(read_word(first), 2U);
  EXPECT_EQ(read_word(second), 1U);
  EXPECT_OK(cuMemFree(first));  // Waits for every stream.
  EXPECT_EQ(read_word(second), 2U);
}

SIM_TEST(Stream, EventOrdersTwoStreams) {
  start(kFrozen);
  const CUdeviceptr word = word_holding(1);
  CUstream writer = make_stream(CU_STREAM_NON_BLOCKING);
  CUstream reader = make_stream(CU_STREAM_NON_BLOCKING);
  CUevent written = nullptr;
  EXPECT_OK(cuEventCreate(&written, CU_EVENT_DEFAULT));
  EXPECT_OK(launch_copy(word, word_holding(2), writer));
  EXPECT_OK(cuEventRecord(written, writer));
  EXPECT_OK(cuStreamDestroy(writer));
  EXPECT_EQ(cuEventQuery(written), CUDA_ERROR_NOT_READY);
  EXPECT_EQ(read_word(word, reader), 1U);
  EXPECT_OK(cuStreamWaitEvent(reader, written, 0));
  EXPECT_EQ(read_word(word, reader), 2U);
  EXPECT_OK(cuEventQuery(written));
}

SIM_TEST(Stream, LaunchBlockingWaitsForTheKernel) {
  Environment environment = kFrozen;
  environment["CUDA_LAUNCH_BLOCKING"] = "1";
  start(environment);
  EXPECT_OK(launch_copy(allocate(), allocate()));
  EXPECT_OK(cuStreamQuery(nullptr));
}

SIM_TEST(Stream, CopyFaultsIfItsMemoryIsFreedFirst) {
  start(kFrozen);
  CUstream stream = make_stream(CU_STREAM_NON_BLOCKING);
  CUdeviceptr pooled = 0;
  EXPECT_OK(cuMemAllocAsync(&pooled, 4, nullptr));
  EXPECT_OK(cuMemcpyDtoDAsync(allocate(), pooled, 4, stream));
  EXPECT_OK(cuMemFreeAsync(pooled, nullptr));
  EXPECT_OK(cuStreamSynchronize(nullptr));
  complaints([&] { EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS); });
}

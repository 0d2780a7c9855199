// Which calls wait for a kernel that has nothing to do with them.
#include "calls.h"
#include "held_kernel.h"
#include "session.h"

TEST(Waiting, TheseCallsWaitForEveryStream) {
  const OwnStream busy(CU_STREAM_NON_BLOCKING);
  const OwnStream own(CU_STREAM_NON_BLOCKING);
  for (const char* name :
       {"cuIpcCloseMemHandle", "cuMemFree", "cuMemFreeHost", "cuMemHostUnregister",
        "cuModuleLoadData", "cuModuleUnload", "cuCtxSynchronize"}) {
    SCOPED_TRACE(name);
    const PreparedCall call = prepare_call(name, own);
    const HeldKernel kernel(busy, std::chrono::milliseconds(100));
    EXPECT_OK(call());
    EXPECT_TRUE(kernel.timed_out());
  }
}

TEST(Waiting, TheseCallsAndTheirWorkDoNot) {
  const OwnStream busy(CU_STREAM_NON_BLOCKING);
  const OwnStream own(CU_STREAM_NON_BLOCKING);
  for (const char* name : {"cuMemAlloc",
                           "cuMemAllocHost",
                           "cuMemHostRegister",
                           "cuMemGetInfo",
                           "cuIpcGetMemHandle",
                           "cuIpcOpenMemHandle",
                           "cuStreamCreate and cuStreamDestroy",
                           "cuEventCreate",
                           "cuEventDestroy",
                           "cuGraphCreate",
                           "cuGraphInstantiateWithFlags",
                           "cuGraphLaunch",
                           "cuGraphDestroy",
                           "cuGraphExecDestroy",
                           "cuLaunchKernel",
                           "cuMemsetD8Async",
                           "cuMemcpyDtoDAsync",
                           "cuMemcpyHtoDAsync",
                           "cuMemcpyDtoHAsync",
                           "cuMemcpyHtoDAsync, pageable",
                           "cuMemcpyDtoHAsync, pageable"}) {
    SCOPED_TRACE(name);
    const PreparedCall call = prepare_call(name, own);
    HeldKernel kernel(busy);
    EXPECT_OK(call());
    EXPECT_OK(cuStreamSynchronize(own));
    EXPECT_TRUE(kernel.release());
  }
}

TEST(Waiting, TheFirstRequestForAKernelReturnsButHoldsUpLaterWork) {
  const OwnStream busy(CU_STREAM_NON_BLOCKING);
  const OwnStream own(CU_STREAM_NON_BLOCKING);
  const OwnEvent done;
  const PreparedCall request = prepare_call("cuModuleGetFunction", own);
  const PreparedCall launch_another_kernel = prepare_call("cuLaunchKernel", own);
  for (const bool first : {true, false}) {
    HeldKernel kernel(busy);
    EXPECT_OK(request());
    EXPECT_OK(launch_another_kernel());
    EXPECT_OK(cuEventRecord(done, own));
    if (first) {
      EXPECT_TRUE(stays_pending(done));
    } else {
      EXPECT_OK(cuEventSynchronize(done));
    }
    EXPECT_TRUE(kernel.release());
    EXPECT_OK(cuEventSynchronize(done));
  }
}

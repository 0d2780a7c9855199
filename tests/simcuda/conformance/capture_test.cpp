// Which calls a stream capture survives.
#include <thread>

#include "calls.h"
#include "session.h"

namespace {

constexpr auto kGlobal = CU_STREAM_CAPTURE_MODE_GLOBAL;
constexpr auto kThreadLocal = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
constexpr auto kRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
constexpr CUresult kUnsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;

constexpr const char* kUnsafeCalls[] = {"cuEventQuery",      "cuEventSynchronize",
                                        "cuStreamQuery",     "cuStreamSynchronize",
                                        "cuMemAlloc",        "cuMemAllocAsync",
                                        "cuMemAllocManaged", "cuMemFree",
                                        "cuMemAllocHost",    "cuMemFreeHost",
                                        "cuMemHostRegister", "cuMemHostUnregister",
                                        "cuModuleUnload",    "cuGraphInstantiateWithFlags",
                                        "cuGraphExecDestroy"};

enum class Caller : uint8_t { kOtherThread, kCapturingThread };

struct Scene {
  CUstreamCaptureMode capture_mode;
  CUstreamCaptureMode caller_mode;
  Caller caller = Caller::kOtherThread;
  unsigned capturing_stream = CU_STREAM_NON_BLOCKING;
};

CUresult call_in_mode(CUstreamCaptureMode mode, const PreparedCall& call) {
  EXPECT_OK(cuThreadExchangeStreamCaptureMode(&mode));
  const CUresult result = call();
  EXPECT_OK(cuThreadExchangeStreamCaptureMode(&mode));
  return result;
}

struct Outcome {
  CUresult of_call;
  CUresult of_capture;
};

Outcome play(const Scene& scene, const PreparedCall& call) {
  const OwnStream capturing(scene.capturing_stream);
  const PreparedCall launch = prepare_call("cuLaunchKernel", capturing);
  CUcontext context = current_context();
  Outcome outcome{};
  const auto make_call = [&] {
    EXPECT_OK(cuCtxSetCurrent(context));
    outcome.of_call = call_in_mode(scene.caller_mode, call);
  };
  EXPECT_OK(cuStreamBeginCapture(capturing, scene.capture_mode));
  EXPECT_OK(launch());
  if (scene.caller == Caller::kOtherThread) {
    std::thread(make_call).join();
  } else {
    make_call();
  }
  CUgraph graph = nullptr;
  outcome.of_capture = cuStreamEndCapture(capturing, &graph);
  EXPECT_OK(cuCtxSynchronize());
  return outcome;
}

// The capture must survive if, and only if, the call succeeds.
void expect_result(const Scene& scene, const PreparedCall& call, CUresult expected) {
  SCOPED_TRACE(testing::Message() << "capture mode " << scene.capture_mode << ", caller's mode "
                                  << scene.caller_mode);
  const Outcome outcome = play(scene, call);
  EXPECT_EQ(outcome.of_call, expected);
  EXPECT_EQ(outcome.of_capture,
            expected == CUDA_SUCCESS ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

void expect_result(const Scene& scene, const char* name, CUresult expected,
                   unsigned own_stream = CU_STREAM_NON_BLOCKING) {
  SCOPED_TRACE(name);
  const OwnStream own(own_stream);
  expect_result(scene, prepare_call(name, own), expected);
}

}  // namespace

TEST(Capture, RecordsWorkWithoutRunningIt) {
  const OwnStream stream(CU_STREAM_NON_BLOCKING);
  const CUdeviceptr to = word_holding(1);
  const CUdeviceptr from = word_holding(2);
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  EXPECT_OK(cuStreamBeginCapture(stream, kGlobal));
  EXPECT_OK(launch_copy(to, from, stream));
  EXPECT_OK(cuStreamIsCapturing(stream, &status));
  EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_OK(cuStreamEndCapture(stream, &graph));
  EXPECT_OK(cuStreamIsCapturing(stream, &status));
  EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_EQ(read_word(to, stream), 1U);
  CUgraphExec instance = nullptr;
  EXPECT_OK(cuGraphInstantiateWithFlags(&instance, graph, 0));
  EXPECT_OK(cuGraphLaunch(instance, stream));
  EXPECT_EQ(read_word(to, stream), 2U);
}

TEST(Capture, InGlobalModeForbidsUnsafeCallsOnAnyThread) {
  for (const char* name : kUnsafeCalls) expect_result({kGlobal, kGlobal}, name, kUnsupported);
  expect_result({kGlobal, kGlobal, Caller::kCapturingThread}, "cuMemAlloc", kUnsupported);
}

TEST(Capture, InThreadLocalModeForbidsThemOnItsOwnThread) {
  expect_result({kThreadLocal, kGlobal, Caller::kCapturingThread}, "cuMemAlloc", kUnsupported);
  expect_result({kThreadLocal, kGlobal}, "cuMemAlloc", CUDA_SUCCESS);
}

TEST(Capture, AllowsThemToAThreadInRelaxedMode) {
  for (const char* name : kUnsafeCalls) expect_result({kGlobal, kRelaxed}, name, CUDA_SUCCESS);
  for (const char* name : {"cuIpcOpenMemHandle", "cuIpcCloseMemHandle"}) {
    expect_result({kGlobal, kRelaxed}, name, CUDA_SUCCESS);
  }
  expect_result({kGlobal, kRelaxed, Caller::kCapturingThread}, "cuMemAlloc", CUDA_SUCCESS);
}

TEST(Capture, AllowsSafeCallsInAnyMode) {
  for (const char* name :
       {"cuModuleLoadData", "cuModuleGetFunction", "cuStreamCreate and cuStreamDestroy",
        "cuEventCreate", "cuEventDestroy", "cuMemGetInfo", "cuIpcGetMemHandle",
        "cuPointerGetAttribute", "cuGraphLaunch"}) {
    expect_result({kGlobal, kGlobal}, name, CUDA_SUCCESS);
  }
}

TEST(Capture, InNoModeSurvivesACallOnTheWholeContext) {
  for (const auto capture_mode : {kGlobal, kThreadLocal, kRelaxed}) {
    for (const auto caller_mode : {kGlobal, kRelaxed}) {
      const Scene scene{capture_mode, caller_mode};
      expect_result(scene, "cuCtxSynchronize", kUnsupported);
      if (has_context_events()) expect_result(scene, "cuCtxRecordEvent", kUnsupported);
    }
  }
}

TEST(Capture, OnABlockingStreamForbidsTheLegacyStream) {
  for (const char* name : {"cuStreamQuery", "cuEventRecord", "cuLaunchKernel"}) {
    SCOPED_TRACE(name);
    const PreparedCall call = prepare_call(name, CU_STREAM_LEGACY);
    expect_result({kGlobal, kRelaxed, Caller::kOtherThread, CU_STREAM_DEFAULT}, call,
                  CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    expect_result({kGlobal, kRelaxed}, call, CUDA_SUCCESS);
  }
}

TEST(Capture, OnABlockingStreamAllowsOtherBlockingStreams) {
  const Scene scene{kGlobal, kRelaxed, Caller::kOtherThread, CU_STREAM_DEFAULT};
  for (const char* name : {"cuEventRecord", "cuEventQuery", "cuLaunchKernel", "cuMemsetD8Async"}) {
    expect_result(scene, name, CUDA_SUCCESS, CU_STREAM_DEFAULT);
  }
}

TEST(Capture, OnABlockingStreamShowsHarmlesslyOnTheLegacyStream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  const auto ask = [&] { return cuStreamIsCapturing(CU_STREAM_LEGACY, &status); };
  expect_result({kGlobal, kGlobal}, ask, CUDA_SUCCESS);
  EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_NONE);
  const Outcome outcome = play({kGlobal, kGlobal, Caller::kOtherThread, CU_STREAM_DEFAULT}, ask);
  EXPECT_EQ(outcome.of_call, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EXPECT_OK(outcome.of_capture);
}

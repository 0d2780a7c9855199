// Stream capture. What a capture forbids meanwhile is in captures.cpp.
#include <utility>

#include "driver.h"

using simcuda::Capture;
using simcuda::Driver;
using simcuda::entry;
using simcuda::Ordering;
using simcuda::out;
using simcuda::require;
using simcuda::Stream;

namespace {

bool is_capture_mode(CUstreamCaptureMode mode) {
  return mode == CU_STREAM_CAPTURE_MODE_GLOBAL || mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL ||
         mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

}  // namespace

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return entry(__func__, [&](Driver& driver) {
    const Stream stream = driver.find_stream(handle);
    require(is_capture_mode(mode));
    require(stream.ordering != Ordering::kLegacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(driver.captures.of(stream) == nullptr, CUDA_ERROR_ILLEGAL_STATE);
    driver.captures.begin({stream, mode, {stream.context, ++driver.last_graph_id}});
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return entry(__func__, [&](Driver& driver) {
    const Stream stream = driver.find_stream(handle);
    out(graph) = nullptr;
    require(driver.captures.of(stream) != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    Capture capture = *driver.captures.of(stream);
    driver.captures.remove(stream);
    require(capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                capture.thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    require(!capture.invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    *graph = driver.graphs.add(std::move(capture.graph));
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return entry(__func__, [&](Driver& driver) {
    const Stream stream = driver.find_stream(handle);
    require(stream.ordering != Ordering::kLegacy ||
                !driver.captures.block_legacy_stream(*stream.context),
            CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    out(status) = CU_STREAM_CAPTURE_STATUS_NONE;
    if (const Capture* capture = driver.captures.of(stream)) {
      *status = capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    }
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return entry(__func__,
               [&](Driver& driver) { out(context) = driver.find_stream(handle).context->handle; });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return entry(__func__, [&](Driver&) {
    require(is_capture_mode(out(mode)));
    std::swap(*mode, simcuda::Captures::thread_mode());
  });
}

#include "captures.h"

#include <algorithm>

namespace simcuda {
namespace {

bool is_on(const Capture& capture, const Stream& stream) {
  return capture.stream.context == stream.context && capture.stream.id == stream.id;
}

bool is_in(const Capture& capture, const Context& context) {
  return capture.stream.context.get() == &context;
}

bool joins_legacy_stream(const Capture& capture, const Context& context) {
  return is_in(capture, context) && capture.stream.ordering == Ordering::kBlocking;
}

bool forbids_unsafe_calls(const Capture& capture) {
  const CUstreamCaptureMode caller = Captures::thread_mode();
  if (caller == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  if (capture.thread == std::this_thread::get_id()) {
    return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  }
  return caller == CU_STREAM_CAPTURE_MODE_GLOBAL && capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

}  // namespace

CUstreamCaptureMode& Captures::thread_mode() {
  thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

Capture* Captures::of(const Stream& stream) {
  for (Capture& capture : open_) {
    if (is_on(capture, stream)) return &capture;
  }
  return nullptr;
}

void Captures::remove(const Stream& stream) {
  open_.remove_if([&](const Capture& capture) { return is_on(capture, stream); });
}

void Captures::remove_all_of(const Context& context) {
  open_.remove_if([&](const Capture& capture) { return is_in(capture, context); });
}

bool Captures::block_legacy_stream(const Context& context) const {
  return std::any_of(open_.begin(), open_.end(),
                     [&](const Capture& capture) { return joins_legacy_stream(capture, context); });
}

template <class Conflicts>
void Captures::invalidate_if(const Conflicts& conflicts, const Error& error) {
  bool any = false;
  for (Capture& capture : open_) {
    if (conflicts(capture)) any = capture.invalidated = true;
  }
  if (any) throw error;
}

void Captures::check_unsafe_call() {
  invalidate_if(forbids_unsafe_calls, {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED});
}

void Captures::check_whole_context_call(const Context& context) {
  invalidate_if([&](const Capture& capture) { return is_in(capture, context); },
                {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED});
}

void Captures::check_use_of(const Stream& stream) {
  if (open_.empty()) return;
  if (stream.ordering == Ordering::kLegacy) {
    invalidate_if(
        [&](const Capture& capture) { return joins_legacy_stream(capture, *stream.context); },
        {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT});
  }
  invalidate_if([&](const Capture& capture) { return is_on(capture, stream); },
                {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "only a kernel can be captured here"});
}

}  // namespace simcuda

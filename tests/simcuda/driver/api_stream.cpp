// Streams, events and host functions.
#include <algorithm>

#include "driver.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::Event;
using simcuda::Ordering;
using simcuda::out;
using simcuda::require;
using simcuda::Stream;
using simcuda::Task;
using simcuda::unsafe_entry;

namespace {

CUresult create_stream(const char* function, CUstream* stream, unsigned flags) {
  return entry(function, [&](Driver& driver) {
    require(stream != nullptr && (flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING));
    const Ordering ordering =
        flags == CU_STREAM_NON_BLOCKING ? Ordering::kNonBlocking : Ordering::kBlocking;
    *stream = driver.streams.add({driver.healthy_context(), simcuda::unique_id(), ordering});
  });
}

simcuda::Tasks unfinished(const Event& event) {
  simcuda::Tasks tasks;
  for (const auto& task : event.awaited) {
    if (task->state != Task::State::kDone) tasks.push_back(task);
  }
  return tasks;
}

void record_event(Event& event, simcuda::Tasks awaited) {
  event.recorded = std::chrono::steady_clock::now();
  event.awaited = std::move(awaited);
}

// For an event that is recorded and ready.
std::chrono::steady_clock::time_point ready_time(const Event& event) {
  auto time = *event.recorded;
  for (const auto& task : event.awaited) time = std::max(time, task->time);
  return time;
}

// Callers poll, so "not ready" is too common to be an exception.
template <class IsReady>
CUresult query(const char* function, const IsReady& is_ready) {
  bool ready = true;
  const CUresult result = entry(function, [&](Driver& driver) { ready = is_ready(driver); });
  return ready ? result : CUDA_ERROR_NOT_READY;
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return create_stream(__func__, stream, flags);
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  return create_stream(__func__, stream, flags);
}

CUresult cuStreamDestroy(CUstream stream) {
  return entry(__func__, [&](Driver& driver) {
    driver.captures.remove(driver.streams.at(stream));
    driver.streams.remove(stream);
  });
}

CUresult cuStreamQuery(CUstream handle) {
  return query(__func__, [&](Driver& driver) {
    const Stream stream = driver.stream(handle);
    driver.captures.check_unsafe_call();
    return driver.scheduler.unfinished(stream).empty();
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return entry(__func__, [&](Driver& driver) {
    const Stream stream = driver.stream(handle);
    driver.captures.check_unsafe_call();
    driver.finish(driver.scheduler.unfinished(stream), *stream.context);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return entry(__func__, [&](Driver& driver) {
    Task task{driver.stream(stream)};
    task.prerequisites = unfinished(driver.events.at(event));
    driver.scheduler.submit(std::move(task));
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* argument) {
  return entry(__func__, [&](Driver& driver) {
    require(function != nullptr);
    Task task{driver.stream(stream), [=] { function(argument); }};
    task.may_block = true;
    driver.scheduler.submit(std::move(task));
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return entry(__func__, [&](Driver& driver) {
    require(event != nullptr);
    *event = driver.events.add({driver.healthy_context(), (flags & CU_EVENT_DISABLE_TIMING) == 0});
  });
}

CUresult cuEventDestroy(CUevent event) {
  return entry(__func__, [&](Driver& driver) { driver.events.remove(event); });
}

CUresult cuEventRecord(CUevent event_handle, CUstream stream_handle) {
  return entry(__func__, [&](Driver& driver) {
    const Stream stream = driver.stream(stream_handle);
    Event& event = driver.events.at(event_handle);
    require(event.context == stream.context, CUDA_ERROR_INVALID_HANDLE);
    // With nothing to wait for, it is ready at once and leaves the stream idle.
    const bool idle = driver.scheduler.ahead_of(stream).empty();
    record_event(event,
                 idle ? simcuda::Tasks() : simcuda::Tasks{driver.scheduler.submit({stream})});
  });
}

#if CUDA_VERSION < 12050
// A program may look it up at run time, whatever headers the simulator is built with.
extern "C" CUresult cuCtxRecordEvent(CUcontext handle, CUevent event_handle);
#endif

CUresult cuCtxRecordEvent(CUcontext handle, CUevent event_handle) {
  return entry(__func__, [&](Driver& driver) {
    require(driver.contexts.count(handle) != 0, CUDA_ERROR_INVALID_CONTEXT);
    Event& event = driver.events.at(event_handle);
    const simcuda::Context& context = *event.context;
    require(context.handle == handle, CUDA_ERROR_INVALID_HANDLE);
    require(context.sticky_error == CUDA_SUCCESS, context.sticky_error);
    driver.captures.check_whole_context_call(context);
    record_event(event, driver.scheduler.unfinished(context));
  });
}

CUresult cuEventQuery(CUevent handle) {
  return query(__func__, [&](Driver& driver) {
    driver.captures.check_unsafe_call();
    const Event& event = driver.events.at(handle);
    require(event.context->sticky_error == CUDA_SUCCESS, event.context->sticky_error);
    return unfinished(event).empty();
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    const Event event = driver.events.at(handle);  // A copy: it may be destroyed during the wait.
    driver.finish(unfinished(event), *event.context);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start_handle, CUevent end_handle) {
  return entry(__func__, [&](Driver& driver) {
    const Event& start = driver.events.at(start_handle);
    const Event& end = driver.events.at(end_handle);
    require(start.timed && start.recorded && end.timed && end.recorded, CUDA_ERROR_INVALID_HANDLE);
    require(unfinished(start).empty() && unfinished(end).empty(), CUDA_ERROR_NOT_READY);
    out(milliseconds) =
        std::chrono::duration<float, std::milli>(ready_time(end) - ready_time(start)).count();
  });
}

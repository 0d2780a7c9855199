// Streams, events and host functions.
#include "driver.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::Event;
using simcuda::Ordering;
using simcuda::out;
using simcuda::require;
using simcuda::Stream;
using simcuda::Task;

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
  if (!event.record || event.record->state == Task::State::kDone) return {};
  return {event.record};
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
  return entry(__func__, [&](Driver& driver) { driver.streams.remove(stream); });
}

CUresult cuStreamQuery(CUstream stream) {
  return query(__func__, [&](Driver& driver) {
    return driver.scheduler.unfinished(driver.stream(stream)).empty();
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return entry(__func__, [&](Driver& driver) {
    const Stream stream = driver.stream(handle);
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
    event.record = driver.scheduler.submit({stream});
  });
}

CUresult cuEventQuery(CUevent handle) {
  return query(__func__, [&](Driver& driver) {
    const Event& event = driver.events.at(handle);
    require(event.context->sticky_error == CUDA_SUCCESS, event.context->sticky_error);
    return unfinished(event).empty();
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return entry(__func__, [&](Driver& driver) {
    const Event event = driver.events.at(handle);  // A copy: it may be destroyed during the wait.
    driver.finish(unfinished(event), *event.context);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start_handle, CUevent end_handle) {
  return entry(__func__, [&](Driver& driver) {
    const Event& start = driver.events.at(start_handle);
    const Event& end = driver.events.at(end_handle);
    require(start.timed && start.record && end.timed && end.record, CUDA_ERROR_INVALID_HANDLE);
    require(unfinished(start).empty() && unfinished(end).empty(), CUDA_ERROR_NOT_READY);
    out(milliseconds) =
        std::chrono::duration<float, std::milli>(end.record->time - start.record->time).count();
  });
}

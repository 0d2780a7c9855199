#include "driver.h"

#include <pthread.h>

#include <atomic>
#include <string_view>

#include "../runtime_hook.h"

namespace simcuda {
namespace {

// Never destroyed: programs call the driver from exit handlers.
Driver* the_driver = nullptr;
std::atomic<bool> usable = false;

thread_local bool in_runtime = false;

CUresult initialize() try {
  Settings settings = read_settings();
  require(!settings.gpu_of_device.empty(), CUDA_ERROR_NO_DEVICE);
  the_driver = new Driver{std::move(settings)};
  // As on hardware, a forked child cannot use its parent's driver.
  pthread_atfork(nullptr, nullptr, [] { usable = false; });
  usable = true;
  return CUDA_SUCCESS;
} catch (...) {
  return report_exception("cuInit");
}

void inject(std::vector<Fault>& faults, std::string_view symbol) {
  const std::string_view function = symbol.substr(0, symbol.find("_v"));
  const Fault* striking = nullptr;
  for (Fault& fault : faults) {
    if (fault.function != function) continue;
    const uint64_t call = ++fault.calls_seen;
    if (call >= fault.first_call && call <= fault.last_call) striking = &fault;
  }
  if (striking == nullptr) return;
  // Said once, so that a sweep over N can tell when it has passed the last call.
  const bool first = striking->calls_seen == striking->first_call;
  throw Error{striking->error,
              first ? "injected a failure at call " + std::to_string(striking->first_call) : ""};
}

}  // namespace

uint64_t unique_id() {
  static std::atomic<uint64_t> last = 0x100;
  return ++last;
}

int Driver::gpu_of(CUdevice device) const {
  const auto index = static_cast<size_t>(device);
  require(index < settings.gpu_of_device.size(), CUDA_ERROR_INVALID_DEVICE);
  return settings.gpu_of_device[index];
}

std::shared_ptr<Context> Driver::current_context() const {
  require(context_stack().top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  const auto found = contexts.find(context_stack().top());
  require(found != contexts.end(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return found->second;
}

std::shared_ptr<Context> Driver::healthy_context() const {
  std::shared_ptr<Context> context = current_context();
  require(context->sticky_error == CUDA_SUCCESS, context->sticky_error);
  return context;
}

Stream Driver::find_stream(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) {
    return {healthy_context(), 0, Ordering::kLegacy};
  }
  if (handle == CU_STREAM_PER_THREAD) {
    thread_local const uint64_t id = unique_id();
    return {healthy_context(), id, Ordering::kBlocking};
  }
  const Stream& created = streams.at(handle);
  require(created.context->sticky_error == CUDA_SUCCESS, created.context->sticky_error);
  return created;
}

Stream Driver::stream(CUstream handle) {
  Stream found = find_stream(handle);
  captures.check_use_of(found);
  return found;
}

void Driver::finish(const Tasks& tasks, const Context& context) {
  scheduler.wait(tasks);
  require(context.sticky_error == CUDA_SUCCESS, context.sticky_error);
}

ContextStack& context_stack() {
  thread_local ContextStack stack;
  return stack;
}

Driver* initialized_driver() { return usable ? the_driver : nullptr; }

void admit(Driver& driver, const char* function) {
  if (Scheduler::on_worker_thread()) {
    throw Error{CUDA_ERROR_NOT_PERMITTED, "a host function must not call CUDA"};
  }
  if (!in_runtime && !driver.settings.faults.empty()) inject(driver.settings.faults, function);
}

CUresult report_exception(const char* function) {
  try {
    throw;
  } catch (const Error& error) {
    if (!error.complaint.empty()) complain(std::string(function) + ": " + error.complaint);
    return error.code;
  } catch (const std::exception& error) {
    complain(std::string(function) + ": " + error.what());
    return CUDA_ERROR_OPERATING_SYSTEM;
  }
}

}  // namespace simcuda

void simcuda_set_in_runtime(bool in_runtime) { simcuda::in_runtime = in_runtime; }

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  static const CUresult result = simcuda::initialize();
  if (result != CUDA_SUCCESS) return result;
  return simcuda::entry(__func__, [](simcuda::Driver&) {});
}

CUresult cuDriverGetVersion(int* version) {
  if (version == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

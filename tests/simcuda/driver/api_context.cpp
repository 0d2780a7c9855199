// Contexts: primary and created ones, and each thread's stack of them.
#include <algorithm>

#include "driver.h"

using simcuda::Context;
using simcuda::context_stack;
using simcuda::Driver;
using simcuda::entry;
using simcuda::out;
using simcuda::PrimaryContext;
using simcuda::require;

namespace {

PrimaryContext& primary_of(Driver& driver, CUdevice device) {
  driver.gpu_of(device);
  return driver.primaries[static_cast<size_t>(device)];
}

bool is_primary(const Driver& driver, CUcontext handle) {
  return std::any_of(driver.primaries.begin(), driver.primaries.end(),
                     [&](const PrimaryContext& primary) { return primary.handle == handle; });
}

bool is_active(const Driver& driver, CUcontext handle) {
  return driver.contexts.count(handle) != 0;
}

// A primary context's handle stays valid while the context is inactive.
void require_valid(const Driver& driver, CUcontext handle) {
  if (is_active(driver, handle) || is_primary(driver, handle)) return;
  throw simcuda::Error{CUDA_ERROR_INVALID_CONTEXT, "the context is stale or was never valid"};
}

void activate(Driver& driver, CUcontext handle, CUdevice device) {
  if (is_active(driver, handle)) return;
  driver.contexts[handle] =
      std::make_shared<Context>(Context{simcuda::unique_id(), handle, device});
}

void destroy(Driver& driver, CUcontext handle) {
  const auto node = driver.contexts.extract(handle);
  if (node.empty()) return;
  const Context& context = *node.mapped();
  driver.captures.remove_all_of(context);
  driver.streams.remove_all_of(context);
  driver.events.remove_all_of(context);
  driver.graphs.remove_all_of(context);
  driver.graph_instances.remove_all_of(context);
  driver.functions.remove_all_of(context);
  driver.modules.remove_all_of(context);
  driver.scheduler.wait(driver.scheduler.unfinished(context));
  driver.memory.remove_all_of(context);
}

}  // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return entry(__func__, [&](Driver& driver) {
    PrimaryContext& primary = primary_of(driver, device);
    out(context) = primary.handle;
    activate(driver, primary.handle, device);
    ++primary.references;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return entry(__func__, [&](Driver& driver) {
    PrimaryContext& primary = primary_of(driver, device);
    require(primary.references > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--primary.references == 0) destroy(driver, primary.handle);
  });
}

// The references stay; the next retain makes the context active again.
CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return entry(__func__,
               [&](Driver& driver) { destroy(driver, primary_of(driver, device).handle); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return entry(__func__, [&](Driver& driver) {
    out(active) = is_active(driver, primary_of(driver, device).handle) ? 1 : 0;
    out(flags) = 0;
  });
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned /*flags*/,
                     CUdevice device) {
#else
CUresult cuCtxCreate(CUcontext* context, unsigned /*flags*/, CUdevice device) {
#endif
  return entry(__func__, [&](Driver& driver) {
    driver.gpu_of(device);
    out(context) = simcuda::pointer_to<CUcontext>(simcuda::unique_id());
    context_stack().push(*context);
    activate(driver, *context, device);
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return entry(__func__, [&](Driver& driver) {
    require_valid(driver, context);
    require(!is_primary(driver, context), CUDA_ERROR_INVALID_CONTEXT);
    destroy(driver, context);
    if (context_stack().top() == context) context_stack().pop();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return entry(__func__, [&](Driver&) { out(context) = context_stack().top(); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return entry(__func__, [&](Driver& driver) {
    if (context != nullptr) require_valid(driver, context);
    context_stack().pop();
    if (context != nullptr) context_stack().push(context);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return entry(__func__, [&](Driver& driver) {
    // A caller that ignores this goes on to pop the program's own context.
    if (context == nullptr) throw simcuda::Error{CUDA_ERROR_INVALID_VALUE, "the context is null"};
    require_valid(driver, context);
    context_stack().push(context);
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return entry(__func__, [&](Driver&) {
    require(context_stack().top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    if (context != nullptr) *context = context_stack().top();
    context_stack().pop();
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return entry(__func__, [&](Driver& driver) { out(device) = driver.current_context()->device; });
}

// The way to ask whether a context still lives, so a stale handle draws no complaint here.
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return entry(__func__, [&](Driver& driver) {
    if (context == nullptr) context = driver.current_context()->handle;
    require(is_active(driver, context), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    out(id) = driver.contexts.at(context)->id;
  });
}

CUresult cuCtxSynchronize() {
  return entry(__func__, [&](Driver& driver) {
    const auto context = driver.healthy_context();
    driver.captures.check_whole_context_call(*context);
    driver.synchronize(*context);
  });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return entry(__func__, [&](Driver& driver) {
    driver.healthy_context();
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -5;
  });
}

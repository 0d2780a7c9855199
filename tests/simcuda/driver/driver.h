// The state of the driver in this process, and the gate that every entry point goes through.
#pragma once

#include <cuda.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "../kernel_table.h"
#include "captures.h"
#include "context.h"
#include "error.h"
#include "graph.h"
#include "memory.h"
#include "scheduler.h"
#include "settings.h"

namespace simcuda {

// Never repeats, so a stale handle names nothing. Above the handles of the default streams.
uint64_t unique_id();

// Objects that die with their context.
template <class Handle, class Object>
class HandleTable {
 public:
  Handle add(Object object) {
    return objects_.emplace(pointer_to<Handle>(unique_id()), std::move(object)).first->first;
  }

  Object& at(Handle handle) {
    const auto found = objects_.find(handle);
    if (found != objects_.end()) return found->second;
    throw Error{CUDA_ERROR_INVALID_HANDLE, "the handle is stale or was never valid"};
  }

  void remove(Handle handle) {
    at(handle);
    objects_.erase(handle);
  }

  void remove_all_of(const Context& context) {
    for (auto next = objects_.begin(); next != objects_.end();) {
      next = next->second.context.get() == &context ? objects_.erase(next) : std::next(next);
    }
  }

 private:
  std::map<Handle, Object> objects_;
};

struct Event {
  std::shared_ptr<Context> context;
  bool timed;
  std::optional<std::chrono::steady_clock::time_point> recorded = {};
  Tasks awaited = {};  // It is ready when these are done.
};

struct Module {
  std::shared_ptr<Context> context;
  std::map<std::string, CUfunction> functions = {};
};

struct Function {
  std::shared_ptr<Context> context;
  const Kernel* kernel;
  std::string name;
};

struct PrimaryContext {
  CUcontext handle = pointer_to<CUcontext>(unique_id());
  unsigned references = 0;
};

// One mutex guards all of it.
struct Driver {
  Settings settings;
  std::mutex mutex = {};
  Memory memory{settings.memory_bytes};
  Scheduler scheduler{mutex, settings.delay};
  std::array<PrimaryContext, kMaxGpus> primaries = {};
  std::map<CUcontext, std::shared_ptr<Context>> contexts = {};  // Those that are active.
  HandleTable<CUstream, Stream> streams = {};
  HandleTable<CUevent, Event> events = {};
  HandleTable<CUmodule, Module> modules = {};
  HandleTable<CUfunction, Function> functions = {};
  HandleTable<CUgraph, Graph> graphs = {};
  HandleTable<CUgraphExec, Graph> graph_instances = {};
  uint64_t last_graph_id = 0;  // Graphs, their instances and captures all draw on it.
  Captures captures = {};
  std::map<uint64_t, std::shared_ptr<Reservation>> reservations = {};
  std::map<CUmemGenericAllocationHandle, std::shared_ptr<Chunk>> chunks = {};
  std::map<CUmemoryPool, Pool> pools = {};

  // Throws CUDA_ERROR_INVALID_DEVICE.
  int gpu_of(CUdevice device) const;

  // The calling thread's context. Throws if it has none, or one that is destroyed.
  std::shared_ptr<Context> current_context() const;
  // Also throws the context's sticky error.
  std::shared_ptr<Context> healthy_context() const;

  // The default streams are those of the current context.
  Stream find_stream(CUstream handle);
  // The same for a call that uses the stream, which a capture may forbid.
  Stream stream(CUstream handle);

  // Waits, then throws the context's sticky error.
  void finish(const Tasks& tasks, const Context& context);
  void synchronize(const Context& context) { finish(scheduler.unfinished(context), context); }
};

// The calling thread's.
ContextStack& context_stack();

// Null before cuInit, and in a forked child.
Driver* initialized_driver();

// Throws if this call is to fail: it is injected, or comes from a host function.
void admit(Driver& driver, const char* function);

// The code for the exception that is being handled.
CUresult report_exception(const char* function);

// Runs the body of an entry point under the lock.
template <class Body>
CUresult entry(const char* function, const Body& body) {
  Driver* driver = initialized_driver();
  if (driver == nullptr) return CUDA_ERROR_NOT_INITIALIZED;
  try {
    const std::lock_guard lock(driver->mutex);
    admit(*driver, function);
    body(*driver);
    return CUDA_SUCCESS;
  } catch (...) {
    return report_exception(function);
  }
}

// The same for a call that a capture forbids unless the calling thread is in relaxed mode.
template <class Body>
CUresult unsafe_entry(const char* function, const Body& body) {
  return entry(function, [&](Driver& driver) {
    driver.captures.check_unsafe_call();
    body(driver);
  });
}

}  // namespace simcuda

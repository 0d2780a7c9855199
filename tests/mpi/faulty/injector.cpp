// The linker's --wrap brings the component's calls here. It finds the driver and UCX with dlsym().
#include "injector.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/algorithm.h"
#include "cuda/driver.h"
#include "net/ucx.h"

namespace {

std::atomic<const char*> armed{nullptr};
std::atomic<long> calls_left{0};
std::atomic<bool> is_suspended{false};
std::atomic<bool> loses_messages{false};

// Never destroyed, as the component is still called at exit.
std::mutex& called_mutex = *new std::mutex;
auto& called = *new std::map<std::string_view, long>;

bool strikes(const char* function) {
  if (is_suspended) return false;
  const std::scoped_lock lock(called_mutex);
  ++called[function];
  static const char* const failing = std::getenv("RONDO_TEST_FAILING");
  if (failing != nullptr && std::strcmp(failing, function) == 0) return true;
  const char* const target = armed;
  return target != nullptr && std::strcmp(target, function) == 0 && --calls_left == 0;
}

// Nothing can be done about a resource that will not go, so these fail only after their work.
bool releases(std::string_view function) {
  for (const char* word : {"Free", "Destroy", "Unload", "Close", "Unregister", "Pop", "unmap",
                           "Unmap", "MemRelease"}) {
    if (function.find(word) != std::string_view::npos) return true;
  }
  return false;
}

CUresult failure_like(CUresult /*type*/) { return CUDA_ERROR_UNKNOWN; }
ucs_status_t failure_like(ucs_status_t /*type*/) { return UCS_ERR_IO_ERROR; }
ucs_status_ptr_t failure_like(ucs_status_ptr_t /*type*/) {
  return UCS_STATUS_PTR(UCS_ERR_IO_ERROR);
}

struct Hook {
  const char* name;
  const char* symbol;
  void** real;
  void* stand_in;
};

template <int kId, class Function>
struct StandIn;

template <int kId, class Result, class... Arguments>
struct StandIn<kId, Result (*)(Arguments...)> {
  static inline const char* name;
  static inline void* real;

  static void add_to(std::vector<Hook>& hooks, const char* function, const char* symbol) {
    if constexpr (std::is_enum_v<Result> || std::is_same_v<Result, ucs_status_ptr_t>) {
      name = function;
      const auto call = [](Arguments... arguments) {
        const auto call_real = reinterpret_cast<Result (*)(Arguments...)>(real);
        // A request fails by ending.
        if constexpr (std::is_same_v<Result, ucs_status_t>) {
          if (std::strstr(name, "request") != nullptr) {
            const Result status = call_real(arguments...);
            return status != UCS_INPROGRESS && strikes(name) ? failure_like(status) : status;
          }
        }
        if (loses_messages && std::strcmp(name, "ucp_tag_send_nbx") == 0) return Result{};
        if (!strikes(name)) return call_real(arguments...);
        if (releases(name)) call_real(arguments...);
        return failure_like(Result{});
      };
      hooks.push_back({function, symbol, &real, reinterpret_cast<void*>(+call)});
    }
  }
};

const std::vector<Hook>& hooks() {
  static const std::vector<Hook>& all = *[] {
    auto* const found = new std::vector<Hook>;
#define RONDO_QUOTE(name) #name
#define RONDO_HOOK(function) \
  StandIn<__COUNTER__, decltype(&::function)>::add_to(*found, #function, RONDO_QUOTE(function));
    RONDO_DRIVER_FUNCTIONS(RONDO_HOOK)
    RONDO_UCX_FUNCTIONS(RONDO_HOOK)
    // Older drivers and headers lack this one, so it is not in the list.
    StandIn<__COUNTER__, decltype(rondo::cuda::Driver::cuCtxRecordEvent)>::add_to(
        *found, "cuCtxRecordEvent", "cuCtxRecordEvent");
    for (const char* name :
         {"memfd_create", "fchmod", "ftruncate", "fcntl", "open", "fstat", "mmap"}) {
      found->push_back({name, "", nullptr, nullptr});
    }
    return found;
  }();
  return all;
}

}  // namespace

#define RONDO_WRAP(Result, name, failure, parameters, arguments) \
  Result __real_##name parameters;                               \
  Result __wrap_##name parameters {                              \
    if (!strikes(#name)) return __real_##name arguments;         \
    errno = ENOMEM;                                              \
    return failure;                                              \
  }

extern "C" {

RONDO_WRAP(int, memfd_create, -1, (const char* name, unsigned flags), (name, flags))
RONDO_WRAP(int, fchmod, -1, (int file, mode_t mode), (file, mode))
RONDO_WRAP(int, ftruncate, -1, (int file, off_t bytes), (file, bytes))
RONDO_WRAP(int, fcntl, -1, (int file, int command, int argument), (file, command, argument))
RONDO_WRAP(int, open, -1, (const char* path, int flags), (path, flags))
RONDO_WRAP(int, fstat, -1, (int file, struct stat* status), (file, status))
RONDO_WRAP(void*, mmap, MAP_FAILED,
           (void* at, size_t bytes, int access, int flags, int file, off_t offset),
           (at, bytes, access, flags, file, offset))

// Planning inside a node, which can run out of host memory.
#define RONDO_PLAN_BUILD(prefix) \
  prefix##_ZN5rondo4plan5buildERKNS0_9CallShapeERKNS0_8TopologyENS_9AlgorithmEmiRNS0_4PlanE
void RONDO_PLAN_BUILD(__real_)(const void*, const void*, rondo::Algorithm, uint64_t, int, void*);
void RONDO_PLAN_BUILD(__wrap_)(const void* call, const void* topology, rondo::Algorithm algorithm,
                               uint64_t chunk_bytes, int rank, void* plan) {
  if (strikes("plan::build")) throw std::bad_alloc();
  RONDO_PLAN_BUILD(__real_)(call, topology, algorithm, chunk_bytes, rank, plan);
}

void* __real_dlsym(void* library, const char* symbol);
void* __wrap_dlsym(void* library, const char* symbol) {
  void* const real = __real_dlsym(library, symbol);
  for (const Hook& hook : hooks()) {
    if (real == nullptr || std::strcmp(hook.symbol, symbol) != 0) continue;
    *hook.real = real;
    return hook.stand_in;
  }
  return real;
}

extern const RondoInjector rondo_injector;
const RondoInjector rondo_injector{
    [](int index) {
      return index < static_cast<int>(hooks().size()) ? hooks()[index].name : nullptr;
    },
    [](const char* function, long nth) {
      calls_left = nth;
      armed = function;
    },
    [] { return armed != nullptr && calls_left <= 0; },
    [] { return armed.exchange(nullptr) != nullptr && calls_left <= 0; },
    [](bool suspended) { is_suspended = suspended; },
    [] { loses_messages = true; },
    [](const char* function) {
      const std::scoped_lock lock(called_mutex);
      const auto found = called.find(function);
      return found == called.end() ? 0 : found->second;
    }};
}

#include "cuda/driver.h"

#include <dlfcn.h>

namespace rondo::cuda {
namespace {

// Stands in for a function that an old driver lacks, so that its callers see an ordinary error.
template <class... Arguments>
CUresult unsupported(Arguments... /*arguments*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

template <class... Arguments>
void bind(void* library, const char* name, CUresult (*&function)(Arguments...), Driver& table) {
  function = reinterpret_cast<CUresult (*)(Arguments...)>(dlsym(library, name));
  if (function != nullptr) return;
  function = unsupported<Arguments...>;
  if (table.missing == nullptr) table.missing = name;
}

const Driver* load() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  static Driver table;
#define RONDO_QUOTE(name) #name
#define RONDO_BIND(function) bind(library, RONDO_QUOTE(function), table.function, table);
  RONDO_DRIVER_FUNCTIONS(RONDO_BIND)
  table.cuCtxRecordEvent =
      reinterpret_cast<decltype(table.cuCtxRecordEvent)>(dlsym(library, "cuCtxRecordEvent"));
  return &table;
}

}  // namespace

const Driver* find_driver() {
  static const Driver* const table = load();
  return table;
}

bool waits_for_kernels(const void* release) {
  const auto is = [&](auto* function) { return release == reinterpret_cast<void*>(function); };
  const Driver& cuda = driver();
  return is(cuda.cuMemFree) || is(cuda.cuMemFreeHost) || is(cuda.cuMemHostUnregister) ||
         is(cuda.cuModuleUnload);
}

std::string describe(const char* function, CUresult result) {
  const char* name = nullptr;
  driver().cuGetErrorName(result, &name);
  return std::string(function) + ": " + (name != nullptr ? name : std::to_string(result));
}

}  // namespace rondo::cuda

#include "net/ucx.h"

#include <dlfcn.h>

namespace rondo::net {
namespace {

template <class Function>
void bind(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr)
    throw NeedsFallback(Fallback::k_network, std::string("UCX lacks ") + name);
}

Ucx load() {
  // If Open MPI has loaded UCX, this is the same copy, and it now stays when Open MPI closes it.
  void* library = dlopen("libucp.so.0", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw NeedsFallback(Fallback::k_network, dlerror());
  Ucx table{};
#define RONDO_BIND(function) bind(library, #function, table.function);
  RONDO_UCX_FUNCTIONS(RONDO_BIND)
#undef RONDO_BIND
  return table;
}

}  // namespace

const Ucx& ucx() {
  static const Ucx table = load();
  return table;
}

}  // namespace rondo::net

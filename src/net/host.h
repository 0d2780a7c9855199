// What tells one node from another. Open MPI's own record of which ranks are local is not used:
// some of its launchers give ranks records that contradict each other.
#pragma once

#include <unistd.h>

#include <climits>
#include <cstdint>
#include <string>

namespace rondo::net {

inline uint64_t host_digest() {
  char name[HOST_NAME_MAX + 1] = "";
  gethostname(name, HOST_NAME_MAX);
  return std::hash<std::string>()(name);
}

}  // namespace rondo::net

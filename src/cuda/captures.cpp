#include "cuda/captures.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/clock.h"
#include "base/parameters.h"
#include "cuda/driver.h"

namespace rondo::cuda {
namespace {

uint64_t last_known_graph = 0;
Clock::time_point captures_end;

// Before CUDA 13.1 only a graph's picture gives its number, as "graph_7". Returns 0 if it does not.
uint64_t number_of(CUgraph graph) {
  const int file = memfd_create("graph", MFD_CLOEXEC);
  if (file < 0) return 0;
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  char picture[128] = "";
  const bool drawn = driver().cuGraphDebugDotPrint(graph, path.c_str(), 0) == CUDA_SUCCESS &&
                     read(file, picture, sizeof(picture) - 1) > 0;
  close(file);
  const char* const label = drawn ? std::strstr(picture, "graph_") : nullptr;
  return label != nullptr ? std::strtoull(std::strchr(label, '_') + 1, nullptr, 10) : 0;
}

bool program_made_graphs() {
  CUgraph graph = nullptr;
  if (driver().cuGraphCreate(&graph, 0) != CUDA_SUCCESS) return false;
  note_own_graph();
  const uint64_t number = number_of(graph);
  driver().cuGraphDestroy(graph);
  return number != 0 && std::exchange(last_known_graph, number) != number;
}

}  // namespace

bool may_be_capturing() {
  CUstreamCaptureStatus status{};
  if (driver().cuStreamIsCapturing(CU_STREAM_LEGACY, &status) ==
      CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) {
    return true;
  }
  if (parameters.capture_time == 0) return false;
  if (program_made_graphs())
    captures_end = Clock::now() + std::chrono::seconds(parameters.capture_time);
  return Clock::now() < captures_end;
}

void note_own_graph() { ++last_known_graph; }

// Should another driver count otherwise, Rondo merely waits when it need not.
void note_own_instance() { last_known_graph += 2; }

}  // namespace rondo::cuda

// The two ways in which a call leaves its fast path: it falls back to another, or it fails.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace rondo {

// Why a call on device buffers went through host memory: name, cause, remedy.
#define RONDO_FALLBACKS(X)                                                                       \
  X(dormant, "calls of this kind had used only host buffers for a long time",                    \
    "set coll_rondo_check=1 if such calls are frequent")                                         \
  X(mixed, "the call had both host and device buffers, or one rank's were in several contexts",  \
    "keep all buffers of a call on the GPU")                                                     \
  X(operator, "a user-defined operator runs only on the host",                                   \
    "use a predefined operator; for 16-bit floats, try coll_rondo_recognize_operators=1")        \
  X(datatype, "a GPU cannot compute with this type", "use a type of at most 64-bit precision")   \
  X(intercommunicator, "kernels serve only intracommunicators", "use MPI_Intercomm_merge")       \
  X(nodes, "between nodes, a call this small is quicker through the host",                       \
    "nothing, or lower coll_rondo_network_min_size")                                             \
  X(network, "UCX could not connect the ranks", "see rondo-info, and check the UCX_* settings")  \
  X(shared_memory, "the ranks could not share memory",                                           \
    "run the ranks of a node as one user in one PID namespace")                                  \
  X(ipc, "a rank could not map another's GPU memory",                                            \
    "let the ranks of a node reach each other's GPUs, in one PID and IPC namespace")             \
  X(kernels, "the kernels could not be loaded",                                                  \
    "rebuild Rondo with this GPU in --with-cuda-arch, or update the driver")                     \
  X(memory, "a rank was out of GPU memory", "leave some free, or lower coll_rondo_scratch_size") \
  X(limit, "the call is beyond a limit of the kernel path", "see LIMITS in rondo(7)")            \
  X(busy, "a rank's GPU had not yet been idle, which loading the kernels needs",                 \
    "make one call while no kernel runs, and before any CUDA graph is made")

enum class Fallback : uint8_t {
  kNone,
#define RONDO_ENUMERATOR(name, cause, remedy) k_##name,
  RONDO_FALLBACKS(RONDO_ENUMERATOR)
#undef RONDO_ENUMERATOR
      kEnd
};

// For a number that another process gave.
constexpr Fallback fallback_of(uint64_t number) {
  return number < static_cast<uint64_t>(Fallback::kEnd) ? static_cast<Fallback>(number)
                                                        : Fallback::k_limit;
}

struct FallbackText {
  const char* name;
  const char* cause;
  const char* remedy;
};

inline const FallbackText& text_of(Fallback reason) {
  static constexpr FallbackText kTexts[] = {{"none", "", ""},
#define RONDO_ROW(name, cause, remedy) {#name, cause, remedy},
                                            RONDO_FALLBACKS(RONDO_ROW)
#undef RONDO_ROW
  };
  return kTexts[static_cast<size_t>(reason)];
}

// This path cannot serve the call, and nothing has been written: another path may.
class NeedsFallback : public std::runtime_error {
 public:
  NeedsFallback(Fallback reason, const std::string& detail)
      : runtime_error(detail), reason_(reason) {}
  Fallback reason() const { return reason_; }

 private:
  Fallback reason_;
};

enum class ErrorKind : uint8_t {
  kNone,
  kMismatch,
  kBuffer,
  kDevice,
  kStrict,
  kLibrary,
  kNetwork,
  kEnd
};

// For a number that another process gave.
constexpr ErrorKind error_kind_of(uint64_t number) {
  return number != 0 && number < static_cast<uint64_t>(ErrorKind::kEnd)
             ? static_cast<ErrorKind>(number)
             : ErrorKind::kLibrary;
}

// The call fails with an MPI error.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace rondo

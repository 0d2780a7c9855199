// A send or a receive that Rondo takes to its end.
#pragma once

#include "base/counters.h"
#include "base/log.h"
#include "mpi/error_codes.h"
#include "pml/beneath.h"

namespace rondo::pml {

// How a message on a device buffer has travelled, for the counters.
enum class Path : uint8_t { kUncounted, kKernel, kScratch, kStaged, kPassed };

inline void count(Path path) {
  if (path == Path::kKernel || path == Path::kScratch) counters.messages_kernel.add();
  if (path == Path::kScratch) counters.messages_scratch.add();
  if (path == Path::kStaged) counters.messages_staged.add();
  if (path == Path::kPassed) counters.messages_passed.add();
}

// Says what went wrong, which an MPI error code cannot, and returns the code.
inline int code_for(const char* what, const std::exception& error) {
  if (const auto* refused = dynamic_cast<const Refused*>(&error)) return refused->code;
  return mpi::code_of(report_error(what, error));
}

// An error that belongs to no request, as when host memory runs out in matching, ends the job.
template <class Body>
auto or_abort(const Body& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    report_error("point-to-point matching", error);
    std::abort();
  }
}

class Transfer {
 public:
  explicit Transfer(MPI_Request its_request) : request(its_request) {}
  virtual ~Transfer() = default;
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  // Never waits or throws. True when the program's request can be completed.
  virtual bool advance(const Turn& turn) = 0;
  // Whether the progress thread could be of use to it.
  virtual bool needs_driving() const = 0;

  MPI_Request request;
  RondoOutcome outcome{MPI_ANY_SOURCE, -1, MPI_ANY_TAG, MPI_SUCCESS, 0, false};
  Path path = Path::kUncounted;
};

}  // namespace rondo::pml

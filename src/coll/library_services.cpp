#include "mpi/library_services.h"

#include "base/log.h"
#include "coll/communicator.h"
#include "engine/lock.h"
#include "engine/stream/stream_queue.h"
#include "mpi/describe.h"
#include "mpi/error_codes.h"
#include "mpi/operators.h"

struct RondoQueue {
  RondoCommunicator& communicator;
  std::string why_not_kernels = {};
  std::unique_ptr<rondo::engine::StreamQueue> kernels = {};
};

namespace rondo::coll {
namespace {

RondoQueue* open_queue(MPI_Comm handle, CUcontext context, CUstream stream) try {
  const engine::Locked locked;
  RondoCommunicator* const communicator = RondoCommunicator::of(handle);
  if (communicator == nullptr) return nullptr;
  const auto introduce = [&](uint64_t word) {
    mpi::check(PMPI_Allreduce(MPI_IN_PLACE, reinterpret_cast<void*>(word), 1, MPI_UINT64_T, MPI_BOR,
                              handle));
  };
  engine::StreamQueue::Request request{context, stream, {}, introduce};
  for (const mpi::Edge& edge : communicator->neighbors().destinations) {
    if (edge.peer != MPI_PROC_NULL) request.neighbors.push_back({edge.peer, edge.tag});
  }
  auto queue = std::make_unique<RondoQueue>(RondoQueue{*communicator});
  try {
    queue->kernels =
        engine::StreamQueue::open(communicator->whole(), request, queue->why_not_kernels);
  } catch (const Error& error) {
    // Only an exchange can have failed, and so on all ranks.
    queue->why_not_kernels = error.what();
  }
  if (!queue->kernels && verbose(1) && communicator->info().rank == 0)
    say("calls on a communicator's stream will wait, because " + queue->why_not_kernels);
  return queue.release();
} catch (const std::exception& error) {
  say(std::string("ending the job, since a stream's communicator cannot be made: ") + error.what());
  PMPI_Abort(handle, EXIT_FAILURE);
  return nullptr;
}

const char* why_not_kernels(const RondoQueue* queue) {
  return queue->kernels ? nullptr : queue->why_not_kernels.c_str();
}

int enqueue_call(RondoQueue* queue, const RondoArguments* arguments, bool* is_queued) try {
  *is_queued = false;
  if (!queue->kernels) return MPI_SUCCESS;
  mpi::Summary summary(*arguments, queue->communicator);
  // Whether all ranks have recognised an operator is known only once they meet.
  if (summary.signature.is_recognized) return MPI_SUCCESS;
  summary.doubt_glance();
  const engine::Locked locked;
  *is_queued = queue->kernels->enqueue(describe(*arguments, summary, queue->communicator, {}));
  return MPI_SUCCESS;
} catch (const std::exception& error) {
  return mpi::code_of(report_error(mpi::traits_of(*arguments).name, error));
}

void close_queue(RondoQueue* queue) {
  const engine::Locked locked;
  delete queue;
}

bool serves(MPI_Comm handle) { return RondoCommunicator::of(handle) != nullptr; }

}  // namespace

extern "C" __attribute__((visibility("default")))
const mpi::LibraryServices rondo_services_for_library{mpi::LibraryServices::kVersion,
                                                      mpi::name_reduction,
                                                      open_queue,
                                                      why_not_kernels,
                                                      enqueue_call,
                                                      close_queue,
                                                      serves};

}  // namespace rondo::coll

// Every collective comes through here. Host calls go straight on; the others go to the engine.
#include "base/counters.h"
#include "base/log.h"
#include "base/test_switches.h"
#include "coll/call.h"
#include "cuda/pointer.h"
#include "engine/progress.h"
#include "mpi/error_codes.h"
#include "mpi/unused_buffers.h"

namespace rondo::coll {
namespace {

static_assert(kRondoReduceLocal == static_cast<int>(Collective::kReduceLocal) &&
              kRondoPersistent == static_cast<int>(Form::kPersistent));

using Meeting = RondoCommunicator::Meeting;
using mpi::Glance;
using mpi::Summary;

// Returns nothing if the call is to go to Open MPI as it is. Needs the lock.
std::optional<int> run_in_engine(RondoCommunicator& communicator, const Meeting& meeting,
                                 const RondoArguments& arguments, Summary& summary,
                                 MPI_Request* request) {
  RondoCall::Pointer call = RondoCall::make(arguments, summary, communicator, meeting);
  if (arguments.form != kRondoBlocking) {
    *request = call->open_request();
    call.release()->operation().run_in_background();
    return MPI_SUCCESS;
  }
  call->operation().run();
  if (call->operation().passes_through()) return std::nullopt;
  return call->code_of(call->operation().state().error);
}

// Null for a call that never asks.
engine::AskSchedule* schedule_of(engine::Communicator& meeting, const Summary& call) {
  const bool asks = !meeting.never_asks(call);
  return asks ? &meeting.schedules.of(call.signature) : nullptr;
}

// Whether a host call can go on without the engine and its lock.
bool may_pass(RondoCommunicator& communicator, engine::Communicator& meeting,
              const RondoArguments& arguments, Summary& summary) {
  if (summary.ordered || !communicator.whole().order.all_settled()) return false;
  // The first one is watched: it would never end if some rank lacked Rondo, whose tags it shifts.
  if (arguments.form == kRondoNonblocking && !meeting.order.any_taken()) return false;
  engine::AskSchedule* schedule = schedule_of(meeting, summary);
  const bool always_asks = arguments.form == kRondoPersistent || summary.open_mpi_errs;
  if (schedule != nullptr && (always_asks || !schedule->skips_next())) return false;
  if (summary.glance() == Glance::kMaybeDevice) return false;
  if (schedule != nullptr) schedule->skip();
  if (summary.suits_memo()) {
    rondo_note_host_call(communicator.module(), &arguments,
                         schedule != nullptr ? schedule->skips() : nullptr);
  }
  return true;
}

// Returns nothing if the call is to go to Open MPI as it is.
std::optional<int> dispatch(RondoCommunicator& communicator, const RondoArguments& arguments,
                            MPI_Request* request) {
  Summary summary(arguments, communicator);
  const auto pass = [] { return counters.calls_host.add(), std::nullopt; };
  if (arguments.collective == kRondoReduceLocal) {
    if (summary.glance() != Glance::kMaybeDevice && !summary.ordered) return pass();
    const engine::Locked locked;
    return run_in_engine(communicator, communicator.meeting_for_local_calls(), arguments, summary,
                         request);
  }
  const Meeting meeting = communicator.meeting_for(arguments);
  if (!summary.context_id_round && may_pass(communicator, meeting.communicator, arguments, summary))
    return pass();

  const engine::Locked locked;
  engine::Communicator& whole = communicator.whole();
  const bool blocking = arguments.form == kRondoBlocking;
  // No known call may overtake one that is unsettled, and once ranks find their nodes, others ask.
  if (blocking ? !whole.cluster : !summary.context_id_round)
    rondo_forget_host_calls(communicator.module());
  if (blocking) engine::wait_until([&] { return whole.order.all_settled(); });
  return run_in_engine(communicator, meeting, arguments, summary, request);
}

}  // namespace
}  // namespace rondo::coll

uint64_t* const rondo_host_calls = rondo::counters.calls_host.word();

bool rondo_on_device(const void* address) {
  return rondo::cuda::on_device(reinterpret_cast<uint64_t>(address));
}

bool rondo_cuda_is_initialised(void) { return rondo::cuda::initialised(); }

bool rondo_checks_caches(void) { return rondo::checking_caches(); }

void rondo_check_known_call(RondoCommunicator* communicator, RondoArguments arguments,
                            const uint16_t* skips) try {
  rondo::check_cache_hit("a host call", [&] {
    rondo::mpi::Summary summary(arguments, *communicator);
    auto* schedule =
        rondo::coll::schedule_of(communicator->meeting_for(arguments).communicator, summary);
    return communicator->whole().order.all_settled() && !summary.ordered &&
           summary.glance() != rondo::mpi::Glance::kMaybeDevice &&
           skips == (schedule != nullptr ? schedule->skips() : nullptr);
  });
} catch (const std::exception& error) {
  rondo::report_error(rondo::mpi::traits_of(arguments).name, error);
  rondo::engine::library.abort();
}

int rondo_call(RondoCommunicator* communicator, const RondoArguments* arguments,
               MPI_Request* request) {
  RondoArguments passed;
  try {
    if (const auto code = rondo::coll::dispatch(*communicator, *arguments, request)) return *code;
    passed = rondo::mpi::without_unused_device_buffers(*arguments, *communicator,
                                                       rondo::cuda::on_device);
  } catch (const std::exception& error) {
    return rondo::mpi::code_of(rondo::report_error(rondo::mpi::traits_of(*arguments).name, error));
  }
  return rondo_call_previous(communicator->module(), &passed, request);
}

void rondo_call_start(RondoCall* call) {
  if (call->forward_start()) return;
  const rondo::engine::Locked locked;
  call->start_request();
}

void rondo_call_free(RondoCall* call) {
  const rondo::engine::Locked locked;
  call->free_request();
}

int rondo_progress(void) {
  // Relaxed: a hint.
  const bool wanted = rondo::engine::progress_is_wanted.load(std::memory_order_relaxed);
  return wanted ? rondo::engine::progress() : 0;
}

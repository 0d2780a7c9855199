// Every collective comes through here. Host calls go straight on; the others go to the engine.
#include "base/counters.h"
#include "base/log.h"
#include "coll/call.h"
#include "coll/status.h"
#include "cuda/pointer.h"
#include "engine/progress.h"
#include "engine/reduce_local.h"

namespace rondo::coll {
namespace {

static_assert(kRondoReduceLocal == static_cast<int>(Collective::kReduceLocal) &&
              kRondoPersistent == static_cast<int>(Form::kPersistent));

int start_aside(RondoCommunicator& communicator, const RondoArguments& arguments, Summary& summary,
                MPI_Request* request) {
  const engine::Locked locked;
  std::optional<engine::ProgressPaused> paused(std::in_place);
  if (summary.glance() != Glance::kMaybeDevice) {
    counters.calls_host.add();
    return rondo_call_previous_aside(communicator.module(), &arguments, request);
  }
  summary.negotiable = summary.ordered = false;
  summary.obstacle = Fallback::k_limit;
  RondoCall::Pointer call = RondoCall::make(arguments, summary, communicator, nullptr, true);
  *request = call->open_request();
  engine::Operation& operation = call.release()->operation();
  operation.begin(communicator.whole(), false);
  // With no turn to hold its place, it must reach Open MPI before the next one does.
  while (!operation.advance(engine::Caller::kProgram) && !operation.with_previous()) {
  }
  paused.reset();
  engine::run_in_background(operation);
  return MPI_SUCCESS;
}

int reduce_local(RondoCommunicator& self, const RondoArguments& arguments, Summary& summary) {
  if (summary.glance() != Glance::kMaybeDevice && !summary.ordered) {
    counters.calls_host.add();
    return rondo_call_previous(self.module(), &arguments, nullptr);
  }
  const engine::Locked locked;
  const RondoCall::Pointer call = RondoCall::make(arguments, summary, self, nullptr, false);
  return call->code_of(engine::reduce_local(call->operation().call(), *call));
}

// Returns nothing if the call is to go to Open MPI as it is.
std::optional<int> run_in_engine(RondoCommunicator& communicator, Island* island,
                                 const RondoArguments& arguments, Summary& summary,
                                 MPI_Request* request) {
  const engine::Locked locked;
  // No call may pass an unsettled turn, and once ranks find their nodes, other calls ask.
  if (arguments.form == kRondoNonblocking || !communicator.whole().cluster) {
    rondo_forget_host_calls(communicator.module());
  }
  RondoCall::Pointer call = RondoCall::make(arguments, summary, communicator, island, false);
  engine::Operation& operation = call->operation();
  if (arguments.form == kRondoNonblocking) {
    *request = call->open_request();
    call.release()->operation().begin(communicator.whole(), true);
    engine::run_in_background(operation);
    return MPI_SUCCESS;
  }
  engine::wait_until([&] { return communicator.whole().turns.idle(); });
  engine::run_blocking(island != nullptr ? island->communicator() : communicator.whole(),
                       operation);
  if (operation.left_to_caller()) return std::nullopt;
  if (arguments.form == kRondoBlocking || operation.error() != ErrorKind::kNone) {
    return call->code_of(operation.error());
  }
  *request = call->open_request();
  std::ignore = call.release();
  return MPI_SUCCESS;
}

// Host calls come through here without the lock, while turns are idle.
bool may_pass(RondoCommunicator& communicator, engine::Communicator& meeting,
              const RondoArguments& arguments, Summary& summary) {
  if (summary.ordered) return false;
  engine::Key* key = meeting.key_of(summary.signature, summary.negotiable);
  if (key != nullptr && (arguments.form == kRondoPersistent || !key->skips_next())) return false;
  if (summary.glance() == Glance::kMaybeDevice) return false;
  if (key != nullptr) key->skip();
  if (summary.suits_memo()) {
    rondo_note_host_call(communicator.module(), &arguments,
                         key != nullptr ? key->skips() : nullptr);
  }
  return true;
}

int dispatch(RondoCommunicator& communicator, const RondoArguments& arguments,
             MPI_Request* request) {
  Summary summary(arguments, communicator);
  if (arguments.collective == kRondoReduceLocal)
    return reduce_local(communicator, arguments, summary);
  if (rondo_may_be_context_id_round(&arguments) && !communicator.info().inter) {
    return start_aside(communicator, arguments, summary, request);
  }
  Island* island = communicator.island_for(arguments);
  engine::Communicator& meeting = island != nullptr ? island->communicator() : communicator.whole();
  if (communicator.whole().turns.idle() && may_pass(communicator, meeting, arguments, summary)) {
    counters.calls_host.add();
  } else if (const auto code = run_in_engine(communicator, island, arguments, summary, request)) {
    return *code;
  }
  return rondo_call_previous(communicator.module(), &arguments, request);
}

}  // namespace
}  // namespace rondo::coll

uint64_t* const rondo_host_calls = rondo::counters.calls_host.word();

bool rondo_on_device(const void* address) {
  return rondo::cuda::on_device(reinterpret_cast<uint64_t>(address));
}

bool rondo_cuda_is_initialised(void) { return rondo::cuda::initialised(); }

int rondo_call(RondoCommunicator* communicator, const RondoArguments* arguments,
               MPI_Request* request) {
  try {
    return rondo::coll::dispatch(*communicator, *arguments, request);
  } catch (const std::exception& error) {
    return rondo::coll::code_of(
        rondo::report_error(rondo::coll::traits_of(*arguments).name, error));
  }
}

void rondo_call_start(RondoCall* call) {
  const rondo::engine::Locked locked;
  call->operation().restart();
  rondo::engine::run_in_background(call->operation());
}

void rondo_call_free(RondoCall* call) {
  const rondo::engine::Locked locked;
  RondoCall::Recycle()(call);
}

int rondo_progress(void) {
  // Relaxed: a hint.
  const bool wanted = rondo::engine::progress_is_wanted.load(std::memory_order_relaxed);
  return wanted ? rondo::engine::progress() : 0;
}

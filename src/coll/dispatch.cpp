// Every collective comes through here. Host calls go straight on; the others go to the engine.
#include "base/counters.h"
#include "base/log.h"
#include "coll/call.h"
#include "coll/status.h"
#include "engine/progress.h"
#include "engine/reduce_local.h"

namespace rondo::coll {
namespace {

static_assert(kRondoReduceLocal == static_cast<int>(Collective::kReduceLocal) &&
              kRondoPersistent == static_cast<int>(Form::kPersistent));

// Communicator creation issues these from Open MPI's progress loop, at moments that differ by rank.
// They cannot be told from a program's own, so none of them asks or takes a turn.
bool may_be_context_id_round(const RondoArguments& arguments) {
  return arguments.form == kRondoNonblocking && arguments.collective == kRondoAllreduce &&
         arguments.receive.count == 1 && arguments.receive.type == MPI_INT &&
         (arguments.op == MPI_MAX || arguments.op == MPI_MIN);
}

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
  if (!communicator.whole().cluster) communicator.host_memo().clear();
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
  if (summary.has_only_predefined_types()) communicator.host_memo().note(arguments, key);
  return true;
}

int dispatch(RondoCommunicator& communicator, const RondoArguments& arguments,
             MPI_Request* request) {
  Summary summary(arguments, communicator);
  if (arguments.collective == kRondoReduceLocal)
    return reduce_local(communicator, arguments, summary);
  if (may_be_context_id_round(arguments) && !communicator.info().inter) {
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

int rondo_call(RondoCommunicator* communicator, const RondoArguments* arguments,
               MPI_Request* request) {
  // The two kinds of call that may come from several threads at once are never noted.
  if (arguments->collective != kRondoReduceLocal &&
      !rondo::coll::may_be_context_id_round(*arguments) && communicator->whole().turns.idle() &&
      communicator->host_memo().lets_pass(*arguments)) {
    rondo::counters.calls_host.add();
    return rondo_call_previous(communicator->module(), arguments, request);
  }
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

int rondo_progress(void) { return rondo::engine::progress(); }

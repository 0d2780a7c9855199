// Every collective comes through here. Host calls go straight on; the others go to the engine.
#include "base/counters.h"
#include "base/log.h"
#include "base/test_switches.h"
#include "coll/call.h"
#include "coll/status.h"
#include "cuda/pointer.h"
#include "engine/progress.h"
#include "engine/reduce_local.h"

namespace rondo::coll {
namespace {

static_assert(kRondoReduceLocal == static_cast<int>(Collective::kReduceLocal) &&
              kRondoPersistent == static_cast<int>(Form::kPersistent));

int reduce_local(RondoCommunicator& self, const RondoArguments& arguments, Summary& summary) {
  if (summary.glance() != Glance::kMaybeDevice && !summary.ordered) {
    counters.calls_host.add();
    return rondo_call_previous(self.module(), &arguments, nullptr);
  }
  const engine::Locked locked;
  const RondoCall::Pointer call = RondoCall::make(arguments, summary, self, nullptr);
  return call->code_of(engine::reduce_local(call->operation().call(), *call));
}

// Returns nothing if the call is to go to Open MPI as it is.
std::optional<int> run_in_engine(RondoCommunicator& communicator, Island* island,
                                 const RondoArguments& arguments, Summary& summary,
                                 MPI_Request* request) {
  const engine::Locked locked;
  // No call may pass an unsettled turn, and once ranks find their nodes, other calls ask.
  const bool takes_turn = arguments.form != kRondoBlocking && !summary.context_id_round;
  if (takes_turn || (arguments.form == kRondoBlocking && !communicator.whole().cluster)) {
    rondo_forget_host_calls(communicator.module());
  }
  RondoCall::Pointer call = RondoCall::make(arguments, summary, communicator, island);
  engine::Operation& operation = call->operation();
  if (arguments.form != kRondoBlocking) {
    *request = call->open_request();
    call.release()->operation().begin(communicator.whole(), takes_turn);
    engine::run_in_background(operation);
    return MPI_SUCCESS;
  }
  engine::wait_until([&] { return communicator.whole().turns.idle(); });
  engine::run_blocking(island != nullptr ? island->communicator() : communicator.whole(),
                       operation);
  if (operation.left_to_caller()) return std::nullopt;
  return call->code_of(operation.error());
}

// Host calls come through here without the lock, while turns are idle.
bool may_pass(RondoCommunicator& communicator, engine::Communicator& meeting,
              const RondoArguments& arguments, Summary& summary) {
  if (summary.ordered) return false;
  // The first one is watched: it would never end if some rank lacked Rondo, whose tags it shifts.
  if (arguments.form == kRondoNonblocking && !meeting.turns.any_taken()) return false;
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
  if (summary.context_id_round)
    return *run_in_engine(communicator, nullptr, arguments, summary, request);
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

bool rondo_checks_caches(void) { return rondo::checking_caches(); }

void rondo_check_known_call(RondoCommunicator* communicator, RondoArguments arguments,
                            const uint16_t* skips) try {
  rondo::check_cache_hit("a host call", [&] {
    rondo::coll::Summary summary(arguments, *communicator);
    rondo::coll::Island* island = communicator->island_for(arguments);
    auto& meeting = island != nullptr ? island->communicator() : communicator->whole();
    rondo::engine::Key* key = meeting.key_of(summary.signature, summary.negotiable);
    return communicator->whole().turns.idle() && !summary.ordered &&
           summary.glance() != rondo::coll::Glance::kMaybeDevice &&
           skips == (key != nullptr ? key->skips() : nullptr);
  });
} catch (const std::exception& error) {
  rondo::report_error(rondo::coll::traits_of(arguments).name, error);
  rondo::engine::library.abort();
}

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

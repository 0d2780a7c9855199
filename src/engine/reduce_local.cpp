#include "engine/reduce_local.h"

#include "base/counters.h"
#include "base/log.h"
#include "cuda/resources.h"
#include "engine/progress.h"
#include "engine/tally.h"
#include "engine/upkeep.h"

namespace rondo::engine {
namespace {

// Returns what kept the kernel from running, if anything.
Fallback try_kernel(const Call& call, const Residency& residency, Trace& trace) {
  if (call.obstacle != Fallback::kNone) return call.obstacle;
  if (!residency.uniform()) return Fallback::k_mixed;
  cuda::Launcher* launcher = nullptr;
  cuda::Ticket ticket = 0;
  try {
    const cuda::Scope scope(*residency.context());
    launcher = &residency.context()->resources().launcher;
    residency.context()->resources().kernels.require();
    uint64_t addresses[] = {call.inputs[0].address, call.inputs[1].address,
                            call.outputs[0].address};
    launcher->combine(call.signature.reduction, kernel_bytes(call, call.outputs[0]),
                      {addresses, std::size(addresses)}, 2, false);
    ticket = launcher->submit();
  } catch (const Declined& declined) {
    if (deserves_notice(declined.reason())) notice(declined.reason(), declined.what());
    return declined.reason();
  }
  wait_until([&] { return launcher->complete(ticket); });
  tally_kernel_call(call, Algorithm::kFused, false, trace);
  return Fallback::kNone;
}

void stage(const Call& call, const Residency& residency, Previous& previous) {
  Staging staging(call, residency);
  previous.prepare(staging.reserve());
  staging.copy_in();
  {
    const Unlocked unlocked;
    previous.start();
  }
  previous.test();
  staging.copy_out();
  staging.release();
}

}  // namespace

ErrorKind reduce_local(const Call& call, Previous& previous) {
  try {
    Residency residency;
    residency.survey(call);
    if (residency.presence() != Presence::kDevice) {
      stage(call, residency, previous);
      counters.calls_host.add();
      return ErrorKind::kNone;
    }
    Trace trace;
    trace.begin(call, Stage::kAwaitStream);
    cuda::QueuedWork queued_work;
    queued_work.mark(*residency.context());
    wait_until([&] { return queued_work.finished(); });
    const cuda::IdleChecksAllowed allowed;
    load_kernels(*residency.context(), [] { return true; });
    trace.enter(Stage::kTransfer);
    const Fallback reason = try_kernel(call, residency, trace);
    do_upkeep();
    if (reason == Fallback::kNone) return ErrorKind::kNone;
    trace.enter(Stage::kThroughHost);
    stage(call, residency, previous);
    tally_staged_call(call, reason, trace);
    refuse_if_strict(reason);
    return ErrorKind::kNone;
  } catch (const std::exception& error) {
    return report_error(call.traits().name, error);
  }
}

}  // namespace rondo::engine

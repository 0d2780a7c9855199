#include "engine/diag/statistics.h"

#include "base/counters.h"

namespace rondo::engine {
namespace {

void count_kernel_call(CallState& state, const Path& path) {
  counters.calls_kernel.add();
  counters.of(path.algorithm).add();
  if (uses_network(path.algorithm)) counters.calls_network.add();
  if (path.through_scratch) counters.calls_scratch.add();
  if (path.device_sync) counters.calls_device_sync.add();
  if (!verbose(2) && !state.trace.active()) return;
  const std::string name =
      name_of(path.algorithm) + std::string(path.through_scratch ? ", through scratch" : "");
  state.trace.took(name, path.scratch_reason);
  if (verbose(2)) say(std::string(state.call.traits().name) + " ran on kernels: " + name);
}

void count_staged_call(CallState& state, Fallback reason) {
  const FallbackText& text = text_of(reason);
  counters.calls_staged.add();
  counters.of(reason).add();
  if (state.trace.active()) state.trace.took(std::string("staged: ") + text.name);
  if (verbose(1)) say(std::string(state.call.traits().name) + " is staged: " + text.cause);
  if (!parameters.strict || !state.on_device()) return;
  state.note(
      Error(ErrorKind::kStrict, std::string("coll_rondo_strict is set, and the call was staged (") +
                                    text.name + "): " + text.cause + "; " + text.remedy));
}

}  // namespace

void count_call(CallState& state, const Path& path) {
  if (path.algorithm != Algorithm::kAuto) return count_kernel_call(state, path);
  if (path.fallback != Fallback::kNone) return count_staged_call(state, path.fallback);
  counters.calls_host.add();
}

}  // namespace rondo::engine

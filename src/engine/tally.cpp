#include "engine/tally.h"

#include "base/counters.h"
#include "base/log.h"

namespace rondo::engine {

void tally_kernel_call(const Call& call, Algorithm algorithm, bool through_scratch, Trace& trace) {
  counters.calls_kernel.add();
  counters.of(algorithm).add();
  if (uses_network(algorithm)) counters.calls_network.add();
  if (through_scratch) counters.calls_scratch.add();
  if (!verbose(2) && !trace.active()) return;
  const std::string path =
      name_of(algorithm) + std::string(through_scratch ? ", through scratch" : "");
  trace.took(path);
  if (verbose(2)) say(std::string(call.traits().name) + " ran on kernels: " + path);
}

void tally_staged_call(const Call& call, Fallback reason, Trace& trace) {
  counters.calls_staged.add();
  counters.of(reason).add();
  if (trace.active()) trace.took(std::string("staged: ") + text_of(reason).name);
  if (verbose(1)) say(std::string(call.traits().name) + " is staged: " + text_of(reason).cause);
}

void refuse_if_strict(Fallback reason) {
  if (!parameters.strict) return;
  const FallbackText& text = text_of(reason);
  throw Error(ErrorKind::kStrict,
              std::string("coll_rondo_strict is set, and the call was staged (") + text.name +
                  "): " + text.cause + "; " + text.remedy);
}

}  // namespace rondo::engine

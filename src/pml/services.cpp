// What the C files call: the one place where exceptions become MPI errors.
#include "pml/buffer.h"
#include "pml/far.h"
#include "pml/matching.h"
#include "pml/peers.h"
#include "pml/progress.h"
#include "pml/send.h"

namespace rondo::pml {
namespace {

template <class Body>
int code_of_call(const char* what, const Body& body) {
  try {
    body();
    return MPI_SUCCESS;
  } catch (const std::exception& error) {
    return code_for(what, error);
  }
}

}  // namespace
}  // namespace rondo::pml

using namespace rondo::pml;  // NOLINT(google-build-using-namespace)

const RondoPmlServices rondo_pml_services = [] {
  RondoPmlServices table{};
  table.has_driver = [] { return rondo::cuda::find_driver() != nullptr; };
  table.is_on_host = [](const RondoMessage* message) { return is_surely_on_host(*message); };
  table.passes = [](const RondoMessage* message, bool is_persistent) {
    return or_abort([&] { return send_passes(*message, is_persistent); });
  };
  table.send = [](const RondoMessage* message, MPI_Request own) {
    return code_of_call("a send", [&] { start_send(*message, own); });
  };
  table.receive = [](const RondoMessage* message, MPI_Request own, MPI_Message* matched) {
    return code_of_call("a receive", [&] { post_receive(*message, own, matched); });
  };
  table.completed = [](void* token) { or_abort([&] { completed(token); }); };
  table.cancel = cancel;
  table.note_abandoned = [] {
    const rondo::engine::Locked locked;
    forget_homes();
  };
  table.is_marker = [](const RondoOutcome* outcome) {
    return or_abort([&] { return is_marker(*outcome); });
  };
  table.ends_plain = [](MPI_Comm communicator, const RondoOutcome* outcome) {
    return or_abort([&] { return ends_plain(communicator, *outcome); });
  };
  table.take_over = [](const RondoMessage* message, MPI_Request own, const RondoOutcome* marker) {
    or_abort([&] { take_over(*message, own, *marker); });
  };
  table.probe = [](MPI_Comm communicator, RondoOutcome* outcome, MPI_Message* matched) {
    return or_abort([&] { return probe(communicator, *outcome, matched); });
  };
  table.forget = [](MPI_Comm communicator) { or_abort([&] { forget(communicator); }); };
  table.progress = progress;
  return table;
}();

bool rondo_pml_make_inbox(void) {
  if (rondo::parameters.enable) or_abort([] { peers = new Peers; });
  return peers != nullptr;
}

void rondo_pml_start(const RondoPmlBeneath* its_beneath) {
  beneath = *its_beneath;
  is_shared = beneath.has_threads;
  or_abort([] { peers->expect(beneath.processes); });
}

// The PML beneath has gone by now, so what is unfinished is dropped without a word to it.
void rondo_pml_stop(void) {
  stop_progress();
  const rondo::engine::Locked locked;
  drop_receives();
  far::stop();
  delete std::exchange(peers, nullptr);
  drop_proofs();
  mover = {};
  HostMemory::drop_idle();
}

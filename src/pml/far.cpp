#include "pml/far.h"

#include <list>
#include <variant>

#include "engine/library.h"
#include "pml/progress.h"
#include "pml/send.h"

namespace rondo::pml::far {
namespace {

// A note on its way. Replies come in any order, so a receive belongs to no one send.
struct Errand {
  std::variant<Announcement, Reply> note;
  bool is_incoming = false;
  Request request = {};
};

// Never destroyed, as MPI_Finalize may run from an exit handler.
auto& errands = *new std::list<Errand>;
Unpaired& announced = *new Unpaired;

template <class Note>
void run_errand(const RondoMessage& message, int tag, const Note& note, bool is_incoming) {
  // The PML may drive progress, which must not find an errand that has no request yet.
  std::list<Errand> one;
  Errand& errand = one.emplace_back(Errand{note, is_incoming});
  const RondoMessage own = aside(message, tag, &std::get<Note>(errand.note), sizeof(note));
  is_incoming ? errand.request.receive(own) : errand.request.send(own);
  errands.splice(errands.end(), one);
  want_progress();
}

}  // namespace

void announce(const RondoMessage& message, const Announcement& announcement) {
  run_errand(message, kAnnouncementTag, announcement, false);
}

void reply(const RondoMessage& message, const Reply& reply) {
  run_errand(message, kReplyTag, reply, false);
}

void expect_reply(const RondoMessage& message) { run_errand(message, kReplyTag, Reply{}, true); }

// An announcement is sent before its marker, and the PML keeps that order.
Unpaired& unpaired_from(MPI_Comm communicator, const RondoOutcome& marker) {
  const Unpaired::Key key{beneath.context_id(communicator), marker.process, marker.tag};
  RondoMessage from{};
  from.communicator = communicator;
  from.peer = marker.source;
  RondoOutcome found{};
  while (announced.first_of(key) == nullptr &&
         beneath.probe(communicator, marker.source, kAnnouncementTag, &found, nullptr)) {
    Announcement note{};
    Request request;
    request.receive(aside(from, kAnnouncementTag, &note, sizeof(note)));
    while (!request.is_done()) engine::library.progress();
    announced.add({{key.context, key.process, note.tag},
                   note.id != 0 ? std::make_shared<Arrival>(Arrival{note, nullptr}) : nullptr});
  }
  return announced;
}

void forget(const RondoContextId& context) {
  announced.drop(context, [](const Arrival&) {});
}

bool poll() {
  errands.remove_if([](Errand& errand) {
    if (!errand.request.is_done()) return false;
    if (errand.is_incoming) deliver_reply(std::get<Reply>(errand.note));
    return true;
  });
  return !errands.empty();
}

void stop() {
  errands.clear();
  announced = {};
}

}  // namespace rondo::pml::far

#include "pml/matching.h"

#include <list>
#include <unordered_map>

#include "pml/far.h"
#include "pml/peers.h"
#include "pml/progress.h"
#include "pml/receive.h"

namespace rondo::pml {
namespace {

// A receive, from its call until the PML has completed it and its message is known.
struct Posted {
  const RondoMessage* message = nullptr;
  MPI_Request request = nullptr;
  MPI_Request carrier = nullptr;  // of the PML beneath
  RondoOutcome outcome{};         // the carrier's
  std::list<Posted>::iterator place;
  std::unique_ptr<Receive> on_device;
  bool is_near = false;  // it is on a device, and names a sender of this node

  // Set where the match was known beforehand: by MPI_Mprobe, or by foresight.
  bool is_paired = false;
  std::shared_ptr<Arrival> probed;
  Receive* foreseen = nullptr;

  bool is_cancelled = false;
  std::atomic<bool> is_complete{false};
  Posted* next_complete = nullptr;

  bool could_take(MPI_Comm communicator, int source, int tag) const {
    return !is_paired && message->communicator == communicator &&
           (message->peer == source || message->peer == MPI_ANY_SOURCE) &&
           (message->tag == tag || message->tag == MPI_ANY_TAG);
  }
};

struct Receives {
  std::list<Posted> posted;  // in order
  std::list<Posted> spare;
  // Newest first. The PML tells of completions under its own locks, so this list has none.
  std::atomic<Posted*> complete{nullptr};
  std::vector<Posted*> unsettled;
  std::unordered_map<MPI_Message, std::shared_ptr<Arrival>> probed;
  bool is_settling = false;
};

// Never destroyed, as MPI_Finalize may run from an exit handler.
Receives& receives = *new Receives;

Posted& add_posted(const RondoMessage& message, MPI_Request request) {
  if (receives.spare.empty()) receives.spare.emplace_back();
  const auto place = receives.spare.begin();
  receives.posted.splice(receives.posted.end(), receives.spare, place);
  place->message = &message;
  place->request = request;
  place->place = place;
  return *place;
}

void remove_posted(Posted& posted) {
  posted.on_device.reset();
  posted.probed.reset();
  posted.carrier = nullptr;
  posted.foreseen = nullptr;
  posted.is_paired = posted.is_cancelled = false;
  posted.is_complete.store(false, std::memory_order_relaxed);
  receives.spare.splice(receives.spare.begin(), receives.posted, posted.place);
}

void queue_complete(Posted& posted) {
  posted.is_complete = true;
  posted.next_complete = receives.complete.load(std::memory_order_relaxed);
  while (!receives.complete.compare_exchange_weak(posted.next_complete, &posted)) {
  }
  want_progress();
}

void note_plain(const RondoOutcome& outcome) {
  if (Inlet* const inlet = peers->inlet_from(outcome.process)) inlet->tally(outcome.tag);
}

void take_outcome(Posted& posted) {
  if (posted.carrier == nullptr) return;
  beneath.finish(std::exchange(posted.carrier, nullptr), posted.message, &posted.outcome);
}

// Whether a receive before `end` may have had an earlier marker with this envelope.
bool has_rival(std::list<Posted>::iterator end, MPI_Comm communicator, const RondoOutcome& marker) {
  return std::any_of(receives.posted.begin(), end, [&](const Posted& earlier) {
    return earlier.could_take(communicator, marker.source, marker.tag) &&
           (!beneath.completes_in_order || earlier.is_complete);
  });
}

Unpaired::Key key_of(MPI_Comm communicator, int process, int tag) {
  return {beneath.context_id(communicator), process, tag};
}

// Where the announcement of a marker is, if it has one. Null while that is in its sender's backlog.
Unpaired* announcements_for(MPI_Comm communicator, const RondoOutcome& marker) {
  Inlet* const inlet = peers->inlet_from(marker.process);
  if (inlet == nullptr) return &far::unpaired_from(communicator, marker);
  const Unpaired::Key key = key_of(communicator, marker.process, marker.tag);
  if (inlet->unpaired.first_of(key) != nullptr) return &inlet->unpaired;
  const bool had_backlog = inlet->channel().notes.has_backlog.load(std::memory_order_acquire);
  inlet->read_notes();
  return had_backlog && inlet->unpaired.first_of(key) == nullptr ? nullptr : &inlet->unpaired;
}

// Gives the arrival that its marker stands for, which is null for a plain message, or nothing yet.
std::optional<std::shared_ptr<Arrival>> arrival_for(Posted& posted) {
  if (posted.is_paired) return std::move(posted.probed);
  MPI_Comm communicator = posted.message->communicator;
  if (has_rival(posted.place, communicator, posted.outcome)) return std::nullopt;
  Unpaired* const unpaired = announcements_for(communicator, posted.outcome);
  if (unpaired == nullptr) return std::nullopt;
  return unpaired->take(key_of(communicator, posted.outcome.process, posted.outcome.tag));
}

void start_paired(Posted& posted, std::shared_ptr<Arrival> arrival) {
  std::unique_ptr<Receive> receive = std::move(posted.on_device);
  if (!receive)
    receive = std::make_unique<Receive>(posted.request, *posted.message, Buffer(*posted.message));
  receive->pair(std::move(arrival), posted.outcome.source);
  receive->confirm();
  adopt(std::move(receive));
}

void end_plain(Posted& posted) {
  if (posted.on_device && posted.on_device->land(posted.outcome))
    return adopt(std::move(posted.on_device));
  if (posted.on_device) count(posted.on_device->path);
  complete_later(posted.request, posted.outcome);
}

// False if it has to wait.
bool settle(Posted& posted) {
  take_outcome(posted);
  if (posted.foreseen != nullptr) {
    posted.foreseen->confirm();
  } else if (!is_marker(posted.outcome)) {
    note_plain(posted.outcome);
    end_plain(posted);
  } else if (auto arrival = arrival_for(posted)) {
    *arrival ? start_paired(posted, std::move(*arrival)) : end_plain(posted);
  } else {
    return false;
  }
  remove_posted(posted);
  return true;
}

// Returns whether it has been matched at once.
bool post(const RondoMessage& message, MPI_Request request, MPI_Message* matched,
          std::unique_ptr<Receive> on_device) {
  std::optional<RondoMessage> landing;
  if (on_device) landing = on_device->prepare_landing();
  Posted& posted = add_posted(message, request);
  posted.on_device = std::move(on_device);
  posted.is_near = posted.on_device && peers->is_on_node(message.process);
  if (posted.is_near) wake_thread();
  if (matched != nullptr) {
    posted.is_paired = true;
    if (auto node = receives.probed.extract(*matched)) posted.probed = std::move(node.mapped());
  }
  MPI_Request carrier = nullptr;
  if (const int code = beneath.receive(landing ? &*landing : &message, matched, &carrier);
      code != MPI_SUCCESS) {
    remove_posted(posted);
    throw Refused(code);
  }
  posted.carrier = carrier;
  if (beneath.watch(carrier, &posted)) return false;
  completed(&posted);
  return true;
}

// A foreseen receive must have no choice of sender or tag, and no rival.
bool foresee(Posted& posted) {
  const RondoMessage& message = *posted.message;
  Inlet* const inlet = peers->inlet_from(message.process);
  if (inlet == nullptr) return false;
  const Unpaired::Key key = key_of(message.communicator, message.process, message.tag);
  const Unpaired::Entry* const first = inlet->unpaired.first_of(key);
  const auto is_rival = [&](const Posted& earlier) {
    return earlier.could_take(message.communicator, message.peer, message.tag);
  };
  if (first == nullptr || !first->arrival || !inlet->has_clear_way(*first->arrival) ||
      std::any_of(receives.posted.begin(), posted.place, is_rival)) {
    return false;
  }
  posted.is_paired = true;
  posted.foreseen = posted.on_device.get();
  posted.on_device->pair(inlet->unpaired.take(key), message.peer);
  adopt(std::move(posted.on_device));
  return true;
}

}  // namespace

bool is_marker(const RondoOutcome& outcome) {
  if (outcome.process < 0 ||
      (outcome.bytes != kNearMarkerBytes && outcome.bytes != kFarMarkerBytes)) {
    return false;
  }
  return (outcome.bytes == kNearMarkerBytes) == (peers->inlet_from(outcome.process) != nullptr);
}

// An empty message inside a node is common enough to be spared a turn, if it has no rival.
bool ends_plain(MPI_Comm communicator, const RondoOutcome& outcome) {
  if (!is_marker(outcome)) {
    note_plain(outcome);
    return true;
  }
  if (outcome.bytes != kNearMarkerBytes || !beneath.completes_in_order) return false;
  const auto lock = lock_if_shared();
  if (receives.complete.load() != nullptr || !receives.unsettled.empty()) return false;
  Unpaired* const unpaired = announcements_for(communicator, outcome);
  return unpaired != nullptr &&
         unpaired->take_if_plain(key_of(communicator, outcome.process, outcome.tag));
}

void post_receive(const RondoMessage& message, MPI_Request request, MPI_Message* matched) {
  if (is_surely_on_host(message)) {
    const auto lock = lock_if_shared();
    post(message, request, matched, nullptr);
    return;
  }
  const Visit visit;
  const engine::Locked locked;
  Buffer buffer(message);
  if (buffer.context() == nullptr) {
    post(message, request, matched, nullptr);
    return;
  }
  auto receive = std::make_unique<Receive>(request, message, std::move(buffer));
  // One that is matched at once is to travel whether or not the program calls again.
  if (post(message, request, matched, std::move(receive))) or_abort(settle_receives);
}

// Without threads, a plain message to the host is completed on the spot.
void completed(void* token) {
  Posted& posted = *static_cast<Posted*>(token);
  if (beneath.has_threads) return queue_complete(posted);
  auto lock = lock_if_shared();
  if (posted.on_device || posted.foreseen != nullptr) return queue_complete(posted);
  take_outcome(posted);
  if ((posted.is_paired && is_marker(posted.outcome)) ||
      !ends_plain(posted.message->communicator, posted.outcome))
    return queue_complete(posted);
  const RondoOutcome outcome = posted.outcome;
  MPI_Request request = posted.request;
  remove_posted(posted);
  lock = {};
  beneath.complete(request, &outcome);
}

void cancel(MPI_Request request) {
  const engine::Locked locked;
  const auto posted = std::find_if(receives.posted.begin(), receives.posted.end(),
                                   [&](const Posted& each) { return each.request == request; });
  if (posted == receives.posted.end() || posted->is_paired || posted->is_complete ||
      std::exchange(posted->is_cancelled, true)) {
    return;
  }
  beneath.cancel(posted->carrier);
}

void take_over(const RondoMessage& message, MPI_Request request, const RondoOutcome& marker) {
  const engine::Locked locked;
  Posted& posted = add_posted(message, request);
  posted.outcome = marker;
  queue_complete(posted);
}

bool probe(MPI_Comm communicator, RondoOutcome& outcome, MPI_Message* matched) {
  const engine::Locked locked;
  const int source = outcome.source;
  const int tag = outcome.tag;
  // Another thread may have taken the message meanwhile.
  if (beneath.has_threads && !beneath.probe(communicator, source, tag, &outcome, nullptr))
    return false;
  if (!is_marker(outcome))
    return matched == nullptr || beneath.probe(communicator, source, tag, &outcome, matched);
  if (has_rival(receives.posted.end(), communicator, outcome)) return false;
  Unpaired* const unpaired = announcements_for(communicator, outcome);
  if (unpaired == nullptr) return false;
  if (matched != nullptr && !beneath.probe(communicator, source, tag, &outcome, matched))
    return false;
  const Unpaired::Key key = key_of(communicator, outcome.process, tag);
  const Unpaired::Entry* const entry = unpaired->first_of(key);
  if (entry != nullptr && entry->arrival) outcome.bytes = entry->arrival->announcement.bytes;
  if (matched != nullptr) receives.probed[*matched] = unpaired->take(key);
  return true;
}

// Its context id may be used again, and what was never received must not be found then.
void forget(MPI_Comm communicator) {
  const engine::Locked locked;
  const RondoContextId context = beneath.context_id(communicator);
  far::forget(context);
  if (peers->has_newcomers()) peers->admit_newcomers();
  for (const auto& inlet : peers->inlets()) {
    inlet->read_notes();
    inlet->unpaired.drop(context, [&](const Arrival& arrival) {
      if (arrival.wants_reply) inlet->replies.post(Reply{arrival.announcement.id, Answer::kDone});
      inlet->close(arrival);
    });
  }
}

bool settle_receives() {
  // Looking for a far announcement may enter Open MPI's loop, and so come back here.
  if (std::exchange(receives.is_settling, true)) return true;
  std::vector<Posted*>& unsettled = receives.unsettled;
  if (receives.complete.load() != nullptr) {
    const auto known = static_cast<ptrdiff_t>(unsettled.size());
    for (Posted* posted = receives.complete.exchange(nullptr); posted != nullptr;
         posted = posted->next_complete) {
      unsettled.push_back(posted);
    }
    std::reverse(unsettled.begin() + known, unsettled.end());
  }
  size_t kept = 0;
  for (Posted* const posted : unsettled) {
    if (!settle(*posted)) unsettled[kept++] = posted;
  }
  unsettled.resize(kept);
  receives.is_settling = false;
  return kept != 0;
}

void look_for_missed_completions() {
  for (Posted& posted : receives.posted) {
    if (posted.carrier != nullptr && !posted.is_complete && beneath.is_complete(posted.carrier))
      queue_complete(posted);
  }
}

bool foresee_matches() {
  // This bounds the time of a turn. The later receives come up as the earlier ones end.
  constexpr size_t kMostTried = 256;
  size_t tried = 0;
  for (Posted& posted : receives.posted) {
    if (!posted.on_device || posted.is_paired || posted.is_cancelled ||
        posted.message->tag == MPI_ANY_TAG || !posted.is_near) {
      continue;
    }
    if (!foresee(posted) && ++tried == kMostTried) break;
  }
  return tried != 0;
}

void drop_receives() {
  receives.posted.clear();
  receives.spare.clear();
  receives.complete = nullptr;
  receives.unsettled.clear();
  receives.probed.clear();
}

}  // namespace rondo::pml

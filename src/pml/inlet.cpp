#include "pml/inlet.h"

namespace rondo::pml {

void Inlet::read_notes() {
  drain(channel_.notes, [&](uint32_t kind, Span<const std::byte> bytes) {
    read(static_cast<NoteKind>(kind), bytes);
  });
}

Arrival* Inlet::arrival_of(uint64_t id) const {
  const auto found = open_.find(id);
  return found != open_.end() ? found->second.get() : nullptr;
}

void Inlet::read(NoteKind kind, Span<const std::byte> bytes) {
  if (kind == NoteKind::kProof) return proofs.add(note_in<Proof>(bytes));
  if (kind == NoteKind::kAnnouncement) {
    const auto note = note_in<Announcement>(bytes);
    std::shared_ptr<Arrival> arrival;
    if (note.id != 0) {
      arrival = open_[note.id] =
          std::allocate_shared<Arrival>(Recycler<Arrival>(), Arrival{note, this});
    }
    return unpaired.add({{note.context, process_, note.tag}, std::move(arrival)});
  }
  // The other notes begin with an id.
  Arrival* const arrival = arrival_of(note_in<uint64_t>(bytes));
  if (arrival == nullptr) return;
  if (kind == NoteKind::kOffer) {
    arrival->offers.push_back(note_in<Offer>(bytes));
  } else if (kind == NoteKind::kNotice) {
    (note_in<Notice>(bytes).has_failed != 0 ? arrival->has_failed : arrival->has_no_offer) = true;
  } else if (kind == NoteKind::kData && bytes.size() > sizeof(Data)) {
    arrival->data.insert(arrival->data.end(), bytes.begin() + sizeof(Data), bytes.end());
    arrival->wants_reply = note_in<Data>(bytes).wants_reply != 0;
  }
}

// In this order: whatever was sent before that marker had been tallied by then.
bool Inlet::has_clear_way(const Arrival& arrival) const {
  const size_t tally = Channel::tally_of(arrival.announcement.tag);
  return channel_.last_marked.load(std::memory_order_acquire) >= arrival.announcement.id &&
         channel_.tallies[tally].load() == tallies_[tally].load();
}

}  // namespace rondo::pml

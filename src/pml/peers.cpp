#include "pml/peers.h"

#include <sstream>

#include "base/log.h"
#include "base/test_switches.h"
#include "coll/glue.h"
#include "coll/pml_hooks.h"
#include "engine/lock.h"

namespace rondo::pml {
namespace {

// An inbox begins with the number of senders that have joined, then who has each seat, plus 1.
// Their channels follow.
class InboxView {
 public:
  static size_t bytes(uint32_t seats) { return head_bytes(seats) + seats * sizeof(Channel); }

  InboxView(const net::Segment& inbox, uint32_t seats) : data_(inbox.data()), seats_(seats) {}

  std::atomic<uint32_t>& holder(uint32_t seat) const { return words()[1 + seat]; }
  Channel& channel(uint32_t seat) const {
    return reinterpret_cast<Channel*>(data_ + head_bytes(seats_))[seat];
  }
  Channel& take_seat(int process) const {
    uint32_t seat = words()[0];
    do {
      if (seat >= seats_) throw NeedsFallback(Fallback::k_shared_memory, "an inbox is full");
    } while (!words()[0].compare_exchange_weak(seat, seat + 1));
    holder(seat) = static_cast<uint32_t>(process) + 1;
    return channel(seat);
  }

 private:
  static size_t head_bytes(uint32_t seats) {
    return round_up((1 + seats) * sizeof(uint32_t), alignof(Channel));
  }
  std::atomic<uint32_t>* words() const { return reinterpret_cast<std::atomic<uint32_t>*>(data_); }

  std::byte* data_;
  uint32_t seats_;
};

// Empty if there is none.
std::string post_of(int process) {
  const std::unique_ptr<char, void (*)(void*)> text(rondo_inbox_of(process), std::free);
  return text ? text.get() : "";
}

}  // namespace

Peers::Peers()
    : self_(rondo_rank_in_job()), seats_(static_cast<uint32_t>(rondo_processes_on_node())) {
  std::ostringstream post;
  try {
    inbox_ = std::make_unique<net::Segment>(InboxView::bytes(seats_));
    post << inbox_->address().lender << ' ' << inbox_->address().token << ' ' << seats_;
  } catch (const NeedsFallback& trouble) {
    notice(trouble.reason(), trouble.what());
    post << "none";
  }
  rondo_post_inbox(post.str().c_str());
}

void Peers::expect(int processes) { known_ = std::vector<Known>(static_cast<size_t>(processes)); }

bool Peers::is_on_node(int process) {
  if (process < 0) return false;
  std::optional<bool>& answer = known_[static_cast<size_t>(process)].is_on_node;
  if (!answer) {
    answer = process == self_ ||
             (pretended_node(process) == pretended_node(self_) && rondo_is_on_node(process));
  }
  return *answer;
}

bool Peers::takes_announcements(int process) {
  if (process < 0) return false;
  std::optional<bool>& answer = known_[static_cast<size_t>(process)].takes_announcements;
  if (!answer) answer = process == self_ || !post_of(process).empty();
  return *answer;
}

std::unique_ptr<Outlet> Peers::open_outlet(int process) {
  if (process == self_) {
    if (!inbox_) return nullptr;
    return std::make_unique<Outlet>(nullptr, InboxView(*inbox_, seats_).take_seat(self_));
  }
  net::SegmentAddress address{};
  uint32_t seats = 0;
  if (!is_on_node(process) ||
      !(std::istringstream(post_of(process)) >> address.lender >> address.token >> seats)) {
    return nullptr;
  }
  auto inbox = std::make_unique<net::Segment>(address, InboxView::bytes(seats));
  Channel& channel = InboxView(*inbox, seats).take_seat(self_);
  return std::make_unique<Outlet>(std::move(inbox), channel);
}

Outlet* Peers::join(int process) {
  const engine::Locked locked;
  Known& known = known_[static_cast<size_t>(process)];
  if (known.is_tried) return known.outlet;
  try {
    if (auto outlet = open_outlet(process))
      known.outlet = outlets_.emplace_back(std::move(outlet)).get();
  } catch (const NeedsFallback& trouble) {
    notice(trouble.reason(), trouble.what());
  }
  known.is_tried.store(true, std::memory_order_release);
  return known.outlet;
}

// A sender that has taken a seat and not yet put its name there has sent nothing.
void Peers::admit_newcomers() {
  const engine::Locked locked;
  const InboxView inbox(*inbox_, seats_);
  for (uint32_t seat = 0; seat < std::min(joined().load(), seats_); ++seat) {
    const uint32_t holder = inbox.holder(seat);
    if (holder == 0 || holder > known_.size() || known_[holder - 1].inlet != nullptr) continue;
    const int process = static_cast<int>(holder) - 1;
    inlets_.push_back(std::make_unique<Inlet>(inbox.channel(seat), process, process == self_));
    known_[holder - 1].inlet.store(inlets_.back().get(), std::memory_order_release);
    ++admitted_;
  }
}

}  // namespace rondo::pml

#include "pml/announced_send.h"

#include "pml/far.h"
#include "pml/progress.h"
#include "pml/proofs.h"
#include "pml/send.h"

namespace rondo::pml {
namespace {

constexpr uint64_t kMostSmallBytes = 64 << 10;
// Packing a larger message before it is matched would hold scratch for who knows how long.
constexpr uint64_t kMostBytesPackedAhead = uint64_t{4} << 20;
constexpr uint64_t kWindowBytes = uint64_t{8} << 20;
constexpr size_t kWindowsInFlight = 2;

uint64_t last_send_id = 0;
// Never destroyed, as MPI_Finalize may run from an exit handler.
auto& sends_by_id = *new ByMessageId<AnnouncedSend*>;

// How long a send that must not depend on its receive waits for that, before it takes the slower
// way through the host. An exchange of many messages has more to lose.
Clock::duration patience() {
  constexpr size_t kMostCounted = 100;
  return std::chrono::microseconds(20 + 10 * std::min(transfers_under_way(), kMostCounted));
}

}  // namespace

void deliver_reply(const Reply& reply) {
  const auto found = sends_by_id.find(reply.id);
  if (found != sends_by_id.end()) found->second->hear(reply);
}

AnnouncedSend::AnnouncedSend(MPI_Request its_request, Outgoing outgoing, Outlet* outlet)
    : Transfer(its_request),
      out_(std::move(outgoing)),
      outlet_(outlet),
      id_(++last_send_id),
      is_small_(outlet != nullptr &&
                out_.message.bytes <= std::max<uint64_t>(kMostSmallBytes, settings.eager_limit)) {
  sends_by_id.emplace(id_, this);
}

AnnouncedSend::~AnnouncedSend() {
  withdraw();
  sends_by_id.erase(id_);
}

void AnnouncedSend::start(bool may_offer) {
  static const std::byte kFarMarker[kFarMarkerBytes] = {};
  const RondoMessage& message = out_.message;
  const Announcement announcement{id_, beneath.context_id(message.communicator), message.bytes,
                                  message.tag, is_small_};
  if (outlet_ == nullptr) {
    far::expect_reply(message);
    far::announce(message, announcement);
    return marker_.send(aside(message, message.tag, kFarMarker, kFarMarkerBytes));
  }
  outlet_->notes.post(announcement);
  // Before the marker, so that the receiver finds an offer when it looks.
  may_offer ? go_to(&AnnouncedSend::offer_buffer) : give_up_offers();
  advance({false, {}});
  marker_.send(aside(message, message.tag, nullptr, kNearMarkerBytes));
  outlet_->channel().last_marked.store(id_, std::memory_order_release);
}

void AnnouncedSend::hear(const Reply& reply) {
  if (step_ == nullptr) return;
  const bool offers = outcome.error == MPI_SUCCESS && !host_copy_;
  is_matched_ = true;
  switch (reply.answer) {
    case Answer::kMatched: break;
    case Answer::kTaken:
      if (!windows_.empty()) windows_.pop_front();
      break;
    case Answer::kUnmappable:
      if (offers) go_to(&AnnouncedSend::offer_windows);
      break;
    case Answer::kUnreachable:
      if (outlet_ != nullptr) outlet_->note_unreachable();
      [[fallthrough]];
    case Answer::kThroughHost:
      if (is_small_) {
        if (offers) go_to(&AnnouncedSend::send_in_notes);
        break;
      }
      stream_.emplace(
          out_.buffer,
          aside(out_.message, reply.tag, nullptr, std::min(reply.bytes, out_.message.bytes)), true);
      if (!offers) stream_->fail(std::runtime_error("its data could not be read"));
      go_to(&AnnouncedSend::send_as_stream);
      break;
    case Answer::kDone: go_to(nullptr);
  }
}

bool AnnouncedSend::advance(const Turn& turn) {
  try {
    while (step_ != nullptr && out_.gate.is_open() && (this->*step_)(turn)) {
    }
  } catch (const std::exception& error) {
    fail(error);
  }
  if (step_ != nullptr || !out_.buffer.is_quiet() || !turn.is_in_mpi || !marker_.is_done())
    return false;
  if (outcome.error == MPI_SUCCESS) outcome.error = marker_.outcome().error;
  return true;
}

bool AnnouncedSend::go_to(Step step) {
  step_ = step;
  return true;
}

// The receiver may still read an offer, or ask for a stream, so the send lasts until its reply.
void AnnouncedSend::fail(const std::exception& error) {
  const bool is_first = outcome.error == MPI_SUCCESS;
  if (is_first) outcome.error = code_for("a send", error);
  out_.gate = {};
  if (step_ == &AnnouncedSend::send_as_stream && stream_->has_begun()) {
    go_to(nullptr);
  } else if (stream_) {
    stream_->fail(error);
  } else {
    if (outlet_ != nullptr && is_first) outlet_->notes.post(Notice{id_, true});
    withdraw();
    go_to(is_small_ && !has_offered_ ? nullptr : &AnnouncedSend::await_reply);
  }
}

bool AnnouncedSend::give_up_offers() {
  if (is_small_) return go_to(&AnnouncedSend::send_in_notes);
  outlet_->notes.post(Notice{id_, false});
  return go_to(&AnnouncedSend::await_reply);
}

bool AnnouncedSend::offer_buffer(const Turn& /*turn*/) {
  try {
    if (!out_.buffer.suits_kernels()) return give_up_offers();
    prove_context();
    Offer offer{};
    if (!describe_buffer(offer)) {
      // A kernel would wait for a shared GPU to switch to this process. A copy to the host does
      // not.
      const bool is_quicker_copied =
          is_small_ && out_.message.is_contiguous && out_.buffer.context()->is_time_sliced();
      return is_quicker_copied ? give_up_offers() : go_to(&AnnouncedSend::offer_windows);
    }
    path = out_.copy ? Path::kScratch : Path::kKernel;
    return post(offer) ? go_to(&AnnouncedSend::await_reply) : give_up_offers();
  } catch (const NeedsFallback& trouble) {
    explain(trouble);
    return give_up_offers();
  }
}

void AnnouncedSend::prove_context() {
  cuda::Context& context = *out_.buffer.context();
  if (outlet_->is_to_self() || outlet_->proven_context == context.id()) return;
  outlet_->notes.post(proof_in(context));
  outlet_->proven_context = context.id();
}

// False unless the receiver can map it.
bool AnnouncedSend::describe_buffer(Offer& offer) {
  const kernels::Cursor start = out_.buffer.cursor_at(0);
  offer.bytes = out_.message.bytes;
  offer.origin = start.origin;
  offer.layout = start.layout;
  offer.is_scratch = static_cast<bool>(out_.copy);
  if (outlet_->is_to_self()) return true;
  if (start.layout.pieces != 0 || (!out_.copy && out_.buffer.region() == nullptr)) return false;
  offer.region = out_.copy ? region_of(*out_.buffer.context(), out_.copy) : *out_.buffer.region();
  offer.origin -= offer.region.base;
  return true;
}

// False if it is eager, and there is no place for its claim.
bool AnnouncedSend::post(Offer offer) {
  const bool is_eager = !is_matched_ && out_.message.mode != kRondoSynchronous &&
                        out_.message.bytes <= settings.eager_limit;
  if (is_eager) {
    std::atomic<uint64_t>& claim = outlet_->channel().claim_of(id_);
    if (claim.load(std::memory_order_relaxed) != 0) return false;
    claim.store(id_, std::memory_order_relaxed);
  }
  offer.id = id_;
  offer.context = out_.buffer.context()->id();
  offer.is_final = !is_eager;
  outlet_->notes.post(offer);
  may_withdraw_ = is_eager;
  has_offered_ = true;
  return true;
}

// False if the receiver has claimed the offer, or there is none to withdraw.
bool AnnouncedSend::withdraw() {
  if (!std::exchange(may_withdraw_, false) || !outlet_->channel().take_claim(id_)) return false;
  has_offered_ = false;
  return true;
}

// Returns whether it has added one. Throws NeedsFallback if waiting would not help.
bool AnnouncedSend::pack_window() {
  const uint64_t left = out_.message.bytes - packed_;
  if (left == 0 || windows_.size() == kWindowsInFlight) return false;
  cuda::Context& context = *out_.buffer.context();
  cuda::ScratchPool& scratch = context.resources().scratch;
  if (!is_matched_ && (out_.message.bytes > kMostBytesPackedAhead || scratch.is_half_lent())) {
    if (is_small_) throw NeedsFallback(Fallback::k_limit, "unmatched messages hold the scratch");
    return false;
  }
  Window window{};
  try {
    window.scratch = scratch.lend(is_small_ ? left : std::min(left, kWindowBytes),
                                  is_small_ ? left : std::min(left, kMostSmallBytes));
  } catch (const NeedsFallback&) {
    if (windows_.empty()) throw;
    return false;
  }
  window.offer.bytes = std::min(left, window.scratch.bytes());
  window.offer.is_scratch = true;
  window.offer.region = region_of(context, window.scratch);
  window.offer.origin = window.scratch.address() - window.offer.region.base;
  window.packing =
      out_.buffer.copy_to({window.scratch.address(), 0, {}}, packed_, window.offer.bytes);
  packed_ += window.offer.bytes;
  windows_.push_back(std::move(window));
  return true;
}

bool AnnouncedSend::offer_windows(const Turn& /*turn*/) {
  path = Path::kScratch;
  try {
    pack_window();
  } catch (const NeedsFallback& trouble) {
    explain(trouble);
    return give_up_offers();
  }
  for (Window& window : windows_) {
    if (window.is_offered) continue;
    if (!is_done(window.packing)) return false;
    if (!post(window.offer)) return give_up_offers();
    window.is_offered = true;
  }
  return packed_ == out_.message.bytes && go_to(&AnnouncedSend::await_reply);
}

// Many programs rely on a small send's returning before its receive is posted.
bool AnnouncedSend::await_reply(const Turn& turn) {
  if (!may_withdraw_ || !turn.is_in_mpi) return false;
  if (!patience_ends_) patience_ends_ = turn.now + patience();
  return turn.now >= *patience_ends_ && withdraw() && go_to(&AnnouncedSend::send_in_notes);
}

bool AnnouncedSend::send_in_notes(const Turn& /*turn*/) {
  const uint64_t bytes = out_.message.bytes;
  if (!host_copy_) {
    withdraw();
    path = Path::kStaged;
    host_copy_.emplace(bytes).note_written(bytes);
    download_.emplace(out_.buffer, host_copy_->data(), bytes, true);
  }
  if (!download_->advance()) return false;
  const bool awaits_match = out_.message.mode == kRondoSynchronous && !is_matched_;
  for (uint64_t sent = 0; sent < bytes; sent += Data::kMostBytes) {
    outlet_->notes.post(Data{id_, awaits_match},
                        {host_copy_->data() + sent, std::min(bytes - sent, Data::kMostBytes)});
  }
  return go_to(awaits_match ? &AnnouncedSend::await_reply : nullptr);
}

bool AnnouncedSend::send_as_stream(const Turn& turn) {
  path = stream_->passes_through_host() ? Path::kStaged : Path::kPassed;
  return turn.is_in_mpi && stream_->advance() && go_to(nullptr);
}

}  // namespace rondo::pml

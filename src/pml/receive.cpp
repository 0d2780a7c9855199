#include "pml/receive.h"

#include "pml/far.h"
#include "pml/peers.h"

namespace rondo::pml {

Receive::Receive(MPI_Request its_request, const RondoMessage& message, Buffer buffer)
    : Transfer(its_request), message_(message), buffer_(std::move(buffer)) {
  if (buffer_.context() == nullptr) return;
  gate_ = Gate(*buffer_.context());
  expected_.emplace();
}

// The PML would write to the buffer without waiting for the program's stream.
RondoMessage Receive::prepare_landing() {
  const uint64_t bytes = message_.bytes;
  if (buffer_.plain_bytes() != nullptr && gate_.is_open())
    return with_bytes(message_, buffer_.plain_bytes(), bytes);
  if (beneath.is_cuda_aware && !peers->is_on_node(message_.process) &&
      bytes <= parameters.scratch_size / 4 && buffer_.suits_kernels()) {
    try {
      cuda::ScratchPool& scratch = buffer_.context()->resources().scratch;
      if (!scratch.is_half_lent()) device_landing_ = scratch.lend(bytes, bytes);
    } catch (const NeedsFallback& trouble) {
      explain(trouble);
    }
  }
  if (device_landing_)
    return with_bytes(message_, reinterpret_cast<void*>(device_landing_.address()), bytes);
  return with_bytes(message_, host_landing_.emplace(bytes).data(), bytes);
}

bool Receive::land(const RondoOutcome& plain) {
  outcome = plain;
  expected_.reset();
  is_confirmed_ = true;
  const bool has_data = plain.bytes != 0 && !plain.is_cancelled &&
                        (plain.error == MPI_SUCCESS || plain.error == MPI_ERR_TRUNCATE);
  if (!has_data) return false;
  wanted_ = std::min(plain.bytes, message_.bytes);
  path = host_landing_ ? Path::kStaged : Path::kPassed;
  if (host_landing_) host_landing_->note_written(wanted_);
  return host_landing_ || device_landing_;
}

void Receive::pair(std::shared_ptr<Arrival> arrival, int source) {
  arrival_ = std::move(arrival);
  const Announcement& announcement = arrival_->announcement;
  message_.peer = outcome.source = source;
  outcome.tag = announcement.tag;
  outcome.bytes = announcement.bytes;
  if (announcement.bytes > message_.bytes) outcome.error = MPI_ERR_TRUNCATE;
  wanted_ = std::min(announcement.bytes, message_.bytes);
  owes_reply_ = true;
  if (arrival_->inlet != nullptr && announcement.is_small == 0 && arrival_->offers.empty())
    reply({0, Answer::kMatched});
}

bool Receive::advance(const Turn& turn) {
  try {
    while (step_ != nullptr && gate_.is_open() && (this->*step_)(turn)) {
    }
  } catch (const std::exception& error) {
    outcome.error = code_for("a receive", error);
    go_to(nullptr);
  }
  if (step_ != nullptr || !buffer_.is_quiet()) return false;
  if (arrival_ && (arrival_->inlet != nullptr || turn.is_in_mpi)) {
    if (owes_reply_ && arrival_->wants_reply) reply({0, Answer::kDone});
    if (arrival_->inlet != nullptr) arrival_->inlet->close(*arrival_);
    arrival_.reset();
  }
  return !arrival_ && is_confirmed_;
}

bool Receive::go_to(Step step) {
  if (step != &Receive::take_offers) expected_.reset();
  step_ = step;
  return true;
}

void Receive::reply(Reply reply) {
  reply.id = arrival_->announcement.id;
  arrival_->inlet != nullptr ? arrival_->inlet->replies.post(reply) : far::reply(message_, reply);
}

bool Receive::check_room(const Turn& /*turn*/) {
  if (wanted_ == 0) return go_to(nullptr);
  buffer_.limit_to(wanted_);
  if (arrival_) {
    const bool pulls = arrival_->inlet != nullptr && buffer_.suits_kernels();
    return pulls ? go_to(&Receive::take_offers) : refuse(Answer::kThroughHost);
  }
  if (device_landing_) return go_to(&Receive::unpack_landing);
  upload_.emplace(buffer_, host_landing_->data(), wanted_, false);
  return go_to(&Receive::upload);
}

bool Receive::unpack_landing(const Turn& /*turn*/) {
  if (pulls_.empty()) {
    if (!buffer_.suits_kernels()) throw Error(ErrorKind::kDevice, "its datatype is out of reach");
    pulls_.push_back({nullptr, buffer_.copy_from({device_landing_.address(), 0, {}}, 0, wanted_)});
  }
  return is_done(pulls_.front().work) && go_to(nullptr);
}

// Throws NeedsFallback.
kernels::Cursor Receive::source_of(const Offer& offer, cuda::Mapping& mapping) const {
  cuda::Context& context = *buffer_.context();
  if (arrival_->inlet->is_from_self()) {
    if (offer.context != context.id()) throw NeedsFallback(Fallback::k_mixed, "");
    return {offer.origin, 0, offer.layout};
  }
  const bool is_contiguous = engine::is_contiguous(offer.layout);
  if (offer.layout.pieces != 0 || offer.layout.axis_count > Layout::kMaxAxes ||
      offer.origin + (is_contiguous ? offer.bytes : 0) > offer.region.size) {
    throw Error(ErrorKind::kLibrary, "a peer's offer lies outside its allocation");
  }
  mapping = context.resources().mappings.open(offer.region);
  return {mapping->address() + offer.origin, 0, offer.layout};
}

// False if it has to wait. Throws NeedsFallback.
bool Receive::pull(const Offer& offer) {
  Inlet& inlet = *arrival_->inlet;
  if (!inlet.is_from_self() && !inlet.proofs.is_proven(offer.context, *buffer_.context()))
    return false;
  Pull next;
  kernels::Cursor source{};
  try {
    source = source_of(offer, next.mapping);
  } catch (const cuda::Unmappable&) {
    if (offer.is_scratch != 0) throw;
    reply({0, Answer::kUnmappable});
    return true;
  }
  const uint64_t bytes = std::min(offer.bytes, wanted_ - pulled_);
  next.work = buffer_.copy_from(source, pulled_, bytes);
  pulls_.push_back(std::move(next));
  pulled_ += bytes;
  path = offer.is_scratch != 0 ? Path::kScratch : Path::kKernel;
  expected_.reset();
  return true;
}

bool Receive::take_offers(const Turn& /*turn*/) {
  if (arrival_->has_failed) throw Error(ErrorKind::kDevice, "its send failed");
  if (!arrival_->data.empty()) return go_to(&Receive::await_notes);
  for (; !pulls_.empty() && is_done(pulls_.front().work); pulls_.erase(pulls_.begin())) {
    if (pulled_ == wanted_ && pulls_.size() == 1) return go_to(nullptr);
    reply({0, Answer::kTaken});
  }
  for (ShortList<Offer>& offers = arrival_->offers; !offers.empty() && pulled_ < wanted_;
       offers.erase(offers.begin())) {
    Offer& offer = offers.front();
    if (offer.is_final == 0 && !arrival_->inlet->channel().take_claim(offer.id))
      return go_to(&Receive::await_notes);
    offer.is_final = true;
    try {
      if (!pull(offer)) return false;
    } catch (const NeedsFallback& trouble) {
      explain(trouble);
      return refuse(trouble.reason() == Fallback::k_ipc ? Answer::kUnreachable
                                                        : Answer::kThroughHost);
    }
  }
  return arrival_->has_no_offer && pulled_ < wanted_ && refuse(Answer::kThroughHost);
}

bool Receive::refuse(Answer answer) {
  refusal_ = answer;
  return go_to(&Receive::ask_for_host);
}

// The message starts again from its first byte.
bool Receive::ask_for_host(const Turn& turn) {
  if (!buffer_.is_quiet()) return false;
  if (arrival_->announcement.is_small != 0) {
    if (arrival_->data.empty()) reply({0, refusal_});
    return go_to(&Receive::await_notes);
  }
  if (!turn.is_in_mpi) return false;
  lane_ = Lane::try_take(message_);
  if (!lane_) return false;
  reply({0, refusal_, lane_->tag(), wanted_});
  owes_reply_ = false;
  stream_.emplace(buffer_, aside(message_, lane_->tag(), nullptr, wanted_), false);
  if (buffer_.context() != nullptr)
    path = stream_->passes_through_host() ? Path::kStaged : Path::kPassed;
  return go_to(&Receive::take_stream);
}

bool Receive::await_notes(const Turn& /*turn*/) {
  if (arrival_->has_failed) throw Error(ErrorKind::kDevice, "its send failed");
  if (arrival_->data.size() < arrival_->announcement.bytes) return false;
  if (buffer_.context() != nullptr) path = Path::kStaged;
  upload_.emplace(buffer_, arrival_->data.data(), wanted_, false);
  return go_to(&Receive::upload);
}

bool Receive::upload(const Turn& /*turn*/) { return upload_->advance() && go_to(nullptr); }

bool Receive::take_stream(const Turn& turn) {
  return turn.is_in_mpi && stream_->advance() && go_to(nullptr);
}

}  // namespace rondo::pml

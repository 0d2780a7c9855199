#include "pml/stream.h"

#include <set>

namespace rondo::pml {
namespace {

// Never destroyed, as MPI_Finalize may run from an exit handler.
auto& lanes_in_use = *new std::set<Lane::Key>;

}  // namespace

std::unique_ptr<Lane> Lane::try_take(const RondoMessage& from) {
  for (const int tag : kStreamTags) {
    const Key key{from.communicator, from.peer, tag};
    if (lanes_in_use.insert(key).second) return std::make_unique<Lane>(key);
  }
  return nullptr;
}

Lane::~Lane() { lanes_in_use.erase(key_); }

void Stream::fail(const std::exception& error) {
  if (!failure_) failure_.emplace(ErrorKind::kDevice, error.what());
}

bool Stream::advance() {
  if (next_ < terms_.bytes && chunks_.size() < kChunksInFlight) start(chunks_.emplace_back());
  // In order, since the chunks all have one tag.
  for (Chunk& chunk : chunks_) {
    if (!chunk.is_halfway && !pass_halfway(chunk)) break;
  }
  while (!chunks_.empty() && chunks_.front().is_halfway &&
         (sends_ ? wire_has_ended(chunks_.front()) : copy_has_ended(chunks_.front()))) {
    chunks_.pop_front();
  }
  if (next_ < terms_.bytes || !chunks_.empty()) return false;
  if (failure_) throw Error(*failure_);
  return true;
}

void Stream::start(Chunk& chunk) {
  chunk.offset = next_;
  chunk.bytes = std::min(chunk_bytes_for(terms_.bytes), terms_.bytes - next_);
  next_ += chunk.bytes;
  if (passes_through_host()) chunk.memory.emplace(buffer_.context(), chunk.bytes);
  sends_ ? start_copy(chunk) : chunk.request.receive(message_of(chunk));
}

bool Stream::pass_halfway(Chunk& chunk) {
  if (sends_ ? !copy_has_ended(chunk) : !wire_has_ended(chunk)) return false;
  if (sends_) {
    if (failure_) chunk.bytes = 0;
    chunk.request.send(message_of(chunk));
  } else {
    if (chunk.request.outcome().bytes != chunk.bytes) fail(std::runtime_error("its send failed"));
    start_copy(chunk);
  }
  chunk.is_halfway = true;
  return true;
}

void Stream::start_copy(Chunk& chunk) {
  try {
    if (chunk.memory && !failure_)
      chunk.work = buffer_.copy(*chunk.memory, chunk.offset, chunk.bytes, sends_);
  } catch (const std::exception& error) {
    fail(error);
  }
}

bool Stream::copy_has_ended(Chunk& chunk) {
  try {
    return is_done(chunk.work);
  } catch (const Error& error) {
    fail(error);
    return true;
  }
}

bool Stream::wire_has_ended(Chunk& chunk) {
  if (!chunk.request.is_done()) return false;
  if (chunk.request.outcome().error != MPI_SUCCESS) fail(Refused(chunk.request.outcome().error));
  return true;
}

RondoMessage Stream::message_of(const Chunk& chunk) const {
  std::byte* const data =
      chunk.memory ? chunk.memory->data() : buffer_.plain_bytes() + chunk.offset;
  return with_bytes(terms_, data, chunk.bytes);
}

}  // namespace rondo::pml

// A message that the PML beneath carries in chunks, so that copies to and from the GPUs overlap
// with the wire. Its receiver asks for it once it is matched, and chooses the tag.
#pragma once

#include "pml/beneath.h"
#include "pml/host_copy.h"

namespace rondo::pml {

// The right to one of kStreamTags, for chunks from one rank of one communicator.
class Lane {
 public:
  // Null if all are in use.
  static std::unique_ptr<Lane> try_take(const RondoMessage& from);

  using Key = std::tuple<MPI_Comm, int, int>;
  explicit Lane(Key key) : key_(std::move(key)) {}
  ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  int tag() const { return std::get<2>(key_); }

 private:
  Key key_;
};

class Stream {
 public:
  // `terms` has the other rank, the tag and the bytes.
  Stream(Buffer& buffer, const RondoMessage& terms, bool sends)
      : buffer_(buffer), terms_(terms), sends_(sends) {}

  // True when the last chunk is through. After a failure the chunks still go, empty or to be thrown
  // away, so that the other end is not left waiting. This then throws Error in place of true.
  bool advance();
  void fail(const std::exception& error);

  bool has_begun() const { return next_ != 0; }
  bool passes_through_host() const { return buffer_.plain_bytes() == nullptr; }

 private:
  struct Chunk {
    uint64_t offset = 0;
    uint64_t bytes = 0;
    std::optional<HostChunk> memory;  // none if the PML works on the buffer itself
    Work work;
    Request request;
    // Past the first of its two steps: the copy at the sender, and the wire at the receiver.
    bool is_halfway = false;
  };

  void start(Chunk& chunk);
  bool pass_halfway(Chunk& chunk);
  void start_copy(Chunk& chunk);
  bool copy_has_ended(Chunk& chunk);
  bool wire_has_ended(Chunk& chunk);
  RondoMessage message_of(const Chunk& chunk) const;

  Buffer& buffer_;
  RondoMessage terms_;
  bool sends_;
  uint64_t next_ = 0;
  std::list<Chunk> chunks_;
  std::optional<Error> failure_;
};

}  // namespace rondo::pml

// What the two ends of a message tell each other. A sender names each message by an id.
#pragma once

#include "base/layout.h"
#include "cuda/context.h"
#include "pml/glue.h"

namespace rondo::pml {

enum class NoteKind : uint32_t { kAnnouncement = 1, kOffer, kData, kNotice, kProof, kReply };

struct Announcement {
  static constexpr NoteKind kKind = NoteKind::kAnnouncement;

  uint64_t id;  // 0 if the message is plain
  RondoContextId context;
  uint64_t bytes;
  int32_t tag;
  // If kernels cannot serve it, a small message comes in Data notes, and any other as a stream.
  uint32_t is_small;
};

// Where the receiver's kernel can read the next bytes of a message.
struct Offer {
  static constexpr NoteKind kKind = NoteKind::kOffer;

  uint64_t id;
  uint64_t bytes;
  uint64_t context;   // the id of the sender's
  uint32_t is_final;  // otherwise the sender may withdraw it, until the receiver claims it
  uint32_t is_scratch;
  cuda::Region region;
  uint64_t origin;  // in the region or, from a rank to itself, an address
  Layout layout;
};

// The next bytes of a small message follow this note.
struct Data {
  static constexpr NoteKind kKind = NoteKind::kData;
  static constexpr size_t kMostBytes = 8 << 10;

  uint64_t id;
  uint64_t wants_reply;
};

// No further offer will come.
struct Notice {
  static constexpr NoteKind kKind = NoteKind::kNotice;

  uint64_t id;
  uint64_t has_failed;
};

// Precedes the first offer from a context. A driver may grant a mapping through which nothing
// arrives, so a receiver on another GPU first reads this pattern.
struct Proof {
  static constexpr NoteKind kKind = NoteKind::kProof;

  uint64_t context;
  cuda::GpuId gpu;
  cuda::Region region;
  uint64_t offset;
  uint64_t pattern;
};

enum class Answer : uint32_t {
  kMatched,      // so it is worth packing
  kTaken,        // the oldest offer has been read
  kUnmappable,   // offer it again, in scratch
  kThroughHost,  // the receiver's kernels cannot serve this message
  kUnreachable,  // nor, it seems, any other from this sender
  kDone          // the receiver needs nothing more
};

struct Reply {
  static constexpr NoteKind kKind = NoteKind::kReply;

  uint64_t id;
  Answer answer;
  // For a stream: its tag, and as many of the bytes as the receiver has room for.
  int32_t tag = 0;
  uint64_t bytes = 0;
};

}  // namespace rondo::pml

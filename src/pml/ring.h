// A queue of notes in shared memory, from one process to one other. A writer never waits: what does
// not fit stays in its backlog.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <vector>

#include "base/span.h"

namespace rondo::pml {

// It starts as zeros.
template <size_t kCapacity>
struct Ring {
  static constexpr size_t kBytes = kCapacity;

  // Counts of bytes, which never wrap.
  alignas(64) std::atomic<uint64_t> written;
  alignas(64) std::atomic<uint64_t> read;
  alignas(64) std::atomic<bool> has_backlog;
  alignas(64) std::byte data[kBytes];
};

// Comes before each note. One of kind 0 pads the ring to its end, so that no note wraps.
struct Frame {
  uint32_t kind;
  uint32_t bytes;

  uint64_t size() const { return sizeof(Frame) + round_up(bytes, sizeof(Frame)); }
};

template <class Ring>
class RingWriter {
 public:
  explicit RingWriter(Ring& ring) : ring_(ring) {}

  template <class Note>
  bool try_post(const Note& note, Span<const std::byte> tail = {}) {
    return backlog_.empty() && write(kind_of<Note>(), bytes_of(note), tail);
  }

  template <class Note>
  void post(const Note& note, Span<const std::byte> tail = {}) {
    if (try_post(note, tail)) return;
    const Span<const std::byte> head = bytes_of(note);
    Held& held = backlog_.emplace_back(Held{kind_of<Note>(), {head.begin(), head.end()}});
    held.bytes.insert(held.bytes.end(), tail.begin(), tail.end());
    ring_.has_backlog.store(true, std::memory_order_release);
  }

  // Returns whether the backlog is now empty.
  bool flush() {
    if (backlog_.empty()) return true;
    for (; !backlog_.empty(); backlog_.pop_front()) {
      if (!write(backlog_.front().kind, backlog_.front().bytes, {})) return false;
    }
    ring_.has_backlog.store(false, std::memory_order_release);
    return true;
  }

 private:
  struct Held {
    uint32_t kind;
    std::vector<std::byte> bytes;
  };

  template <class Note>
  static uint32_t kind_of() {
    return static_cast<uint32_t>(Note::kKind);
  }
  template <class Note>
  static Span<const std::byte> bytes_of(const Note& note) {
    return {reinterpret_cast<const std::byte*>(&note), sizeof(note)};
  }

  bool write(uint32_t kind, Span<const std::byte> head, Span<const std::byte> tail) {
    const Frame frame{kind, static_cast<uint32_t>(head.size() + tail.size())};
    const uint64_t to_end = Ring::kBytes - written_ % Ring::kBytes;
    const uint64_t padding = to_end < frame.size() ? to_end : 0;
    const uint64_t end = written_ + padding + frame.size();
    // Acquire: the reader has finished with the bytes that are now overwritten.
    if (end - read_ > Ring::kBytes) read_ = ring_.read.load(std::memory_order_acquire);
    if (end - read_ > Ring::kBytes) return false;
    if (padding != 0) put({0, static_cast<uint32_t>(padding - sizeof(Frame))});
    std::byte* const place = put(frame);
    std::memcpy(place, head.data(), head.size());
    if (!tail.empty()) std::memcpy(place + head.size(), tail.data(), tail.size());
    ring_.written.store(written_, std::memory_order_release);
    return true;
  }

  // Returns the place of its note.
  std::byte* put(const Frame& frame) {
    std::byte* const place = ring_.data + written_ % Ring::kBytes;
    std::memcpy(place, &frame, sizeof(frame));
    written_ += frame.size();
    return place + sizeof(frame);
  }

  Ring& ring_;
  uint64_t written_ = 0;
  uint64_t read_ = 0;  // when it was last looked at
  std::deque<Held> backlog_;
};

// Calls visit(kind, bytes) for each note that has come. A frame that leaves the ring is dropped.
template <class Ring, class Visit>
void drain(Ring& ring, const Visit& visit) {
  const uint64_t end = ring.written.load(std::memory_order_acquire);
  uint64_t at = ring.read.load(std::memory_order_relaxed);
  // The cache lines would otherwise come from the writer's core one by one.
  constexpr uint64_t kLineBytes = 64;
  for (uint64_t line = at; line < std::min(end, at + 64 * kLineBytes); line += kLineBytes)
    __builtin_prefetch(ring.data + line % Ring::kBytes);
  while (at < end) {
    const uint64_t offset = at % Ring::kBytes;
    Frame frame{};
    std::memcpy(&frame, ring.data + offset, sizeof(frame));
    if (frame.kind != 0 && offset + frame.size() <= Ring::kBytes)
      visit(frame.kind, Span<const std::byte>(ring.data + offset + sizeof(frame), frame.bytes));
    at += frame.size();
    ring.read.store(at, std::memory_order_release);
  }
}

// What a short note lacks is zero.
template <class Note>
Note note_in(Span<const std::byte> bytes) {
  Note note{};
  std::memcpy(&note, bytes.data(), std::min(sizeof(note), bytes.size()));
  return note;
}

}  // namespace rondo::pml

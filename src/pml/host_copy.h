// Copies a whole message between its buffer and pageable memory, through a few pinned chunks.
#pragma once

#include <cstring>
#include <list>

#include "pml/buffer.h"

namespace rondo::pml {

// Chunks are large enough to hide their overheads, and small enough that several overlap.
inline uint64_t chunk_bytes_for(uint64_t bytes) {
  uint64_t chunk = 128 << 10;
  while (chunk < bytes / 8 && chunk < (2U << 20)) chunk *= 2;
  return chunk;
}
constexpr size_t kChunksInFlight = 3;

class HostCopy {
 public:
  // The buffer must be quiet before this is destroyed.
  HostCopy(Buffer& buffer, std::byte* packed, uint64_t bytes, bool to_host)
      : buffer_(buffer), packed_(packed), bytes_(bytes), to_host_(to_host) {}
  ~HostCopy() { all_chunks -= chunks_.size(); }
  HostCopy(const HostCopy&) = delete;
  HostCopy& operator=(const HostCopy&) = delete;

  // True when it is complete. Unless the caller `blocks`, it waits while other copies hold many
  // chunks, so that thousands of messages do not each pin one. Throws Error.
  bool advance(bool blocks = false) {
    constexpr size_t kMostChunks = 32;
    if (buffer_.context() == nullptr) {
      buffer_.copy_runs(packed_, 0, bytes_, to_host_);
      return true;
    }
    for (; !chunks_.empty() && is_done(chunks_.front().work); chunks_.pop_front(), --all_chunks) {
      const Chunk& chunk = chunks_.front();
      if (to_host_) std::memcpy(packed_ + chunk.offset, chunk.memory.data(), chunk.bytes);
    }
    if (next_ < bytes_ && chunks_.size() < kChunksInFlight && (blocks || all_chunks < kMostChunks))
      start_chunk();
    return next_ == bytes_ && chunks_.empty();
  }

 private:
  struct Chunk {
    Chunk(cuda::Context* context, uint64_t its_offset, uint64_t its_bytes)
        : offset(its_offset), bytes(its_bytes), memory(context, its_bytes) {}

    uint64_t offset;
    uint64_t bytes;
    HostChunk memory;
    Work work;
  };

  void start_chunk() {
    Chunk& chunk = chunks_.emplace_back(buffer_.context(), next_,
                                        std::min(chunk_bytes_for(bytes_), bytes_ - next_));
    ++all_chunks;
    next_ += chunk.bytes;
    if (!to_host_) std::memcpy(chunk.memory.data(), packed_ + chunk.offset, chunk.bytes);
    chunk.work = buffer_.copy(chunk.memory, chunk.offset, chunk.bytes, to_host_);
  }

  static inline size_t all_chunks = 0;

  Buffer& buffer_;
  std::byte* packed_;
  uint64_t bytes_;
  bool to_host_;
  uint64_t next_ = 0;
  std::list<Chunk> chunks_;
};

}  // namespace rondo::pml

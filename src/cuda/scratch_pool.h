// Device memory that peers can map, lent to calls or to datatypes. It grows on demand up to a
// limit. Nobody waits for another's share, since calls on two communicators may start in opposite
// orders. So the last eighth is lent in small pieces, and a call that finds those gone falls back.
#pragma once

#include <list>
#include <map>
#include <memory>

#include "cuda/mappings.h"

namespace rondo::cuda {

class ScratchPool {
  struct Chunk {
    Owned<CUdeviceptr> memory;
    Allocation allocation;
    std::map<uint64_t, uint64_t> gaps;  // bytes by offset
  };

 public:
  static constexpr uint64_t kGrain = 512;

  class Lease {
   public:
    Lease() = default;
    Lease(Lease&& other) noexcept { *this = std::move(other); }
    Lease& operator=(Lease&& other) noexcept;
    ~Lease() { release(); }

    explicit operator bool() const { return context_ != nullptr; }
    const Context* context() const { return context_.get(); }
    const Allocation& allocation() const { return chunk_->allocation; }
    uint64_t address() const { return chunk_->allocation.base + offset_; }
    uint64_t bytes() const { return bytes_; }
    void release() {
      if (context_) give_back();
    }

   private:
    friend class ScratchPool;
    void give_back();

    std::shared_ptr<Context> context_;
    Chunk* chunk_ = nullptr;
    uint64_t offset_ = 0;
    uint64_t bytes_ = 0;
  };

  // With kZero, memory is zero when it is lent, and its user must leave it so.
  enum class Contents : uint8_t { kAny, kZero };

  ScratchPool(Context& context, uint64_t limit, Contents contents = Contents::kAny)
      : context_(context), limit_(limit), contents_(contents) {}

  // Between `least` and `wanted` bytes, rounded up to kGrain. Throws NeedsFallback.
  Lease lend(uint64_t wanted, uint64_t least);
  bool is_half_lent() const { return 2 * lent_bytes() >= capacity(); }
  // For a user that could not leave its share zero. Nothing is lent from then on.
  void spoil() { is_spoilt_ = true; }
  bool is_spoilt() const { return is_spoilt_; }

 private:
  uint64_t capacity() const { return std::max(limit_, kGpuPage); }
  uint64_t lent_bytes() const;
  Chunk* grow(uint64_t bytes);
  Lease take(Chunk& chunk, uint64_t offset, uint64_t bytes);

  Context& context_;
  uint64_t limit_;
  Contents contents_;
  bool is_spoilt_ = false;
  std::list<Chunk> chunks_;
  uint64_t total_bytes_ = 0;
};

}  // namespace rondo::cuda

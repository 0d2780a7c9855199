// Device memory that peers can map, lent to calls and datatypes. It grows on demand up to
// coll_rondo_scratch_size. Nobody waits for another's share, since calls on two communicators may
// start in opposite orders: when the pool is spent, a call goes on with a small piece.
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
    void release();

   private:
    friend class ScratchPool;
    std::shared_ptr<Context> context_;
    Chunk* chunk_ = nullptr;
    uint64_t offset_ = 0;
    uint64_t bytes_ = 0;
  };

  explicit ScratchPool(Context& context) : context_(context) {}

  // Between `least` and `wanted` bytes, rounded up to kGrain. Throws Declined.
  Lease lend(uint64_t wanted, uint64_t least);

 private:
  Chunk* grow(uint64_t bytes);
  Lease take(Chunk& chunk, uint64_t offset, uint64_t bytes);

  Context& context_;
  std::list<Chunk> chunks_;
  uint64_t total_bytes_ = 0;
};

}  // namespace rondo::cuda

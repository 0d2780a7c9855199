#include "cuda/scratch_pool.h"

#include <algorithm>

#include "base/span.h"

namespace rondo::cuda {
namespace {

constexpr uint64_t kSmallPiece = uint64_t{256} << 10;

uint64_t chunk_for(uint64_t bytes) {
  uint64_t size = kGpuPage;
  while (size < bytes) size *= 2;
  return size;
}

}  // namespace

ScratchPool::Lease& ScratchPool::Lease::operator=(Lease&& other) noexcept {
  release();
  context_ = std::move(other.context_);
  chunk_ = other.chunk_;
  offset_ = other.offset_;
  bytes_ = other.bytes_;
  return *this;
}

void ScratchPool::Lease::give_back() {
  auto& gaps = chunk_->gaps;
  const auto gap = gaps.emplace(offset_, bytes_).first;
  const auto join_next = [&](auto first) {
    const auto next = std::next(first);
    if (next == gaps.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    gaps.erase(next);
  };
  join_next(gap);
  if (gap != gaps.begin()) join_next(std::prev(gap));
  context_.reset();
}

ScratchPool::Lease ScratchPool::lend(uint64_t wanted, uint64_t least) {
  if (is_spoilt_) throw NeedsFallback(Fallback::k_memory, "a failed call has spoilt the scratch");
  least = round_up(least, kGrain);
  // Half at most, so that the pool can double its way up to this size within the limit.
  wanted = std::max(least, round_up(std::min(wanted, limit_ / 2), kGrain));
  const uint64_t small = std::max(least, std::min(wanted, kSmallPiece));
  const uint64_t for_large = capacity() - capacity() / 8;
  const uint64_t room = round_down(for_large - std::min(for_large, lent_bytes()), kGrain);
  wanted = std::min(wanted, std::max(room, small));

  Chunk* roomiest = nullptr;
  std::pair<uint64_t, uint64_t> largest_gap{};
  for (Chunk& chunk : chunks_) {
    for (const auto& [offset, bytes] : chunk.gaps) {
      if (bytes >= wanted) return take(chunk, offset, wanted);
      if (bytes <= largest_gap.second) continue;
      roomiest = &chunk;
      largest_gap = {offset, bytes};
    }
  }
  bool out_of_memory = false;
  for (uint64_t size = chunk_for(wanted); size >= small && size > largest_gap.second; size /= 2) {
    if (size < kGpuPage || size > capacity() - total_bytes_) continue;
    if (Chunk* chunk = grow(size)) return take(*chunk, 0, std::min(wanted, size));
    out_of_memory = true;
  }
  if (largest_gap.second >= small) return take(*roomiest, largest_gap.first, largest_gap.second);
  throw NeedsFallback(out_of_memory ? Fallback::k_memory : Fallback::k_limit,
                      "no room for " + std::to_string(small) + " bytes of scratch");
}

uint64_t ScratchPool::lent_bytes() const {
  uint64_t lent = total_bytes_;
  for (const Chunk& chunk : chunks_) {
    for (const auto& [offset, bytes] : chunk.gaps) lent -= bytes;
  }
  return lent;
}

ScratchPool::Chunk* ScratchPool::grow(uint64_t bytes) {
  const Scope scope(context_);
  CUdeviceptr address = 0;
  if (driver().cuMemAlloc(&address, bytes) != CUDA_SUCCESS) return nullptr;
  const Allocation allocation = locate_own(context_, address);
  Chunk chunk{{context_, address, driver().cuMemFree}, allocation, {{0, bytes}}};
  if (contents_ == Contents::kZero) zero(context_, address, bytes);
  total_bytes_ += bytes;
  chunks_.push_back(std::move(chunk));
  return &chunks_.back();
}

ScratchPool::Lease ScratchPool::take(Chunk& chunk, uint64_t offset, uint64_t bytes) {
  auto gap = chunk.gaps.extract(offset);
  if (gap.mapped() > bytes) {
    gap.key() += bytes;
    gap.mapped() -= bytes;
    chunk.gaps.insert(std::move(gap));
  }
  Lease lease;
  lease.context_ = context_.shared_from_this();
  lease.chunk_ = &chunk;
  lease.offset_ = offset;
  lease.bytes_ = bytes;
  return lease;
}

}  // namespace rondo::cuda

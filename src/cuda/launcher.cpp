#include "cuda/launcher.h"

#include <algorithm>
#include <cstring>

#include "base/counters.h"
#include "base/parameters.h"

namespace rondo::cuda {

using kernels::CombineBatch;
using kernels::kPackBytes;
using kernels::ReshapeBatch;

namespace {

template <class Batch>
uint32_t tiles_of(const Batch& batch) {
  return batch.job_count == 0 ? 0 : batch.job(batch.job_count - 1).end_tile;
}

// A single job needs no search, and is spared the division.
template <class Batch>
uint32_t tiles_each(const Batch& batch) {
  if (batch.job_count < 2) return 0;
  const uint32_t each = batch.job(0).end_tile;
  for (unsigned i = 1; i < batch.job_count; ++i) {
    if (batch.job(i).end_tile - batch.job(i - 1).end_tile != each) return 0;
  }
  return each;
}

}  // namespace

Launcher::Launcher(Context& context, const KernelModule& kernels, Stream stream)
    : context_(context),
      kernels_(kernels),
      stream_(context.streams().get(stream)),
      replays_(context) {
  void* host_word = nullptr;
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemAllocHost, &host_word, sizeof(Ticket));
  flag_ = {context, host_word, driver().cuMemFreeHost};
  *flag() = 0;

  CUdeviceptr counter = 0;
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemAlloc, &counter, sizeof(kernels::TicketCounter));
  counter_ = {context, counter, driver().cuMemFree};
  zero(context, counter, sizeof(kernels::TicketCounter));
}

Launcher& Launcher::behind_legacy() {
  if (twin_) return *twin_;
  const Scope scope(context_);
  twin_ = std::make_unique<Launcher>(context_, kernels_, Stream::kAfterLegacy);
  return *twin_;
}

bool Launcher::settle() {
  if (twin_ && !twin_->settle()) return false;
  if (last_ticket_ == settled_ticket_) return true;
  if (__atomic_load_n(flag(), __ATOMIC_ACQUIRE) < last_ticket_) return false;
  if (driver().cuStreamSynchronize(stream_) != CUDA_SUCCESS) return false;
  settled_ticket_ = last_ticket_;
  return true;
}

void Launcher::combine(Reduction reduction, uint64_t bytes, Span<uint64_t> addresses,
                       unsigned sources, bool prefix) {
  bytes_moved_ += bytes * addresses.size();
  // Misaligned stores cost far more than misaligned loads, which the cache absorbs. So a short job
  // of its own takes the bytes up to where the first destination is aligned.
  constexpr uint64_t kWorthAligning = 16 << 10;
  const uint64_t head = -addresses[sources] % kPackBytes;
  if (head != 0 && bytes >= kWorthAligning && head % extent_of(reduction.element) == 0) {
    add_combine_job(reduction, head, addresses, sources, prefix);
    for (uint64_t& address : addresses) address += head;
    bytes -= head;
  }
  add_combine_job(reduction, bytes, addresses, sources, prefix);
}

void Launcher::add_combine_job(Reduction reduction, uint64_t bytes, Span<uint64_t> addresses,
                               unsigned sources, bool prefix) {
  if (combines_.job_count == CombineBatch::kMaxJobs ||
      addresses_used_ + addresses.size() > CombineBatch::kMaxAddresses) {
    launch_combines(Ending::kSilent);
  }
  combine_kernel_ = kernel_for(reduction);

  kernels::CombineJob job{};
  job.bytes = bytes;
  job.first_address = static_cast<uint8_t>(addresses_used_);
  job.sources = static_cast<uint8_t>(sources);
  job.destinations = static_cast<uint8_t>(addresses.size() - sources);
  job.prefix = prefix;
  job.plain_nans = parameters.reproducible;
  uint64_t address_bits = 0;
  for (const uint64_t address : addresses) {
    addresses_[addresses_used_++] = address;
    address_bits |= address;
  }
  job.aligned = address_bits % kPackBytes == 0;
  job.in_words = (address_bits | bytes) % sizeof(uint32_t) == 0;
  job.end_tile = tiles_of(combines_) + static_cast<uint32_t>(divide_up(bytes, kTileBytes));
  combines_.entries[combines_.job_count++].job = job;
}

void Launcher::reshape(const kernels::Cursor& source, const kernels::Cursor& destination,
                       uint64_t bytes) {
  bytes_moved_ += 2 * bytes;
  if (reshapes_.job_count == ReshapeBatch::kMaxJobs) launch_reshapes(Ending::kSilent);
  const auto bits_of = [](const kernels::Cursor& at) {
    return at.origin | at.offset | at.layout.alignment;
  };
  const uint32_t word_bytes = alignment_of(bits_of(source) | bits_of(destination) | bytes);
  const uint32_t end_tile =
      tiles_of(reshapes_) +
      static_cast<uint32_t>(
          divide_up(bytes, uint64_t{word_bytes} * kernels::kThreads * kernels::kWordsPerThread));
  reshapes_.jobs[reshapes_.job_count++] = {source, destination, bytes, end_tile, word_bytes};
}

Ticket Launcher::submit(Recurs recurs) {
  const bool reshapes = reshapes_.job_count != 0;
  if (!reshapes && combines_.job_count == 0) return discard(), last_ticket_;
  recurs_ = recurs;
  if (reshapes && combines_.job_count != 0) launch_combines(Ending::kSilent);
  const auto launch_last = reshapes ? &Launcher::launch_reshapes : &Launcher::launch_combines;
  // In a large grid, counting the finished blocks costs more than an empty batch that follows it.
  // In a pipeline, the next stage hides that batch.
  const uint32_t most_counted_tiles = recurs == Recurs::kInAPipeline ? 512 : 2048;
  const uint32_t tiles = reshapes ? tiles_of(reshapes_) : tiles_of(combines_);
  if (std::min(tiles, most_blocks_) > most_counted_tiles) (this->*launch_last)(Ending::kSilent);
  (this->*launch_last)(Ending::kTicket);
  counters.bytes_moved.add(bytes_moved_);
  discard();
  return ++last_ticket_;
}

void Launcher::discard() {
  combines_.job_count = reshapes_.job_count = addresses_used_ = 0;
  bytes_moved_ = 0;
  recurs_ = Recurs::kMaybe;
  most_blocks_ = UINT32_MAX;
  interleaves_ = false;
}

void Launcher::launch_combines(Ending ending) {
  const size_t address_bytes = std::exchange(addresses_used_, 0) * sizeof(uint64_t);
  std::memcpy(&combines_.entries[combines_.job_count], addresses_.data(), address_bytes);
  launch(combine_kernel_, combines_,
         offsetof(CombineBatch, entries) + combines_.job_count * sizeof(combines_.entries[0]) +
             address_bytes,
         ending);
}

void Launcher::launch_reshapes(Ending ending) {
  launch(Kernel::kReshape, reshapes_,
         offsetof(ReshapeBatch, jobs) + reshapes_.job_count * sizeof(reshapes_.jobs[0]), ending);
}

template <class Batch>
void Launcher::launch(Kernel kernel, Batch& batch, size_t used_bytes, Ending ending) {
  batch.completion = {counter_.get(),
                      ending == Ending::kTicket ? reinterpret_cast<uint64_t>(flag()) : 0};
  batch.tiles_each = tiles_each(batch);
  batch.tiles = tiles_of(batch);
  batch.blocks = std::clamp(batch.tiles, 1U, most_blocks_);
  batch.stripes = interleaves_ ? Stripes::of(batch.job_count, batch.tiles) : Stripes{};
  try {
    replays_.launch({kernels_.function(kernel),
                     batch.blocks,
                     kernels::kThreads,
                     {reinterpret_cast<const std::byte*>(&batch), used_bytes}},
                    stream_, recurs_ == Recurs::kMaybe);
  } catch (const Error&) {
    discard();
    throw;
  }
  batch.job_count = 0;
}

}  // namespace rondo::cuda

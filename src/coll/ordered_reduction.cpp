#include "coll/ordered_reduction.h"

#include <algorithm>

#include "cuda/host_combine.h"
#include "mpi/buffer_view.h"

namespace rondo::coll {
namespace {

constexpr uint64_t kSmallestPiece = 8 << 10;
constexpr uint64_t kLargestPiece = 256 << 10;
constexpr uint64_t kMostHeld = 8 << 20;

}  // namespace

OrderedReduction::OrderedReduction(const RondoArguments& arguments,
                                   const RondoCommunicatorInfo& info, Reduction reduction)
    : info_(info),
      pattern_(mpi::traits_of(arguments).pattern),
      reduction_(reduction),
      op_(arguments.op),
      type_(arguments.receive.type),
      extent_(static_cast<uint64_t>(mpi::info_of(type_).extent)),
      root_(arguments.root),
      tag_(rondo_next_tag(info_.handle)),
      input_(static_cast<const std::byte*>(
          arguments.send.base == MPI_IN_PLACE ? arguments.receive.base : arguments.send.base)),
      output_(static_cast<std::byte*>(arguments.receive.base)) {
  lay_out(arguments);
}

void OrderedReduction::lay_out(const RondoArguments& arguments) {
  const auto peers = static_cast<uint64_t>(info_.peers);
  elements_ = static_cast<uint64_t>(arguments.receive.count);
  uint64_t per_reducer = divide_up(elements_, peers);
  if (pattern_ == Pattern::kReduceScatter) {
    starts_ = {0};
    per_reducer = 0;
    for (int rank = 0; rank < info_.size; ++rank) {
      const auto count = static_cast<uint64_t>(arguments.send.counts != nullptr
                                                   ? mpi::count_at(arguments.send, rank)
                                                   : arguments.receive.count);
      starts_.push_back(starts_.back() + count);
      per_reducer = std::max(per_reducer, count);
    }
    elements_ = starts_.back();
  }
  if (info_.inter) per_reducer = elements_;

  const uint64_t most_senders = std::max(peers, static_cast<uint64_t>(info_.size));
  const uint64_t largest = std::clamp(kMostHeld / most_senders, kSmallestPiece / 8, kLargestPiece);
  const uint64_t bytes = std::min(std::max(per_reducer * extent_, kSmallestPiece), largest);
  piece_elements_ = std::max<uint64_t>(1, std::min(bytes / extent_, elements_));
  rounds_ = divide_up(per_reducer, piece_elements_);
}

// Between two groups, `reducer` is of the other.
plan::Range OrderedReduction::piece_of(int reducer) const {
  const Range all{0, elements_};
  const auto index = static_cast<size_t>(reducer);
  if (info_.inter) {
    const bool reduces = pattern_ != Pattern::kReduce || reducer == root_;
    return reduces ? all.chunk(round_, piece_elements_) : Range{};
  }
  return pattern_ == Pattern::kReduceScatter
             ? Range{starts_[index], starts_[index + 1]}.chunk(round_, piece_elements_)
             : all.chunk(round_ * static_cast<uint64_t>(info_.size) + index, piece_elements_);
}

plan::Range OrderedReduction::own_piece() const {
  if (!info_.inter) return piece_of(info_.rank);
  const bool reduces = pattern_ != Pattern::kReduce || root_ == MPI_ROOT;
  return reduces ? Range{0, elements_}.chunk(round_, piece_elements_) : Range{};
}

// From the pieces of other ranks.
bool OrderedReduction::wants_result(int rank) const {
  if (info_.inter || pattern_ == Pattern::kReduceScatter) return false;
  return pattern_ == Pattern::kReduce ? rank == root_ : pattern_ != Pattern::kExscan || rank != 0;
}

void OrderedReduction::start() {
  round_ = 0;
  step_ = Step::kDone;
  if (rounds_ != 0) gather();
}

bool OrderedReduction::test() {
  while (step_ != Step::kDone) {
    if (step_ == Step::kGathering) {
      if (!incoming_.test()) return false;
      reduce();
      spread();
      step_ = Step::kSpreading;
    }
    if (!others_.test()) return false;
    keep_own_result();
    step_ = Step::kDone;
    if (++round_ < rounds_) gather();
  }
  copies_.reset();
  return true;
}

// Between two ranks an input goes before a result, and the receives are posted in that order. In
// place, a result can arrive only after the input that it replaces has left.
void OrderedReduction::gather() {
  const uint64_t count = own_piece().bytes();
  if (count != 0 && !copies_) {
    copies_.reset(new std::byte[static_cast<uint64_t>(info_.peers) * piece_elements_ * extent_]);
  }
  for (int rank = 0; count != 0 && rank < info_.peers; ++rank) {
    incoming_.receive(envelope(rank), copy_from(rank), count, type_);
  }
  for (int turn = 0; turn < info_.peers; ++turn) {
    const int reducer = (info_.rank + turn) % info_.peers;
    const Range piece = piece_of(reducer);
    if (piece.bytes() == 0) continue;
    others_.send(envelope(reducer), input_ + piece.begin * extent_, piece.bytes(), type_);
    if (!wants_result(info_.rank)) continue;
    others_.receive(envelope(reducer), output_ + piece.begin * extent_, piece.bytes(), type_);
  }
  step_ = Step::kGathering;
}

// Each rank's copy becomes the reduction up to that rank.
void OrderedReduction::reduce() {
  const uint64_t count = own_piece().bytes();
  for (int rank = 0; count != 0 && rank < info_.peers; ++rank) {
    combine(rank == 0 ? nullptr : copy_from(rank - 1), copy_from(rank), count);
  }
}

// Types that a GPU lacks are never reduced anywhere else, so Open MPI's operators will do.
void OrderedReduction::combine(const std::byte* left, std::byte* right, uint64_t count) const {
  if (kernel_for(reduction_) != Kernel::kNone) {
    cuda::combine_on_host(reduction_, left != nullptr ? left : right,
                          left != nullptr ? right : nullptr, right, count);
  } else if (left != nullptr) {
    rondo_apply_operator(op_, left, right, count, type_);
  }
}

void OrderedReduction::spread() {
  const uint64_t count = own_piece().bytes();
  for (int rank = 0; count != 0 && rank < info_.peers; ++rank) {
    if (!wants_result(rank)) continue;
    const int last = pattern_ == Pattern::kScan     ? rank
                     : pattern_ == Pattern::kExscan ? rank - 1
                                                    : info_.peers - 1;
    others_.send(envelope(rank), copy_from(last), count, type_);
  }
}

// In place, it overwrites only input that has been sent by now.
void OrderedReduction::keep_own_result() {
  if (!info_.inter && pattern_ != Pattern::kReduceScatter) return;
  const auto rank = static_cast<size_t>(info_.rank);
  const Range block =
      starts_.empty() ? Range{0, elements_} : Range{starts_[rank], starts_[rank + 1]};
  const Range piece = own_piece();
  const Range kept{std::max(piece.begin, block.begin), std::min(piece.end, block.end)};
  if (kept.begin >= kept.end) return;
  mpi::check(rondo_copy_elements(output_ + (kept.begin - block.begin) * extent_,
                                 copy_from(info_.peers - 1) + (kept.begin - piece.begin) * extent_,
                                 kept.bytes(), type_));
}

std::byte* OrderedReduction::copy_from(int rank) const {
  return copies_.get() + static_cast<uint64_t>(rank) * piece_elements_ * extent_;
}

}  // namespace rondo::coll

#include "engine/agree/vote.h"

#include <algorithm>
#include <cstring>

#include "base/random.h"

namespace rondo::engine {
namespace {

struct Statement {
  Signature call;
  char settings[kSettingsBytes];
};

}  // namespace

Vote::Vote(Communicator& communicator, const Signature& call, uint64_t own)
    : communicator_(communicator), call_(call) {
  const Overrides& overrides = communicator.overrides;
  digest_ = rondo::digest_of(
      {digest_of(call), parameters.digest, static_cast<uint64_t>(overrides.algorithm),
       static_cast<uint64_t>(overrides.network_algorithm), overrides.chunk_size});
  status_.add_word(communicator.rank, own);
}

std::optional<Status> Vote::advance() {
  while (step_ != nullptr) {
    if (!communicator_.peers.test()) return std::nullopt;
    (this->*std::exchange(step_, nullptr))();
  }
  return status_;
}

void Vote::exchange(Step next) {
  step_ = next;
  communicator_.peers.start_or(words_);
}

void Vote::cast() {
  words_ = {digest_, ~digest_, status_.word, status_.failed_ranks, status_.notifying_ranks};
  exchange(&Vote::count);
}

void Vote::count() {
  status_ = {words_[2], words_[3], words_[4]};
  if ((words_[0] & words_[1]) == 0) return;
  words_.assign(static_cast<size_t>(communicator_.size), 0);
  words_[static_cast<size_t>(communicator_.rank)] = digest_;
  exchange(&Vote::find_odd_rank);
}

void Vote::find_odd_rank() {
  const auto differs = [&](uint64_t digest) { return digest != words_[0]; };
  odd_rank_ =
      static_cast<int>(std::find_if(words_.begin(), words_.end(), differs) - words_.begin());
  constexpr size_t kWords = sizeof(Statement) / sizeof(uint64_t);
  words_.assign(2 * kWords, 0);
  if (communicator_.rank == 0 || communicator_.rank == odd_rank_) {
    Statement own{call_, {}};
    shared_settings(parameters).copy(own.settings, kSettingsBytes - 1);
    std::memcpy(&words_[communicator_.rank == 0 ? 0 : kWords], &own, sizeof(own));
  }
  exchange(&Vote::report_difference);
}

void Vote::report_difference() {
  Statement said[2];
  std::memcpy(static_cast<void*>(said), words_.data(), sizeof(said));
  const int first = communicator_.peers.mpi_rank(0);
  const int odd = communicator_.peers.mpi_rank(odd_rank_);
  throw Error(ErrorKind::kMismatch,
              said[0].call == said[1].call
                  ? rondo::describe_difference(said[0].settings, first, said[1].settings, odd)
                  : describe_difference(said[0].call, first, said[1].call, odd));
}

}  // namespace rondo::engine

#include "engine/inquest.h"

#include <algorithm>
#include <cstring>

#include "base/random.h"

namespace rondo::engine {

uint64_t Inquest::digest(const Communicator& communicator, const Signature& call) {
  const Overrides& overrides = communicator.overrides;
  return rondo::digest_of(
      {digest_of(call), parameters.digest, static_cast<uint64_t>(overrides.algorithm),
       static_cast<uint64_t>(overrides.network_algorithm), overrides.chunk_size});
}

void Inquest::start(Communicator& communicator, const Signature& call) {
  communicator_ = &communicator;
  call_ = call;
  odd_rank_ = 0;
  words_.assign(static_cast<size_t>(communicator.size), 0);
  words_[static_cast<size_t>(communicator.rank)] = digest(communicator, call);
  communicator.peers->start_or(words_);
}

void Inquest::go_on() {
  if (odd_rank_ != 0) conclude();
  take_statements();
}

void Inquest::take_statements() {
  const auto differs = [&](uint64_t digest) { return digest != words_[0]; };
  odd_rank_ =
      static_cast<int>(std::find_if(words_.begin(), words_.end(), differs) - words_.begin());
  constexpr size_t kWords = sizeof(Statement) / sizeof(uint64_t);
  words_.assign(2 * kWords, 0);
  if (communicator_->rank == 0 || communicator_->rank == odd_rank_) {
    Statement own{call_, {}};
    shared_settings(parameters).copy(own.settings, kSettingsBytes - 1);
    std::memcpy(&words_[communicator_->rank == 0 ? 0 : kWords], &own, sizeof(own));
  }
  communicator_->peers->start_or(words_);
}

void Inquest::conclude() const {
  Statement said[2];
  std::memcpy(static_cast<void*>(said), words_.data(), sizeof(said));
  const int first = communicator_->peers->mpi_rank(0);
  const int odd = communicator_->peers->mpi_rank(odd_rank_);
  throw Error(ErrorKind::kMismatch,
              said[0].call == said[1].call
                  ? rondo::describe_difference(said[0].settings, first, said[1].settings, odd)
                  : describe_difference(said[0].call, first, said[1].call, odd));
}

}  // namespace rondo::engine

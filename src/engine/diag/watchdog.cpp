#include "engine/diag/watchdog.h"

#include <cmath>

#include "base/log.h"
#include "engine/library.h"

namespace rondo::engine {
namespace {

constexpr auto kTimeToAnswer = 15 * Watchdog::kPeriod;

// On an intercommunicator, signals would go to the other group.
bool can_call_roll(const Communicator& communicator) {
  return communicator.fallback != Fallback::k_intercommunicator;
}

bool is_time_to_tell(const Communicator& communicator, Clock::duration waited) {
  const int head_starts = 2 * std::ilogb(communicator.rank + 1);
  return parameters.hang_timeout != 0 &&
         waited >= std::chrono::seconds(parameters.hang_timeout) + head_starts * Watchdog::kPeriod;
}

std::vector<int> ranks_without_rondo(const Communicator& communicator) {
  std::vector<int> ranks;
  for (int rank = 0; can_call_roll(communicator) && rank < communicator.size; ++rank) {
    if (!communicator.peers.has_rondo(rank)) ranks.push_back(communicator.peers.mpi_rank(rank));
  }
  return ranks;
}

// In a program that does not use CUDA, a late rank is none of Rondo's business.
bool is_worth_telling(const Communicator& communicator) {
  return parameters.ask_always || cuda::initialised() || !ranks_without_rondo(communicator).empty();
}

std::vector<int> find_absent(const Waiting& waiting) {
  Communicator& communicator = waiting.state.communicator;
  std::vector<bool> present(static_cast<size_t>(communicator.size));
  present[static_cast<size_t>(communicator.rank)] = true;
  for (int rank = 0; (rank = communicator.peers.take_signal(Signal::kPresent)) >= 0;) {
    present[static_cast<size_t>(rank)] = true;
  }
  // Shared memory also knows of ranks that have started a nonblocking call and now compute.
  const std::optional<Slot>& slot = waiting.state.slot;
  for (int rank = 0; slot && rank < slot->team().size(); ++rank) {
    present[static_cast<size_t>(slot->team().member(rank))] =
        rank == slot->team().rank() ||
        (slot->all_posted() ? slot->is_ready(rank) : slot->has_posted(rank));
  }
  std::vector<int> absent;
  for (int rank = 0; rank < communicator.size; ++rank) {
    if (!present[static_cast<size_t>(rank)]) absent.push_back(communicator.peers.mpi_rank(rank));
  }
  return absent;
}

std::string cause_of(const Waiting& waiting) {
  if (waiting.for_own_gpu)
    return "the work queued before it on its default stream has not finished";
  if (!can_call_roll(waiting.state.communicator))
    return "some rank of either group has not arrived";
  const std::vector<int> absent = find_absent(waiting);
  if (absent.empty()) return "all ranks are in collectives on it, but perhaps not the same one";
  const std::vector<int> lacking = ranks_without_rondo(waiting.state.communicator);
  const std::string hint = lacking.empty() ? ""
                                           : "; Rondo seems not to be loaded on rank " +
                                                 list_of(lacking) + ", and must be on all";
  return (absent.size() == 1 ? "rank " + list_of(absent) + " has"
                             : "ranks " + list_of(absent) + " have") +
         " not arrived" + (waiting.staged ? ", or gone ahead with host buffers" : "") + hint;
}

}  // namespace

void Watchdog::look(const Waiting& waiting, Clock::time_point now) {
  Communicator& communicator = waiting.state.communicator;
  if (state_ == State::kFresh) {
    since_ = now;
    state_ = State::kWaiting;
    return;
  }
  if (can_call_roll(communicator)) answer_callers(communicator);
  if (state_ == State::kWaiting) state_ = State::kListening;
  if (state_ == State::kListening && is_time_to_tell(communicator, now - since_)) {
    state_ = is_worth_telling(communicator) ? State::kCalling : State::kSilent;
    if (state_ == State::kCalling && can_call_roll(communicator)) call_roll(communicator);
    roll_ends_ = now + kTimeToAnswer;
  } else if (state_ == State::kCalling && now >= roll_ends_) {
    state_ = State::kSilent;
    tell(waiting, now - since_);
  }
}

// What is there at the first look may be left over from a call for which this rank was late.
void Watchdog::answer_callers(Communicator& communicator) {
  for (int caller = 0; (caller = communicator.peers.take_signal(Signal::kRollCall)) >= 0;) {
    communicator.peers.signal(caller, Signal::kPresent);
    if (state_ == State::kListening || (state_ == State::kCalling && caller < communicator.rank)) {
      state_ = State::kSilent;
    }
  }
}

void Watchdog::call_roll(Communicator& communicator) {
  while (communicator.peers.take_signal(Signal::kPresent) >= 0) {
  }
  for (int rank = 0; rank < communicator.size; ++rank) {
    if (rank != communicator.rank) communicator.peers.signal(rank, Signal::kRollCall);
  }
}

void Watchdog::tell(const Waiting& waiting, Clock::duration waited) {
  const Peers& peers = waiting.state.communicator.peers;
  say("rank " + std::to_string(peers.mpi_rank(waiting.state.communicator.rank)) + " has waited " +
      std::to_string(waited / std::chrono::seconds(1)) + " s in " +
      describe(waiting.state.call.signature) + " on " + peers.name() + ": " + cause_of(waiting) +
      (parameters.hang_abort ? "; ending the job" : "; still waiting"));
  if (parameters.hang_abort) library.abort();
}

std::string list_of(const std::vector<int>& ranks) {
  constexpr size_t kMostLetters = 200;
  std::string text;
  for (size_t first = 0, end = 0; first < ranks.size(); first = end) {
    if (text.size() > kMostLetters) {
      return text + " and " + std::to_string(ranks.size() - first) + " more";
    }
    for (end = first + 1; end < ranks.size() && ranks[end] == ranks[end - 1] + 1;) ++end;
    text += (first == 0 ? "" : ", ") + std::to_string(ranks[first]);
    if (end - first > 1) text += "-" + std::to_string(ranks[end - 1]);
  }
  return text;
}

}  // namespace rondo::engine

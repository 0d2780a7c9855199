#include "engine/exec/nccl_start.h"

#include <sched.h>

#include <cstdlib>
#include <cstring>

#include "base/counters.h"
#include "engine/agree/status.h"

namespace rondo::engine {
namespace {

// An exchange holds these flags, the ranks that are in trouble, and at one step NCCL's id.
enum StartWord : uint8_t { kStartFlags, kTroubledRanks, kFirstOfId };
enum StartFlag : uint8_t {
  kHasCommunicator = 1,
  kLacksCommunicator = 2,
  kHadFailed = 4,
  kContextBusy = 8,
  kStillStarting = 16,
};

bool is_primary(const cuda::Context& context) {
  unsigned flags = 0;
  int active = 0;
  RONDO_CUDA(cuDevicePrimaryCtxGetState, context.device(), &flags, &active);
  if (active == 0) return false;
  CUcontext primary = nullptr;
  RONDO_CUDA(cuDevicePrimaryCtxRetain, &primary, context.device());
  RONDO_CUDA(cuDevicePrimaryCtxRelease, context.device());
  return primary == context.handle();
}

// The kernels of all ranks on a GPU wait for each other, so they must fit on it together. NCCL
// rounds some grids up to a power of two.
unsigned most_nccl_blocks(const cuda::Context& context, const NcclSite& site) {
  if (site.most_on_a_gpu == 1) return 0;
  const unsigned share = context.multiprocessors() * 3 / 4 / site.most_on_a_gpu;
  unsigned blocks = 1;
  while (2 * blocks <= share) blocks *= 2;
  return blocks;
}

}  // namespace

NcclStart::NcclStart(CallState& state, cuda::NcclPool& pool)
    : state_(state),
      nccl_(state.communicator.cluster->nccl),
      pool_(pool),
      claim_(pool),
      idle_wait_(state),
      communicator_(find(pool, nccl_.group)) {}

std::shared_ptr<cuda::NcclCommunicator> NcclStart::find(const cuda::NcclPool& pool,
                                                        uint64_t group) {
  for (const auto& [digest, communicator] : pool.groups) {
    if (digest == group) return communicator;
  }
  return nullptr;
}

bool NcclStart::advance() {
  while (step_ != nullptr) {
    if (!state_.communicator.peers.test() || !(this->*step_)()) return false;
  }
  return true;
}

template <class Attempt>
void NcclStart::attempt(const Attempt& step) {
  try {
    if (trouble_.empty()) step();
  } catch (const std::exception& error) {
    trouble_ = error.what();
  }
}

bool NcclStart::exchange(uint64_t flags, Step next) {
  words_.resize(std::max<size_t>(words_.size(), kFirstOfId));
  words_[kStartFlags] = flags;
  words_[kTroubledRanks] = trouble_.empty() ? 0 : bit_of_rank(state_.communicator.rank);
  state_.communicator.peers.start_or(words_);
  step_ = next;
  return true;
}

bool NcclStart::await_idle() {
  if (communicator_)
    return exchange(communicator_->works() ? kHasCommunicator : kHadFailed, &NcclStart::share_id);
  if (!idle_wait_.advance()) return false;
  step_ = &NcclStart::say_if_able;
  return true;
}

bool NcclStart::say_if_able() {
  if (!idle_wait_.saw_idle()) return exchange(kContextBusy, &NcclStart::share_id);
  attempt([&] { load(); });
  return exchange(kLacksCommunicator, &NcclStart::share_id);
}

void NcclStart::load() {
  if (pool_.groups.size() >= static_cast<size_t>(parameters.nccl_communicators)) {
    throw std::runtime_error("it serves " + std::to_string(pool_.groups.size()) +
                             " groups of ranks, which is coll_rondo_nccl_communicators");
  }
  if (!is_primary(*state_.residency.context()))
    throw std::runtime_error("the buffers are not in the GPU's primary context");
  if (std::getenv("NCCL_COMM_ID") != nullptr)
    throw std::runtime_error("NCCL_COMM_ID is set, which allows only one communicator");
  if (nccl::library().CommSplit == nullptr)
    throw std::runtime_error("its version is " + nccl::library().version + ", older than 2.18.1");
}

// Making an id starts a thread that waits for all ranks, so it comes only once all are able.
bool NcclStart::share_id() {
  const uint64_t flags = words_[kStartFlags];
  if (flags == kHasCommunicator) return adopt();
  if (words_[kTroubledRanks] != 0 || (flags & (kHasCommunicator | kHadFailed)) != 0)
    return give_up();
  if ((flags & kContextBusy) != 0) {
    nccl_.put_off_in = state_.serial;
    step_ = nullptr;
    return true;
  }
  attempt([&] {
    communicator_ = std::make_shared<cuda::NcclCommunicator>(
        *state_.residency.context(), state_.communicator.rank, state_.communicator.size);
    if (state_.communicator.rank == 0) RONDO_NCCL(GetUniqueId, (&id_));
  });
  words_.resize(kFirstOfId + sizeof(id_) / sizeof(uint64_t));
  std::memcpy(&words_[kFirstOfId], id_.data(), sizeof(id_));
  return exchange(0, &NcclStart::begin);
}

bool NcclStart::begin() {
  if (words_[kTroubledRanks] != 0) return give_up();
  std::memcpy(id_.data(), &words_[kFirstOfId], sizeof(id_));
  words_.resize(kFirstOfId);
  pool_.groups.emplace_back(nccl_.group, communicator_);
  communicator_->start(id_, most_nccl_blocks(*state_.residency.context(), *nccl_.site));
  deadline_ = Clock::now() + std::chrono::seconds(parameters.nccl_timeout);
  step_ = &NcclStart::report;
  return true;
}

bool NcclStart::report() {
  constexpr std::chrono::milliseconds kPeriod(10);
  const Clock::time_point now = Clock::now();
  // NCCL's threads may have only this core.
  sched_yield();
  if (now < next_report_) return false;
  next_report_ = now + kPeriod;
  bool has_started = false;
  attempt([&] { has_started = communicator_->has_finished(); });
  if (!has_started && trouble_.empty() && now >= deadline_) {
    trouble_ = "it had not started after " + std::to_string(parameters.nccl_timeout) +
               " s, which is coll_rondo_nccl_timeout";
  }
  return exchange(has_started ? 0 : kStillStarting, &NcclStart::hear_reports);
}

bool NcclStart::hear_reports() {
  constexpr std::chrono::seconds kTimeToAbort(5);
  if (words_[kTroubledRanks] != 0) {
    communicator_->abort();
    deadline_ = Clock::now() + kTimeToAbort;
    step_ = &NcclStart::await_release;
  } else if (words_[kStartFlags] != 0) {
    step_ = &NcclStart::report;
  } else {
    counters.nccl_starts.add();
    if (verbose(1) && state_.communicator.rank == 0) {
      say("started NCCL " + nccl::library().version + " on " +
          std::to_string(state_.communicator.size) + " ranks");
    }
    return adopt();
  }
  return true;
}

// NCCL frees its memory now, while the program launches nothing that this would wait for.
bool NcclStart::await_release() {
  sched_yield();
  return (communicator_->is_released() || Clock::now() >= deadline_) && give_up();
}

bool NcclStart::adopt() {
  nccl_.communicator = communicator_;
  step_ = nullptr;
  return true;
}

bool NcclStart::give_up() {
  static bool told = false;
  const int rank = state_.communicator.rank;
  if (!trouble_.empty() && is_first_among(rank, words_[kTroubledRanks]) &&
      !std::exchange(told, true)) {
    say("going on without NCCL, because of rank " +
        std::to_string(state_.communicator.peers.mpi_rank(rank)) + " (" + trouble_ +
        "); see NCCL in rondo(7), or set coll_rondo_nccl=0");
  }
  nccl_.given_up = true;
  step_ = nullptr;
  return true;
}

}  // namespace rondo::engine

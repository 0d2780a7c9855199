#include "engine/crossing.h"

#include "base/counters.h"
#include "base/log.h"
#include "engine/rank_bits.h"
#include "plan/network/build.h"
#include "plan/network/selection.h"

namespace rondo::engine {
namespace {

// Nothing for kNone.
template <class Enum>
uint64_t bit_of(Enum value) {
  return uint64_t{1} << static_cast<unsigned>(value) & ~uint64_t{1};
}

template <class Enum>
Enum first_of(uint64_t bits) {
  return static_cast<Enum>(bits == 0 ? 0 : __builtin_ctzll(bits));
}

}  // namespace

void Crossing::prepare(Communicator& communicator, Team& team, net::Sequence call,
                       const Start& start) {
  communicator_ = &communicator;
  team_ = &team;
  sequence_ = call;
  census_ = start.census;
  error_ = start.error;
  trouble_ = start.trouble;
  ipc_failed_ = false;
  volume_ = plan::volume_of(call_.signature.collective, call_.signature.bytes, communicator.size);
  if (census_.obstacle == Fallback::kNone && cluster().finds_too_small(volume_)) {
    census_.obstacle = start.reason_if_small;
  }
  if (census_.obstacle == Fallback::kNone && !cluster().breakdown.empty()) {
    census_.obstacle = Fallback::k_network;
    trouble_ = cluster().breakdown;
  }
  const std::vector<plan::RankShape>& shapes = team.shape().ranks;
  flat_ =
      team.is_whole() || team.roster().solitary || team.topology().has_cuts() ||
      cluster().flat_calls != 0 ||
      plan::needs_flat_layout(call_.signature.collective, cluster().nodes(false), call_.ordered) ||
      std::any_of(shapes.begin(), shapes.end(),
                  [](const plan::RankShape& shape) { return shape.uses_scratch(); });
  if (cluster().flat_calls != 0) --cluster().flat_calls;
  phase_ = Phase::kPrepared;
}

bool Crossing::advance() {
  if (phase_ == Phase::kPrepared) attempt(false);
  while (communicator_->peers->test()) {
    if (phase_ == Phase::kSwapping) {
      connect();
      guarded([&] { equip(); });
      vote();
    } else if (phase_ == Phase::kInquest) {
      inquest_.go_on();
    } else if ((ballot_[kDigest] & ballot_[kInverse]) != 0) {
      phase_ = Phase::kInquest;
      inquest_.start(*communicator_, call_.signature);
    } else if (count_votes()) {
      return true;
    } else {
      attempt(true);
    }
  }
  return false;
}

// Trouble goes into the vote, since the other ranks must hear of it.
template <class Step>
void Crossing::guarded(const Step& step) {
  if (census_.obstacle != Fallback::kNone || error_ != ErrorKind::kNone) return;
  try {
    step();
  } catch (const cuda::Unmappable&) {
    // The flat layout maps nothing.
    unmappable_ = true;
  } catch (const Declined& declined) {
    trouble_ = declined.what();
    if (declined.reason() == Fallback::k_ipc && !flat_) {
      ipc_failed_ = true;
    } else {
      census_.obstacle = declined.reason();
    }
    if (declined.reason() == Fallback::k_network) cluster().breakdown = trouble_;
  } catch (const std::exception& error) {
    error_ = report_error(call_.traits().name, error);
  }
}

// Only after a vote are the ranks sure to make plans that fit, and so to seek each other out.
void Crossing::attempt(bool may_swap) {
  executor_.release();
  strangers_.clear();
  guarded([&] { make_plan(); });
  if (may_swap && !strangers_.empty()) return start_swap();
  if (strangers_.empty()) guarded([&] { equip(); });
  vote();
}

void Crossing::make_plan() {
  plan::Job job{
      cluster().nodes(flat_), call_.signature.collective, volume_, call_.signature.root, flat_, 0,
      call_.ordered};
  const plan::Selection selection = plan::select(job, communicator_->preferences(true));
  algorithm_ = selection.algorithm;
  job.chunk_bytes = selection.chunk_size;
  const std::vector<plan::RankShape>& shapes = team_->shape().ranks;
  const int first = flat_ ? team_->rank() : 0;
  const plan::Site site{job,
                        communicator_->rank,
                        {&shapes[static_cast<size_t>(first)], flat_ ? 1 : shapes.size()},
                        first,
                        call_.destinations};
  counters.plans.add();
  plan::build(site, algorithm_, executor_.plan());
  peers_ = plan::peers_of(executor_.plan());
  for (const int peer : peers_) {
    if (cluster().endpoints.count(peer) == 0) strangers_.push_back(peer);
  }
}

// A rank without UCX sends an empty address.
void Crossing::start_swap() {
  own_address_.clear();
  guarded([&] { own_address_ = Network::open(*residency_.context()).worker().address(); });
  addresses_.assign(strangers_.size() * net::Worker::kMostAddressWords, 0);
  communicator_->peers->start_swap(strangers_, own_address_, addresses_.data(),
                                   net::Worker::kMostAddressWords);
  phase_ = Phase::kSwapping;
}

void Crossing::connect() {
  for (size_t i = 0; i < strangers_.size(); ++i) {
    const Span<const uint64_t> address(&addresses_[i * net::Worker::kMostAddressWords],
                                       net::Worker::kMostAddressWords);
    net::Endpoint*& endpoint = cluster().endpoints[strangers_[i]];
    // That rank will tell why it has none.
    if (address[0] == 0 && census_.obstacle == Fallback::kNone) {
      census_.obstacle = Fallback::k_network;
    }
    guarded([&] { endpoint = &Network::open(*residency_.context()).worker().connect(address); });
  }
  strangers_.clear();
  addresses_ = {};
}

void Crossing::equip() {
  for (const int peer : peers_) {
    const net::Endpoint* endpoint = cluster().endpoints.at(peer);
    if (endpoint != nullptr && endpoint->failure == nullptr) continue;
    throw Declined(Fallback::k_network, "there is no connection to rank " + std::to_string(peer));
  }
  if (!peers_.empty()) executor_.transfers().attach(cluster(), peers_, *residency_.context());
  executor_.bind(*team_, sequence_);
}

void Crossing::vote() {
  const auto flag_if = [](bool condition, Flag flag) { return condition ? uint64_t{flag} : 0; };
  ballot_[kFlags] =
      flag_if(census_.device_now, kDeviceNow) | flag_if(census_.device_lately, kDeviceLately) |
      (flat_ ? kPlannedFlat : kPlannedNested) | flag_if(!strangers_.empty(), kHasStrangers) |
      flag_if(ipc_failed_, kIpcFailed) | flag_if(unmappable_, kUnmappable);
  ballot_[kObstacles] = bit_of(census_.obstacle);
  ballot_[kErrors] = bit_of(error_);
  ballot_[kTroubledRanks] = trouble_.empty() ? 0 : bit_of_rank(communicator_->rank);
  ballot_[kDigest] = Inquest::digest(*communicator_, call_.signature);
  ballot_[kInverse] = ~ballot_[kDigest];
  phase_ = Phase::kVoting;
  communicator_->peers->start_or(ballot_);
}

// Returns false if the ranks must try again.
bool Crossing::count_votes() {
  if (const auto error = first_of<ErrorKind>(ballot_[kErrors]); error != ErrorKind::kNone) {
    throw Error(error, "another rank cannot make the call");
  }
  const auto any = [&](Flag flag) { return (ballot_[kFlags] & flag) != 0; };
  const Fallback own_obstacle = ipc_failed_ ? Fallback::k_ipc : census_.obstacle;
  if (any(kDeviceNow) && !trouble_.empty() && deserves_notice(own_obstacle) &&
      is_first_among(communicator_->rank, ballot_[kTroubledRanks])) {
    notice(own_obstacle, trouble_);
  }
  census_ = {any(kDeviceNow), any(kDeviceLately), first_of<Fallback>(ballot_[kObstacles])};
  if (!census_.device_now || census_.obstacle != Fallback::kNone) return true;

  constexpr unsigned kCallsBeforeRetry = 4096;
  if (any(kIpcFailed)) cluster().flat_calls = kCallsBeforeRetry;
  flat_ = any(kPlannedFlat) || any(kIpcFailed) || any(kUnmappable);
  ipc_failed_ = unmappable_ = false;
  trouble_.clear();
  return !any(kHasStrangers) && !(flat_ && any(kPlannedNested));
}

}  // namespace rondo::engine

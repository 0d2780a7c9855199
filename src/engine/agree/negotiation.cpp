#include "engine/agree/negotiation.h"

#include "base/counters.h"

namespace rondo::engine {
namespace {

// That of the first rank which needs scratch, so that all ranks report the same.
ScratchReason scratch_reason_in(const Survey& survey) {
  for (int rank = 0; rank < survey.shape.size(); ++rank) {
    if (survey.shape.ranks[static_cast<size_t>(rank)].uses_scratch())
      return survey.descriptor(rank).header().scratch_reason;
  }
  return ScratchReason::k_algorithm;
}

}  // namespace

Negotiation::Negotiation(CallState& state, Admission& admission, const Backends& backends)
    : state_(state), admission_(admission), backends_(backends) {
  if (!admission.asks()) fall_back(admission.fallback());
}

std::optional<Decision> Negotiation::advance(Caller caller) {
  while (!decision_) {
    if ((needs_library_ && caller != Caller::kProgram) || !(this->*step_)()) return std::nullopt;
  }
  return std::move(decision_);
}

bool Negotiation::go_to(Step step, bool needs_library) {
  step_ = step;
  needs_library_ = needs_library;
  return true;
}

// A persistent request has a team of its own, since its starts may come in any order. No team is
// made until some rank has seen a device buffer.
bool Negotiation::begin() {
  if (state_.communicator.team && !state_.call.persistent()) return join(state_.communicator.team);
  if (!admission_.is_oldest()) return false;
  Status own;
  if (state_.on_device() || admission_.remembers_device() || state_.error != ErrorKind::kNone)
    own.add(Status::kDeviceLately);
  vote_.emplace(state_.communicator, state_.call.signature, own.word);
  return go_to(&Negotiation::await_first_vote, true);
}

bool Negotiation::await_first_vote() {
  const std::optional<Status> status = vote_->advance();
  if (!status) return false;
  if (!status->has(Status::kDeviceLately)) return resolve(*status);
  state_.trace.enter(Phase::kSetUp);
  bootstrap_.emplace(state_.communicator);
  return go_to(&Negotiation::await_team, true);
}

bool Negotiation::await_team() {
  std::shared_ptr<Team> team = bootstrap_->advance();
  if (!team) return false;
  if (!state_.call.persistent()) state_.communicator.team = team;
  return join(std::move(team));
}

bool Negotiation::join(std::shared_ptr<Team> team) {
  state_.slot.emplace(std::move(team));
  admission_.admit_next();
  terms_.remembers_device = admission_.remembers_device();
  offer_ = backends_.offer(state_, terms_);
  state_.trace.enter(Phase::kAwaitRanks);
  return go_to(&Negotiation::post);
}

// To say at once that the buffers are ready spares the other ranks a second look.
bool Negotiation::post() {
  const bool ready = state_.stream_is_ready() && state_.error == ErrorKind::kNone;
  return state_.slot->try_post(offer_.descriptor, ready) && go_to(&Negotiation::await_descriptors);
}

bool Negotiation::go_round() {
  proposal_ = {};
  state_.slot->start_next_round();
  return go_to(&Negotiation::post);
}

// The new descriptors may suit a back end that the old ones did not.
bool Negotiation::offer_again(bool& term) {
  term = true;
  offer_ = {};
  offer_ = backends_.offer(state_, terms_);
  backend_ = 0;
  return go_round();
}

bool Negotiation::await_descriptors() {
  if (!admission_.is_oldest() || !state_.slot->all_posted()) return false;
  state_.trace.enter(Phase::kPlan);
  unsigned& calls_without_ipc = state_.communicator.cluster->calls_without_ipc;
  if (!survey_ && calls_without_ipc != 0) --calls_without_ipc;
  survey_ = team().surveys().survey_of(*state_.slot);
  if (cuda::Context* const context = state_.residency.context())
    context->note_other_ranks(survey_->others_here, survey_->others_elsewhere);
  if (survey_->gpus.all_probed) return propose(survey_->status);
  state_.trace.enter(Phase::kSetUp);
  state_.slot->start_next_round();
  probe_ = std::make_unique<LinkProbe>(*state_.slot, survey_->gpus, state_.residency.context());
  return go_to(&Negotiation::await_probe);
}

bool Negotiation::await_probe() {
  if (!probe_->advance()) return false;
  Status status = survey_->status;
  status.add(probe_->fallback());
  probe_.reset();
  return status.rules_out_kernels() ? propose(status) : go_round();
}

// `status` is what all ranks of the node know.
bool Negotiation::propose(Status status) {
  if (survey_->corrupt_rank >= 0) {
    const std::string culprit = team().name_of(survey_->corrupt_rank);
    state_.note(Error(ErrorKind::kLibrary, culprit + "'s message is corrupt"));
  }
  if (may_offer_host_buffers(status)) return go_to(&Negotiation::offer_host_buffers, true);
  if (survey_->first_to_fall_back == team().rank())
    trouble_.emplace(survey_->status.fallback(), offer_.trouble);
  const bool may_have_data = status.has(Status::kDeviceNow) || !team().is_whole();
  const Backend* const backend =
      may_have_data && !status.rules_out_kernels() ? first_backend() : nullptr;
  if (backend != nullptr && backend->interest(situation()) == Backend::Interest::kGivenScriptRoom)
    return offer_again(terms_.script_room);
  if (backend != nullptr) {
    secure(*backend, status);
  } else if (!status.rules_out_kernels()) {
    status.add(fallback_);
  }
  if (trouble_ && deserves_notice(trouble_->reason()) && *trouble_->what() != '\0')
    status.add(Status::kHasNotice);

  if (backend != nullptr && backend->stays_on_node()) {
    state_.slot->post_status(status.word);
    return go_to(&Negotiation::await_statuses);
  }
  // Only a vote can say how calls differ.
  if (backend == nullptr && team().is_whole() && !survey_->calls_differ) {
    if (status.has(Status::kHasNotice)) status.notifying_ranks = bit_of_rank(team().rank());
    return resolve(status);
  }
  vote_.emplace(state_.communicator, state_.call.signature, status.word);
  return go_to(&Negotiation::await_vote, true);
}

// A rank with only host buffers learns from the survey that others have theirs on a GPU.
bool Negotiation::may_offer_host_buffers(const Status& status) const {
  return status.has(Status::kDeviceNow) && status.fallback() == Fallback::k_mixed &&
         status.error() == ErrorKind::kNone && !terms_.with_host && !survey_->time_sliced &&
         team().is_whole() && team().size() > 1;
}

bool Negotiation::offer_host_buffers() {
  terms_.only_scratch = true;
  return offer_again(terms_.with_host);
}

// Null if only staging remains, which is the last.
const Backend* Negotiation::first_backend() {
  for (; backend_ + 1 < backends_.list.size(); ++backend_) {
    const Backend& backend = *backends_.list[backend_];
    const Backend::Interest interest = backend.interest(situation());
    if (interest == Backend::Interest::kNone ||
        (interest == Backend::Interest::kGivenScriptRoom && terms_.script_room)) {
      continue;
    }
    const Fallback reason = backend.rule_out(situation());
    if (reason == Fallback::kNone) return &backend;
    if (fallback_ == Fallback::kNone) fallback_ = reason;
  }
  return nullptr;
}

// Trouble goes into the status, since the other ranks must hear of it.
void Negotiation::secure(const Backend& backend, Status& status) {
  status.add_backend(backend_);
  const uint64_t plans = counters.plans.value();
  try {
    if (state_.error == ErrorKind::kNone) proposal_ = backend.propose(situation());
    if (proposal_.set_up) status.add(Status::kNeedsSetUp);
    if (proposal_.declines) {
      status.add(Status::kDeclined);
      status.add_backend(backend_ + 1);
    }
  } catch (const cuda::Unmappable& trouble) {
    if (!files_ && dynamic_cast<const cuda::NeedsFiles*>(&trouble) != nullptr) {
      status.add(Status::kNeedsFiles);
    } else {
      status.add(Status::kUnmappable);
      status.add_backend(backend_ + 1);
    }
  } catch (const NeedsFallback& trouble) {
    trouble_ = trouble;
    if (trouble.reason() == Fallback::k_ipc) {
      status.add(Status::kIpcFailed);
      status.add_backend(backend_ + 1);
    } else {
      status.add(trouble.reason());
    }
  } catch (const std::exception& error) {
    state_.note(error);
  }
  // A new plan comes with its mappings, and the ranks that launch nothing wait for those.
  if (counters.plans.value() != plans) state_.trace.count_as_set_up();
  status.add(state_.error);
}

// Only launchers can have failed to map something. To wait for the other ranks too would lengthen
// every small call, so that is done only for a request, which is initialised once.
bool Negotiation::await_statuses() {
  Status status;
  for (int rank = 0; rank < team().size(); ++rank) {
    if (!backends_.list[backend_]->launches(*survey_, rank) && !state_.call.persistent()) continue;
    const uint64_t word = state_.slot->status(rank);
    if (word == 0) return false;
    status.add_word(team().member(rank), word);
  }
  return resolve(status);
}

bool Negotiation::await_vote() {
  const std::optional<Status> status = vote_->advance();
  return status && resolve(*status);
}

// `status` is that of all ranks, which therefore all take the same branch.
bool Negotiation::resolve(const Status& status) {
  if (status.error() != ErrorKind::kNone) {
    const bool is_known =
        status.failed_ranks != 0 && team().is_whole() && team().size() <= kRankBits;
    throw Error(status.error(),
                (is_known ? team().name_of(__builtin_ctzll(status.failed_ranks)) : "another rank") +
                    " cannot make the call");
  }
  admission_.answer(status.has(Status::kDeviceLately));
  if (!status.has(Status::kDeviceNow)) return fall_back(Fallback::kNone);
  state_.reduces_itself |= state_.call.open_mpi_errs;
  const std::optional<NeedsFallback> trouble = std::exchange(trouble_, std::nullopt);
  if (trouble && is_first_among(state_.communicator.rank, status.notifying_ranks))
    notice(trouble->reason(), trouble->what());
  if (status.fallback() != Fallback::kNone) return fall_back(status.fallback());

  const bool ipc_failed = status.has(Status::kIpcFailed);
  if (ipc_failed) state_.communicator.cluster->calls_without_ipc = kCallsBeforeRetry;
  if (status.has(Status::kUnmappable) && !ipc_failed && team().is_whole() && !terms_.only_scratch)
    return offer_again(terms_.only_scratch);
  if (!status.agrees_on_backend()) {
    backend_ = status.last_backend();
    if (fallback_ == Fallback::kNone && (ipc_failed || !status.has(Status::kDeclined)))
      fallback_ = ipc_failed ? Fallback::k_ipc : Fallback::k_busy;
    return go_round();
  }
  if (status.has(Status::kNeedsFiles) || status.has(Status::kNeedsSetUp))
    state_.trace.enter(Phase::kSetUp);
  if (status.has(Status::kNeedsFiles)) {
    state_.slot->start_next_round();
    files_ = std::make_unique<FileExchange>(*state_.slot, survey_, state_.residency.context());
    return go_to(&Negotiation::await_files);
  }
  if (status.has(Status::kNeedsSetUp)) return go_to(&Negotiation::await_set_up, true);

  if (!proposal_.executor) state_.note(Error(ErrorKind::kLibrary, "it has no plan on this rank"));
  if (proposal_.path.through_scratch) proposal_.path.scratch_reason = scratch_reason_in(*survey_);
  decision_ = {proposal_.path, std::move(proposal_.executor), false, state_.slot->shared_team()};
  if (!proposal_.path.through_scratch) offer_.holdings.scratch.release();
  if (!proposal_.path.device_sync) offer_.holdings.flags.release();
  decision_->holdings = std::move(offer_.holdings);
  return true;
}

bool Negotiation::await_set_up() {
  return (!proposal_.set_up || proposal_.set_up->advance()) && go_round();
}

bool Negotiation::await_files() { return files_->advance() && go_round(); }

bool Negotiation::fall_back(Fallback reason) {
  fallback_ = reason;
  proposal_ = {};
  offer_ = {};
  state_.slot.reset();
  admission_.admit_next();
  return go_to(&Negotiation::stage, true);
}

bool Negotiation::stage() {
  if (!admission_.is_oldest()) return false;
  Proposal staged = backends_.list[backends_.list.size() - 1]->propose(situation());
  const bool passes_through = !staged.executor;
  decision_ = {staged.path, std::move(staged.executor), passes_through};
  return true;
}

}  // namespace rondo::engine

#include "engine/agree/survey.h"

#include <cstring>

#include "base/test_switches.h"
#include "engine/team/slot.h"

namespace rondo::engine {

Survey::Survey(const Slot& slot) : links_version_(slot.team().links().version()) {
  const Team& team = slot.team();
  const size_t capacity = descriptor_capacity(team.roster().communicator_size);
  for (int rank = 0; rank < team.size(); ++rank) {
    const size_t bytes = Descriptor(slot.message(rank)).header().descriptor_bytes();
    starts_.push_back(starts_.back() + std::min(bytes, capacity));
  }
  bytes_.reserve(starts_.back());
  for (size_t rank = 0; rank + 1 < starts_.size(); ++rank) {
    const std::byte* const posted = slot.message(static_cast<int>(rank));
    bytes_.insert(bytes_.end(), posted, posted + (starts_[rank + 1] - starts_[rank]));
  }
  read_headers(slot);
  if (!status.rules_out_kernels()) read_shapes(slot);
}

// A header gives the length of its descriptor, so comparing the old length is enough.
bool Survey::is_made_from(const Slot& slot) const {
  for (size_t rank = 0; rank + 1 < starts_.size(); ++rank) {
    if (std::memcmp(&bytes_[starts_[rank]], slot.message(static_cast<int>(rank)),
                    starts_[rank + 1] - starts_[rank]) != 0) {
      return false;
    }
  }
  return links_version_ == slot.team().links().version();
}

// It looks only at the ranks before this one.
bool Survey::takes_turns(int rank) const {
  const Header& own = descriptor(rank).header();
  for (int other = 0; other < rank && own.context != 0; ++other) {
    const Header& theirs = descriptor(other).header();
    if (own.gpu == theirs.gpu && !(own.under_mps && theirs.under_mps)) return true;
  }
  return own.time_sliced;
}

void Survey::read_headers(const Slot& slot) {
  const Team& team = slot.team();
  bool any_on_host = false;
  bool offers_host_buffers = false;
  for (int rank = 0; rank < team.size(); ++rank) {
    const auto index = static_cast<size_t>(rank);
    if (!descriptor(rank).is_sound(starts_[index + 1] - starts_[index],
                                   team.roster().communicator_size)) {
      corrupt_rank = rank;
      return status.add(ErrorKind::kLibrary);
    }
    const Header& header = descriptor(rank).header();
    calls_differ |= !(header.signature == descriptor(0).header().signature);
    any_on_host |= header.presence == Presence::kHost;
    offers_host_buffers |= header.has_host_buffers;
    time_sliced |= takes_turns(rank);
    Status own;
    own.add(header.error);
    if (header.signature.is_recognized) own.add_recognized(header.signature.reduction);
    if (header.presence == Presence::kDevice) own.add(Status::kDeviceNow);
    if (own.has(Status::kDeviceNow) || header.remembers_device) own.add(Status::kDeviceLately);
    if (header.fallback != Fallback::kNone && first_to_fall_back < 0) {
      first_to_fall_back = rank;
      own.add(header.fallback);
    }
    status.add_word(team.member(rank), own.word);
  }
  // Copies to the host are then quicker, since they need no turn on the GPU.
  any_on_host |= offers_host_buffers && time_sliced;
  if (any_on_host && first_to_fall_back < 0) status.add(Fallback::k_mixed);
  if (calls_differ) status.add(ErrorKind::kMismatch);
}

void Survey::read_shapes(const Slot& slot) {
  Team& team = slot.team();
  std::vector<std::optional<GpuName>> gpu_of_rank(static_cast<size_t>(team.size()));
  shape.ranks.reserve(gpu_of_rank.size());
  for (int rank = 0; rank < team.size(); ++rank) {
    const Header& header = descriptor(rank).header();
    const plan::BlockShape* const blocks = descriptor(rank).shapes().data();
    shape.ranks.push_back({{blocks, header.inputs},
                           {blocks + header.inputs, header.outputs},
                           header.largest_block,
                           header.inputs_in_scratch,
                           header.outputs_in_scratch,
                           header.scratch_stride(),
                           header.in_place,
                           header.scratch_bytes});
    if (header.presence != Presence::kDevice) continue;
    gpu_of_rank[static_cast<size_t>(rank)] = {header.gpu, pretended_gpu(team.member(rank))};
    if (rank != team.rank())
      ++(header.gpu == descriptor(team.rank()).header().gpu ? others_here : others_elsewhere);
  }
  gpus = team.links().arrange(gpu_of_rank);

  const Signature& call = descriptor(0).header().signature;
  shape.pattern = traits_of(call.collective).pattern;
  shape.family = plan::family_of(call.collective);
  shape.root = call.root;
  shape.ordered = parameters.reproducible;
  // The only launcher reaches its own buffers without scratch.
  if (team.is_whole() && gpus.topology.gpus() == 1) {
    const int launcher = gpus.topology.launcher_of(0);
    plan::RankShape& own = shape.ranks[static_cast<size_t>(launcher)];
    if (descriptor(launcher).header().scratch_is_for_peers)
      own.inputs_in_scratch = own.outputs_in_scratch = false;
  }
  for (const plan::RankShape& rank : shape.ranks) through_scratch |= rank.uses_scratch();
}

std::shared_ptr<const Survey> SurveyCache::survey_of(const Slot& slot) {
  constexpr size_t kMostSurveys = 64;
  constexpr size_t kLargestCached = 64 << 10;
  slot.team().links().retry_if_due(slot.number());
  // A loop's calls come in the order of their entries, so the search starts where the last ended.
  for (size_t left = surveys_.size(); left > 0; --left, ++last_found_) {
    if (last_found_ >= surveys_.size()) last_found_ = 0;
    const Survey& known = *surveys_[last_found_];
    if (!known.is_made_from(slot)) continue;
    check_cache_hit("a survey", [&] {
      const Survey fresh(slot);
      return fresh.status.word == known.status.word && fresh.gpus.gpus == known.gpus.gpus &&
             fresh.gpus.topology == known.gpus.topology;
    });
    return surveys_[last_found_];
  }
  auto survey = std::make_shared<const Survey>(slot);
  if (survey->status.rules_out_kernels() || survey->bytes() > kLargestCached) return survey;
  if (surveys_.size() < kMostSurveys) surveys_.emplace_back();
  return surveys_[added_++ % kMostSurveys] = survey;
}

}  // namespace rondo::engine

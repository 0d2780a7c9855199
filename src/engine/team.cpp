#include "engine/team.h"

#include <algorithm>

#include "base/counters.h"
#include "base/log.h"
#include "base/test_switches.h"

namespace rondo::engine {

Team::Team(std::unique_ptr<net::Segment> segment, Roster roster)
    : segment_(std::move(segment)),
      roster_(std::move(roster)),
      rank_(roster_.rank),
      ranks_(static_cast<int>(roster_.members.size())),
      capacity_(message_capacity(roster_.communicator_size)),
      channel_(segment_->data(), rank_, ranks_, capacity_),
      cards_(segment_->data() + net::Channel::bytes_for(ranks_, capacity_), rank_, ranks_,
             sizeof(Card)),
      gpu_of_rank_(roster_.members.size()) {
  shape_.ranks.resize(gpu_of_rank_.size());
  counters.teams.add();
}

Census Team::count(net::Sequence call) const {
  Census census;
  bool host = false;
  const Header& first = message(0, call).header();
  for (int rank = 0; rank < ranks_; ++rank) {
    const Header& header = message(rank, call).header();
    if (!message(rank, call).is_sound(capacity_, roster_.communicator_size)) {
      throw Error(ErrorKind::kLibrary, name_of(rank) + "'s message is corrupt");
    }
    if (!(header.signature == first.signature)) {
      throw Error(ErrorKind::kMismatch,
                  describe_difference(first.signature, roster_.members[0], header.signature,
                                      roster_.members[static_cast<size_t>(rank)]));
    }
    if (header.error != ErrorKind::kNone) {
      throw Error(header.error, name_of(rank) + " cannot make the call");
    }
    host |= header.presence == Presence::kHost;
    census.device_now |= header.presence == Presence::kDevice;
    census.device_lately |= census.device_now || header.remembers_device;
    if (header.obstacle != Fallback::kNone && census.obstacle == Fallback::kNone) {
      census.obstacle = header.obstacle;
      census.obstructing_rank = rank;
    }
  }
  if (host && census.obstacle == Fallback::kNone) census.obstacle = Fallback::k_mixed;
  return census;
}

void Team::survey(net::Sequence call) {
  links_.retry_if_due(net::Channel::first_round_of(call));
  for (int rank = 0; rank < ranks_; ++rank) {
    const Message posted = message(rank, call);
    const Header& header = posted.header();
    shape_.ranks[static_cast<size_t>(rank)] = {
        {posted.shapes().data(), header.inputs},
        {posted.shapes().data() + header.inputs, header.outputs},
        header.largest_block,
        header.inputs_in_scratch,
        header.outputs_in_scratch,
        header.scratch_stride,
        header.in_place};
    const int member = roster_.members[static_cast<size_t>(rank)];
    const int part = pretended_gpu(member);
    gpu_of_rank_[static_cast<size_t>(rank)] =
        header.presence == Presence::kDevice ? links_.index_of({header.gpu, part}) : plan::kNoGpu;
  }
  links_.arrange(gpu_of_rank_, topology_);

  if (!is_whole()) return;
  const int launcher = topology_.launcher_of(0);
  const Header& header = message(launcher, call).header();
  shape_.pattern = traits_of(header.signature.collective).pattern;
  shape_.root = header.signature.root;
  shape_.ordered = parameters.reproducible;
  if (topology_.gpus() == 1 && header.scratch_is_for_peers) {
    plan::RankShape& shape = shape_.ranks[static_cast<size_t>(launcher)];
    shape.inputs_in_scratch = shape.outputs_in_scratch = false;
  }
}

int Team::ranks_elsewhere(const cuda::GpuId& gpu, net::Sequence call) const {
  int count = 0;
  for (int rank = 0; rank < ranks_; ++rank) {
    const Header& header = message(rank, call).header();
    if (header.presence == Presence::kDevice && header.gpu != gpu) ++count;
  }
  return count;
}

void Team::cut(int gpu, int other, net::Sequence call, const std::string& trouble) {
  links_.record(gpu, other, false, net::Channel::first_round_of(call));
  plans_.clear();
  if (!std::exchange(ever_cut_, true) && topology_.launcher_of(gpu) == rank_) first_cut_ = trouble;
}

void Team::tell_of_cuts() const {
  if (!first_cut_.empty()) notice(Fallback::k_ipc, first_cut_);
}

}  // namespace rondo::engine

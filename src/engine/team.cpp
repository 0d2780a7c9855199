#include "engine/team.h"

#include <algorithm>

#include "base/counters.h"
#include "base/log.h"

namespace rondo::engine {
namespace {

bool operator==(const Signature& a, const Signature& b) {
  return a.bytes == b.bytes && a.root == b.root && a.collective == b.collective &&
         a.form == b.form && a.reduction.op == b.reduction.op &&
         a.reduction.element == b.reduction.element;
}

}  // namespace

std::string describe(const Signature& call) {
  if (call.collective >= Collective::kEnd) return "nothing known";
  const CollectiveTraits& traits = traits_of(call.collective);
  std::string text = std::string(call.form == Form::kNonblocking ? "i" : "") + traits.name;
  if (traits.size == Size::kShared) text += " of " + std::to_string(call.bytes) + " bytes";
  if (traits.reduces()) {
    text += std::string(" with ") + name_of(call.reduction.op) + " on " +
            name_of(call.reduction.element);
  }
  if (traits.rooted()) text += " with root " + std::to_string(call.root);
  return text;
}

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
    if (header.message_bytes() > capacity_ || header.obstacle >= Fallback::kEnd ||
        header.error >= ErrorKind::kEnd) {
      throw Error(ErrorKind::kLibrary, name_of(rank) + "'s message is corrupt");
    }
    if (header.error != ErrorKind::kNone) {
      throw Error(header.error, name_of(rank) + " cannot make the call");
    }
    if (!(header.signature == first.signature)) {
      throw Error(ErrorKind::kMismatch, name_of(0) + " called " + describe(first.signature) +
                                            ", but " + name_of(rank) + " called " +
                                            describe(header.signature));
    }
    if (header.settings != first.settings) {
      throw Error(ErrorKind::kMismatch,
                  name_of(0) + " and " + name_of(rank) + " differ in " + kSharedSettings);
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
  links_.retry_if_due(call);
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
    const int part = parameters.test_gpus > 0 ? member % parameters.test_gpus : 0;
    gpu_of_rank_[static_cast<size_t>(rank)] =
        header.presence == Presence::kDevice ? links_.index_of({header.gpu, part}) : plan::kNoGpu;
  }
  links_.arrange(gpu_of_rank_, topology_);

  if (!is_whole()) return;
  const int launcher = topology_.launcher_of(0);
  const Header& header = message(launcher, call).header();
  shape_.pattern = traits_of(header.signature.collective).pattern;
  shape_.root = header.signature.root;
  if (topology_.gpus() == 1 && header.scratch_is_for_peers) {
    plan::RankShape& shape = shape_.ranks[static_cast<size_t>(launcher)];
    shape.inputs_in_scratch = shape.outputs_in_scratch = false;
  }
}

void Team::cut(int gpu, int other, net::Sequence call, const std::string& trouble) {
  links_.record(gpu, other, false, call);
  plans_.clear();
  if (!std::exchange(ever_cut_, true) && topology_.launcher_of(gpu) == rank_) first_cut_ = trouble;
}

void Team::tell_of_cuts() const {
  if (!first_cut_.empty()) notice(Fallback::k_ipc, first_cut_);
}

}  // namespace rondo::engine

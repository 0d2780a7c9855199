#include "engine/offer.h"

#include <cstring>

#include "base/parameters.h"
#include "cuda/resources.h"
#include "plan/build.h"

namespace rondo::engine {
namespace {

// Mapping an allocation for one call takes longer than copying a small part of it.
bool repays_mapping(const cuda::Allocation& allocation, uint64_t bytes) {
  constexpr uint64_t kSmallestShare = 16;
  return bytes >= std::max(allocation.size, cuda::kGpuPage) / kSmallestShare;
}

// Small allocations share a page. A mapping of one that has been freed keeps the whole importing
// process from opening its successor, and UCX ends the job when that happens to it.
bool may_export(const cuda::Allocation& allocation) {
  return parameters.zero_copy && allocation.exportable &&
         (allocation.size >= cuda::kGpuPage || parameters.map_small);
}

template <class T>
std::byte* append(std::byte* out, const std::vector<T>& items) {
  if (!items.empty()) std::memcpy(out, items.data(), items.size() * sizeof(T));
  return out + items.size() * sizeof(T);
}

}  // namespace

void Offer::make(const Team& team, bool remembers_device, ErrorKind error) {
  header_ = {};
  shapes_.clear();
  locations_.clear();
  regions_.clear();
  layouts_.clear();
  header_.signature = call_.signature;
  header_.presence = residency_.presence();
  header_.remembers_device = remembers_device;
  header_.error = error;
  if (header_.presence == Presence::kDevice && error == ErrorKind::kNone) {
    try {
      describe_buffers(team);
    } catch (const Declined& declined) {
      header_.obstacle = declined.reason();
      header_.inputs = header_.outputs = header_.regions = header_.layouts = 0;
      header_.scratch = {};
      trouble_ = declined.what();
      release();
    }
  }
  serialise();
}

void Offer::shun(size_t region) const {
  if (region < regions_.size() && regions_[region].line != cuda::Region::kForGood)
    residency_.context()->exports().shun(regions_[region].id);
}

void Offer::describe_buffers(const Team& team) {
  if (call_.obstacle != Fallback::kNone) throw Declined(call_.obstacle, "");
  if (!residency_.uniform()) throw Declined(Fallback::k_mixed, "in this rank's own buffers");
  header_.gpu = residency_.context()->gpu();
  header_.context = residency_.context()->id();
  header_.in_place = call_.in_place;
  const bool inputs_mapped = describe(call_.inputs, team.size() > 1);
  const bool outputs_mapped = describe(call_.outputs, team.size() > 1);

  // In place, these two would overwrite input that another thread has yet to read.
  const CollectiveTraits& traits = call_.traits();
  const bool swaps_blocks = call_.in_place && traits.send == Blocks::kPerPeer;
  const bool shifts_result = call_.in_place && traits.pattern == Pattern::kReduceScatter;
  header_.scratch_is_for_peers = !swaps_blocks && !shifts_result;
  header_.inputs_in_scratch = swaps_blocks || (!inputs_mapped && team.size() > 1);
  header_.outputs_in_scratch = shifts_result || (!outputs_mapped && team.size() > 1);
  header_.inputs = static_cast<uint32_t>(call_.inputs.size());
  header_.outputs = static_cast<uint32_t>(call_.outputs.size());
  // Across nodes such a call takes the flat layout, which needs none.
  if (team.is_whole() && (header_.inputs_in_scratch || header_.outputs_in_scratch)) take_scratch();

  header_.regions = static_cast<uint32_t>(regions_.size());
  header_.layouts = static_cast<uint32_t>(layouts_.size());
  if (header_.message_bytes() > message_capacity(team.roster().communicator_size)) {
    throw Declined(Fallback::k_limit, std::to_string(header_.blocks()) + " blocks on one rank");
  }
}

uint32_t Offer::describe_layout(const Block& block) {
  Datatype* type = kernel_type(call_, block);
  if (type == nullptr) return Location::kNone;
  const Layout layout = type->layout_in(*residency_.context(), block.count);
  if (is_contiguous(layout)) return Location::kNone;
  const Bounds bounds = type->flat().bounds(block.count);
  const int64_t origin = type->flat().origin();
  layouts_.push_back({layout, {}, {bounds.begin - origin, bounds.end - origin}});
  return static_cast<uint32_t>(layouts_.size() - 1);
}

// Returns whether peers can map all the blocks.
bool Offer::describe(const std::vector<Block>& blocks, bool has_peers) {
  bool mapped = has_peers;
  const cuda::Allocation* last = nullptr;
  Side last_side = kSendSide;
  uint32_t last_region = 0;
  for (const Block& block : blocks) {
    const uint64_t bytes = kernel_bytes(call_, block);
    header_.largest_block = std::max(header_.largest_block, bytes);
    shapes_.push_back({bytes, block.peer, block.tag});
    Location& location = locations_.emplace_back();
    if (bytes == 0) continue;
    location.offset = origin_of(block);
    location.layout = describe_layout(block);
    if (!mapped) continue;
    if (last != nullptr && block.side == last_side && is_plain_part(block, *last)) {
      location.region = last_region;
      location.offset = block.address - last->base;
      continue;
    }
    last = residency_.allocation_of(block);
    mapped = locate(block, last, location);
    last_side = block.side;
    last_region = location.region;
  }
  return mapped;
}

bool Offer::locate(const Block& block, const cuda::Allocation* allocation, Location& location) {
  cuda::Context& context = *residency_.context();
  if (withholds_ || allocation == nullptr || !may_export(*allocation)) return false;
  // A persistent request holds its mappings for life, and its buffers cannot be freed meanwhile.
  const Form form = call_.signature.form;
  const cuda::Ledger::Line line =
      form == Form::kPersistent ? cuda::Region::kForRequest : context.exports().grant(*allocation);
  // A nonblocking call ends in Open MPI's progress loop, where no mapping may be closed.
  if (line == cuda::Region::kForNow &&
      (form != Form::kBlocking || !repays_mapping(*allocation, call_.image_bytes[block.side]))) {
    return false;
  }
  if (location.layout != Location::kNone) {
    SharedLayout& shared = layouts_[location.layout];
    if (shared.layout.pieces != 0 &&
        !locate(block.type->pieces_in(context).allocation(), cuda::Region::kForGood,
                shared.layout.pieces, shared.pieces)) {
      return false;
    }
  }
  return locate(*allocation, line, origin_of(block), location);
}

bool Offer::locate(const cuda::Allocation& allocation, cuda::Ledger::Line line, uint64_t address,
                   Location& location) {
  size_t index = 0;
  while (index < regions_.size() && regions_[index].id != allocation.id) ++index;
  if (index == regions_.size()) {
    cuda::Region region{};
    if (!residency_.context()->exports().describe(allocation, line, region)) return false;
    regions_.push_back(region);
  }
  location.region = static_cast<uint32_t>(index);
  location.offset = address - allocation.base;
  return true;
}

// Only launchers can back out once all have posted, so whatever else this rank's copies through
// scratch need is secured here too.
void Offer::take_scratch() {
  cuda::Context& context = *residency_.context();
  const cuda::Scope scope(context);
  cuda::Resources& resources = context.resources();
  resources.kernels.require();

  const uint64_t blocks = header_.scratch_blocks();
  uint64_t wanted = blocks * round_up(header_.largest_block, plan::kScratchGrain);
  // A persistent request keeps its share for life.
  if (call_.signature.form == Form::kPersistent) {
    wanted = std::min(wanted, parameters.scratch_size / 4);
  }
  scratch_ = resources.scratch.lend(wanted, blocks * plan::kScratchGrain);
  header_.scratch_stride = round_down(scratch_.bytes() / blocks, plan::kScratchGrain);
  if (!locate(scratch_.allocation(), cuda::Region::kForGood, scratch_.address(), header_.scratch)) {
    throw Declined(Fallback::k_ipc, "cuIpcGetMemHandle failed");
  }
}

void Offer::serialise() {
  bytes_.resize(header_.message_bytes());
  std::memcpy(bytes_.data(), &header_, sizeof(header_));
  if (header_.blocks() == 0) return;
  append(append(append(append(bytes_.data() + sizeof(header_), shapes_), locations_), regions_),
         layouts_);
}

}  // namespace rondo::engine

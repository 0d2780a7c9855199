#include "engine/agree/offer.h"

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

// Works out the parts of a descriptor for device buffers. Throws NeedsFallback.
class BufferDescription {
 public:
  BufferDescription(const CallState& state, bool only_scratch, Header& header)
      : call_(state.call),
        residency_(state.residency),
        context_(*state.residency.context()),
        header_(header) {
    const Team& team = state.slot->team();
    header.gpu = context_.gpu();
    header.context = context_.id();
    header.in_place = call_.in_place;
    header.inputs = static_cast<uint32_t>(call_.inputs.size());
    header.outputs = static_cast<uint32_t>(call_.outputs.size());
    shapes_.reserve(header.blocks());
    locations_.reserve(header.blocks());
    regions_.reserve(kSides);
    const bool has_peers = team.size() > 1;
    const bool inputs_mapped = add_blocks(call_.inputs, has_peers && !only_scratch);
    const bool outputs_mapped = add_blocks(call_.outputs, has_peers && !only_scratch);

    // In place, these two would overwrite input that another thread has yet to read.
    const bool swaps_blocks = call_.in_place && call_.traits().send == Blocks::kPerPeer;
    const bool shifts_result = call_.in_place && call_.traits().pattern == Pattern::kReduceScatter;
    header.scratch_is_for_peers = !swaps_blocks && !shifts_result;
    header.inputs_in_scratch = swaps_blocks || (has_peers && !inputs_mapped);
    header.outputs_in_scratch = shifts_result || (has_peers && !outputs_mapped);
    // Across nodes such a call takes the flat layout, which needs none.
    if (team.is_whole() && (header.inputs_in_scratch || header.outputs_in_scratch)) take_scratch();

    header.regions = static_cast<uint32_t>(regions_.size());
    header.layouts = static_cast<uint32_t>(layouts_.size());
    if (header.descriptor_bytes() > descriptor_capacity(team.roster().communicator_size)) {
      throw NeedsFallback(Fallback::k_limit,
                          std::to_string(header.blocks()) + " blocks on one rank");
    }
  }

  Offer offer() && {
    return {serialise(header_, shapes_, locations_, regions_, layouts_), std::move(scratch_), {}};
  }

 private:
  // Returns whether peers can map all the blocks.
  bool add_blocks(const std::vector<Block>& blocks, bool mapped) {
    const cuda::Allocation* last = nullptr;
    Side last_side = kSendSide;
    uint32_t last_region = 0;
    for (const Block& block : blocks) {
      // Kernels see a reduction's block as an array of elements, padding included.
      const uint64_t bytes = block.bytes != 0 && call_.traits().reduces()
                                 ? block.count * extent_of(call_.signature.reduction.element)
                                 : block.bytes;
      header_.largest_block = std::max(header_.largest_block, bytes);
      shapes_.push_back({bytes, block.peer, block.tag});
      Location& location = locations_.emplace_back();
      if (bytes == 0) continue;
      location.offset = origin_of(block);
      location.layout = add_layout(block);
      if (!mapped) continue;
      if (last != nullptr && block.side == last_side && is_plain_part(block, *last)) {
        location = {block.address - last->base, last_region};
        continue;
      }
      last = residency_.allocation_of(block);
      mapped = last != nullptr && export_block(block, *last, location);
      last_side = block.side;
      last_region = location.region;
    }
    return mapped;
  }

  uint32_t add_layout(const Block& block) {
    if (!block.type || call_.traits().reduces()) return Location::kNone;
    const Layout layout = block.type->layout_in(context_, block.count);
    if (is_contiguous(layout)) return Location::kNone;
    const Bounds bounds = block.type->flat().bounds(block.count);
    const int64_t origin = block.type->flat().origin();
    layouts_.push_back({layout, {layout.pieces}, {bounds.begin - origin, bounds.end - origin}});
    return static_cast<uint32_t>(layouts_.size() - 1);
  }

  bool export_block(const Block& block, const cuda::Allocation& allocation, Location& location) {
    if (!may_export(allocation)) return false;
    // A persistent request holds its mappings for life, and its buffers cannot be freed meanwhile.
    const cuda::Ledger::Line line =
        call_.persistent() ? cuda::Region::kForRequest : context_.exports().grant(allocation);
    // A nonblocking call ends in Open MPI's progress loop, where no mapping may be closed.
    if (line == cuda::Region::kForNow &&
        (!call_.blocking() || !repays_mapping(allocation, call_.image_bytes[block.side]))) {
      return false;
    }
    const bool has_pieces =
        location.layout != Location::kNone && layouts_[location.layout].layout.pieces != 0;
    if (has_pieces && !export_place(block.type->pieces_in(context_).allocation(),
                                    cuda::Region::kForGood, layouts_[location.layout].pieces)) {
      return false;
    }
    return export_place(allocation, line, location);
  }

  // Turns an address in this process into an offset in a region that peers can map.
  bool export_place(const cuda::Allocation& allocation, cuda::Ledger::Line line, Location& place) {
    size_t index = 0;
    while (index < regions_.size() && regions_[index].id != allocation.id) ++index;
    if (index == regions_.size()) {
      cuda::Region region{};
      if (!context_.exports().describe(allocation, line, region)) return false;
      regions_.push_back(region);
    }
    place.region = static_cast<uint32_t>(index);
    place.offset -= allocation.base;
    return true;
  }

  // Only launchers can back out once all have posted, so this rank makes sure of its kernels now.
  void take_scratch() {
    cuda::Resources& resources = context_.resources();
    resources.kernels.require();
    const uint64_t blocks = header_.scratch_blocks();
    uint64_t wanted = blocks * round_up(header_.largest_block, plan::kScratchGrain);
    // A persistent request keeps its share for life.
    if (call_.persistent()) wanted = std::min(wanted, parameters.scratch_size / 4);
    scratch_ = resources.scratch.lend(wanted, blocks * plan::kScratchGrain);
    header_.scratch_stride = round_down(scratch_.bytes() / blocks, plan::kScratchGrain);
    header_.scratch.offset = scratch_.address();
    if (!export_place(scratch_.allocation(), cuda::Region::kForGood, header_.scratch)) {
      throw NeedsFallback(Fallback::k_ipc, "cuIpcGetMemHandle failed");
    }
  }

  const Call& call_;
  const Residency& residency_;
  cuda::Context& context_;
  Header& header_;
  std::vector<plan::BlockShape> shapes_;
  std::vector<Location> locations_;
  std::vector<cuda::Region> regions_;
  std::vector<SharedLayout> layouts_;
  cuda::ScratchPool::Lease scratch_;
};

}  // namespace

Offer make_offer(const CallState& state, const OfferTerms& terms) {
  Header header;
  header.signature = state.call.signature;
  header.presence = state.residency.presence();
  header.remembers_device = terms.remembers_device;
  header.error = state.error;
  if (!state.on_device() || state.error != ErrorKind::kNone) return {serialise(header), {}, {}};
  try {
    if (state.call.fallback != Fallback::kNone) throw NeedsFallback(state.call.fallback, "");
    if (!state.residency.uniform()) throw NeedsFallback(Fallback::k_mixed, "");
    Header with_buffers = header;
    return BufferDescription(state, terms.only_scratch, with_buffers).offer();
  } catch (const NeedsFallback& trouble) {
    header.fallback = trouble.reason();
    return {serialise(header), {}, trouble.what()};
  }
}

}  // namespace rondo::engine

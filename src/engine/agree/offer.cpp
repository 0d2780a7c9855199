#include "engine/agree/offer.h"

#include "cuda/resources.h"
#include "engine/agree/network_job.h"
#include "engine/agree/script_room.h"
#include "plan/network/relay.h"

namespace rondo::engine {
namespace {

// Mapping an allocation for one call takes longer than copying a small part of it.
bool repays_mapping(const cuda::Allocation& allocation, uint64_t bytes) {
  constexpr uint64_t kSmallestShare = 16;
  return bytes >= std::max(allocation.size, cuda::kGpuPage) / kSmallestShare;
}

// Small allocations share a page. A mapping of one that has been freed keeps the whole importing
// process from opening its successor, and UCX ends the job when that happens to it.
ScratchReason why_not_exported(const cuda::Allocation& allocation) {
  if (!parameters.zero_copy) return ScratchReason::k_zero_copy_off;
  if (allocation.managed) return ScratchReason::k_managed;
  if (allocation.sharing == cuda::Sharing::kNone) return ScratchReason::k_allocator;
  const bool is_small =
      allocation.sharing == cuda::Sharing::kLegacyIpc && allocation.size < cuda::kGpuPage;
  return is_small && !parameters.map_small ? ScratchReason::k_small_allocation
                                           : ScratchReason::kNone;
}

// The run of chunks under all the blocks that lie in a range of virtual memory.
cuda::Allocation chunks_under(const std::vector<Block>& blocks, const cuda::Allocation& range) {
  Ends all{UINT64_MAX, 0};
  for (const Block& block : blocks) {
    if (block.bytes == 0) continue;
    const Ends ends = ends_of(block);
    if (!range.contains(ends.first) || !range.contains(ends.last)) continue;
    all = {std::min(all.first, ends.first), std::max(all.last, ends.last)};
  }
  return cuda::chunks_between(all.first, all.last);
}

// Works out the parts of a descriptor for device buffers. Throws NeedsFallback.
class BufferDescription {
 public:
  BufferDescription(const CallState& state, const Call& call, const OfferTerms& terms,
                    Header& header)
      : call_(call),
        serial_(state.serial),
        residency_(state.residency),
        context_(*state.residency.context()),
        header_(header) {
    const Team& team = state.slot->team();
    header.gpu = context_.gpu();
    header.context = context_.id();
    header.under_mps = context_.under_mps();
    header.time_sliced = context_.is_time_sliced();
    header.in_place = call_.in_place;
    header.inputs = static_cast<uint32_t>(call_.inputs.size());
    header.outputs = static_cast<uint32_t>(call_.outputs.size());
    shapes_.reserve(header.blocks());
    locations_.reserve(header.blocks());
    regions_.reserve(kSides);
    const bool has_peers = team.size() > 1;
    if (terms.only_scratch)
      refuse(terms.with_host ? ScratchReason::k_host_buffer : ScratchReason::k_mapping_failed);
    const bool inputs_mapped = add_blocks(call_.inputs, has_peers && !terms.only_scratch);
    const bool outputs_mapped = add_blocks(call_.outputs, has_peers && !terms.only_scratch);

    // In place, these two would overwrite input that another thread has yet to read.
    const bool swaps_blocks = call_.in_place && call_.traits().send == Blocks::kPerPeer;
    const bool shifts_result = call_.in_place && call_.traits().pattern == Pattern::kReduceScatter;
    header.scratch_is_for_peers = !swaps_blocks && !shifts_result;
    if (!header.scratch_is_for_peers) header.scratch_reason = ScratchReason::k_in_place;
    header.inputs_in_scratch = swaps_blocks || (has_peers && !inputs_mapped);
    header.outputs_in_scratch = shifts_result || (has_peers && !outputs_mapped);
    const bool needs_scratch = team.is_whole() && header.scratch_blocks() != 0;
    if (has_peers && team.is_whole() && team.size() <= ScriptRoom::kMostRanks)
      header.room.blocks = script_blocks(context_, call_);
    const bool expects_script =
        terms.script_room || terms.with_host || (needs_scratch && !context_.may_be_time_sliced());
    const uint64_t slots =
        header.room.blocks != 0 && expects_script ? slot_bytes_wanted(context_, call_, header) : 0;
    if (needs_scratch) take_scratch(slots);
    if (slots != 0) take_script_room(slots, team.size());
    if (!team.is_whole() && header.scratch_is_for_peers && header.scratch_blocks() != 0)
      take_relay_room(state);

    header.regions = static_cast<uint32_t>(regions_.size());
    header.layouts = static_cast<uint32_t>(layouts_.size());
    if (header.descriptor_bytes() > descriptor_capacity(team.roster().communicator_size)) {
      throw NeedsFallback(Fallback::k_limit,
                          std::to_string(header.blocks()) + " blocks on one rank");
    }
  }

  Offer offer() && {
    return {serialise(header_, shapes_, locations_, regions_, layouts_), std::move(holdings_), {}};
  }

 private:
  // Notes the first reason why peers cannot have a buffer. Returns false, for the caller to pass
  // on.
  bool refuse(ScratchReason reason) {
    if (header_.scratch_reason == ScratchReason::kNone) header_.scratch_reason = reason;
    return false;
  }

  // Returns whether peers can map all the blocks.
  bool add_blocks(const std::vector<Block>& blocks, bool mapped) {
    const cuda::Allocation* last = nullptr;
    cuda::Allocation chunks;
    Side last_side = kSendSide;
    uint32_t last_region = 0;
    for (const Block& block : blocks) {
      const uint64_t bytes = call_.kernel_bytes(block);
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
      if (last != nullptr && last->sharing == cuda::Sharing::kChunks) {
        if (!chunks.contains(ends_of(block).first)) chunks = chunks_under(blocks, *last);
        last = &chunks;
      }
      mapped = last != nullptr ? export_block(block, *last, location)
                               : refuse(ScratchReason::k_allocator);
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
    if (const ScratchReason reason = why_not_exported(allocation); reason != ScratchReason::kNone)
      return refuse(reason);
    // Passing file descriptors is slow, and much stream-ordered memory lasts for only one call.
    const bool needs_files = allocation.sharing != cuda::Sharing::kLegacyIpc;
    if (needs_files && !call_.persistent() &&
        !context_.exports().has_met_before(allocation, serial_))
      return refuse(ScratchReason::k_first_use);
    // A persistent request holds its mappings for life, and its buffers cannot be freed meanwhile.
    // But importers must hear when a pool's allocation is freed, which only a grant tells them.
    const bool is_for_request = call_.persistent() && allocation.sharing != cuda::Sharing::kPool;
    const cuda::Ledger::Line line =
        is_for_request ? cuda::Region::kForRequest : context_.exports().grant(allocation);
    // A nonblocking call ends in Open MPI's progress loop, where no mapping may be closed.
    if (line == cuda::Region::kForNow &&
        (needs_files || !call_.blocking() ||
         !repays_mapping(allocation, call_.image_bytes[block.side]))) {
      return refuse(ScratchReason::k_mapping_limit);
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
      if (!context_.exports().describe(allocation, line, region))
        return refuse(ScratchReason::k_mapping_failed);
      regions_.push_back(region);
    }
    place.region = static_cast<uint32_t>(index);
    place.offset -= allocation.base;
    return true;
  }

  // Only launchers can back out once all have posted, so this rank makes sure of its kernels now.
  // The same memory serves as a script's slots, if it comes to that.
  void take_scratch(uint64_t slot_bytes) {
    cuda::Resources& resources = context_.resources();
    resources.kernels.require();
    const uint64_t blocks = header_.scratch_blocks();
    const uint64_t wanted = blocks * round_up(header_.largest_block, plan::kScratchGrain);
    lease_scratch(std::max(wanted, slot_bytes), blocks * plan::kScratchGrain);
    export_scratch();
  }

  // Without it the call takes the flat layout, which needs none.
  void take_relay_room(const CallState& state) {
    const NetworkJob whole(state, plan::kWholeHost);
    if (!plan::can_be_relayed(whole.job, whole.algorithm) ||
        state.communicator.cluster->finds_too_small(whole.job.volume)) {
      return;
    }
    const uint64_t bytes = std::max(
        plan::relay_bytes(whole.job, header_.inputs_in_scratch, header_.outputs_in_scratch),
        header_.scratch_blocks() * plan::kScratchGrain);
    if (bytes > largest_lease()) return;
    try {
      lease_scratch(bytes, bytes);
      export_scratch();
    } catch (const NeedsFallback&) {
      holdings_.scratch.release();
    }
  }

  void export_scratch() {
    header_.scratch = export_lease(holdings_.scratch);
    header_.scratch_bytes = holdings_.scratch.bytes();
  }

  // A persistent request keeps its share for life.
  uint64_t largest_lease() const { return parameters.scratch_size / (call_.persistent() ? 4 : 2); }

  void lease_scratch(uint64_t wanted, uint64_t least) {
    holdings_.scratch = context_.resources().scratch.lend(std::min(wanted, largest_lease()), least);
  }

  Location export_lease(const cuda::ScratchPool::Lease& lease) {
    Location place{lease.address()};
    if (!export_place(lease.allocation(), cuda::Region::kForGood, place))
      throw NeedsFallback(Fallback::k_ipc, "cuIpcGetMemHandle failed");
    return place;
  }

  // Without it the host runs the plan, so trouble here only leaves the rank unable to run scripts.
  void take_script_room(uint64_t slot_bytes, int ranks) {
    ScriptRoom room{std::exchange(header_.room.blocks, 0), {}, 0, {}};
    const uint64_t flag_bytes = ScriptRoom::flag_bytes(ranks);
    try {
      cuda::Resources& resources = context_.resources();
      if (call_.persistent() && resources.flags.is_half_lent()) return;
      resources.kernels.require();
      resources.scripts.prepare();
      if (!holdings_.scratch) lease_scratch(slot_bytes, 2 * ScriptRoom::kPositionBytes);
      if (holdings_.scratch.bytes() <= ScriptRoom::kPositionBytes) return;
      const uint64_t packet_bytes =
          resources.flags.is_half_lent()
              ? 0
              : plan::packet_bytes_wanted(header_.outputs, header_.largest_block, ranks);
      holdings_.flags = resources.flags.lend(flag_bytes + packet_bytes, flag_bytes);
      room.positions = export_lease(holdings_.scratch);
      room.slot_bytes =
          std::min(holdings_.scratch.bytes(), slot_bytes) - ScriptRoom::kPositionBytes;
      room.flags = export_lease(holdings_.flags);
      room.packet_bytes = holdings_.flags.bytes() - flag_bytes;
      header_.room = room;
    } catch (const NeedsFallback&) {
      holdings_.flags.release();
    }
  }

  const Call& call_;
  uint64_t serial_;
  const Residency& residency_;
  cuda::Context& context_;
  Header& header_;
  std::vector<plan::BlockShape> shapes_;
  std::vector<Location> locations_;
  std::vector<cuda::Region> regions_;
  std::vector<SharedLayout> layouts_;
  Holdings holdings_;
};

Offer offer_through_host(const CallState& state, Call call, const OfferTerms& terms,
                         Header header) {
  header.scratch_reason = ScratchReason::k_host_buffer;
  auto buffers =
      std::make_unique<HostBuffers>(std::move(call), state.residency, *state.residency.context());
  Offer offer = BufferDescription(state, buffers->call(), terms, header).offer();
  offer.holdings.host_buffers = std::move(buffers);
  return offer;
}

Offer offer_host_buffers(CallState& state, const OfferTerms& terms, Header header) {
  state.residency.borrow_context();
  cuda::Context* const context = state.residency.context();
  if (context == nullptr || context->is_time_sliced()) throw NeedsFallback(Fallback::k_mixed, "");
  // This rank could not know at its start that the call involves a GPU.
  const cuda::IdleChecksAllowed allowed(state.call.blocking());
  context->resources().kernels.try_to_load();
  context->resources().kernels.require();

  header.presence = Presence::kDevice;
  header.has_host_buffers = true;
  return offer_through_host(
      state, state.call.on_host ? state.previous.describe_in_full() : state.call, terms, header);
}

}  // namespace

Offer make_offer(CallState& state, const OfferTerms& terms) {
  Header header;
  header.signature = state.call.signature;
  header.presence = state.residency.presence();
  header.remembers_device = terms.remembers_device;
  header.error = state.error;
  const bool with_host =
      terms.with_host && parameters.mixed_on_kernels && !state.residency.uniform();
  if ((!state.on_device() && !with_host) || state.error != ErrorKind::kNone)
    return {serialise(header), {}, {}};
  try {
    if (state.call.fallback != Fallback::kNone) throw NeedsFallback(state.call.fallback, "");
    if (with_host) return offer_host_buffers(state, terms, header);
    if (!state.residency.uniform()) throw NeedsFallback(Fallback::k_mixed, "");
    if (has_managed_data_on_host(state.call, state.residency))
      return offer_through_host(state, state.call, terms, header);
    Header with_buffers = header;
    return BufferDescription(state, state.call, terms, with_buffers).offer();
  } catch (const NeedsFallback& trouble) {
    header.fallback = trouble.reason();
    return {serialise(header), {}, trouble.what()};
  }
}

}  // namespace rondo::engine

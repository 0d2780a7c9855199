#include "engine/exec/addresses.h"

#include "cuda/resources.h"

namespace rondo::engine {

Addresses::Addresses(const Survey& survey, int rank, cuda::Context& context)
    : survey_(survey), rank_(rank), resources_(context.resources()), scope_(context) {
  resources_.kernels.require();
}

uint64_t Addresses::of(int rank, const Location& location) {
  if (location.region == Location::kNone) {
    require_sound(rank == rank_);
    return location.offset;
  }
  const cuda::Region& region = survey_.descriptor(rank).regions()[location.region];
  if (rank == rank_) return region.base + location.offset;
  uint64_t& base = bases_[&region];
  if (base == 0) base = mappings.emplace_back(resources_.mappings.open(region))->address();
  return base + location.offset;
}

uint64_t Addresses::of_block(const plan::Operand& operand, uint64_t bytes,
                             std::optional<Layout>& layout) {
  const Descriptor descriptor = survey_.descriptor(operand.rank);
  const Header& header = descriptor.header();
  const size_t block = operand.block + (operand.space == plan::Space::kOutput ? header.inputs : 0);
  require_sound(block < header.blocks() &&
                operand.offset + bytes <= descriptor.shapes()[block].bytes);
  const Location& location = descriptor.locations()[block];
  if (location.layout != Location::kNone) {
    require_sound(location.layout < header.layouts);
    const SharedLayout& shared = descriptor.layouts()[location.layout];
    layout = shared.layout;
    if (layout->pieces != 0) layout->pieces = of(operand.rank, shared.pieces);
  }
  return of(operand.rank, location);
}

}  // namespace rondo::engine

#include "harness/buffer.h"

#include <algorithm>

#include "harness/job.h"
#include "model/random.h"

namespace rondo::test {
namespace {

Room borrow_room(long bytes, Memory memory) {
  const std::shared_ptr<Allocation> allocation = borrow(bytes, memory);
  return {allocation, allocation->room_for(bytes)};
}

}  // namespace

Buffer::Buffer(const Call& call, const Flow& flow, int rank, Side side, Store* store)
    : call_(call),
      side_(side),
      store_(store),
      flow_(side == Side::kSend ? flow.send : flow.receive),
      null_when_unused_(call.choices_of(rank).null_when_unused),
      salt_(mix(mix(call.seed, world_rank()), static_cast<int>(side))) {
  const Placement& placement = placement_of(call, rank, side);
  const auto type_of = [&](const Shape& shape) {
    return store == nullptr ? new_type(call, shape) : store->type(call, shape);
  };
  Arrangement arrangement = arrange(call, flow, rank, side, type_of);
  Room room = store == nullptr ? borrow_room(arrangement.bytes, placement.memory)
                               : store->room_for(arrangement, placement, side);
  allocation_ = std::move(room.allocation);
  start_ = room.start;
  slots_ = std::move(arrangement.slots);
  origin_ = arrangement.origin;
  image_.resize(arrangement.bytes);
  address_ = start_ + origin_;
  for (const Slot& slot : slots_) argument_types_.push_back(slot.type);
  if (placement.from_bottom) address_from_bottom();
  tabulate();
}

void Buffer::address_from_bottom() {
  MPI_Aint address = 0;
  must(MPI_Get_address(address_, &address));
  for (Type& type : argument_types_) {
    type = resized(byte_indexed({{1, address}}, type), address + type.map().lower, type.extent());
  }
  address_ = static_cast<char*>(MPI_BOTTOM);
}

void Buffer::tabulate() {
  const bool in_bytes = call_.collective->counts == Counts::kTyped;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    const long displacement = slot.offset / (in_bytes ? 1 : slot.type.extent());
    tables_.counts.push_back(static_cast<int>(slot.count));
    tables_.large_counts.push_back(slot.count);
    tables_.displacements.push_back(static_cast<int>(displacement));
    tables_.large_displacements.push_back(displacement);
    tables_.types.push_back(argument_types_[i].handle());
  }
}

Operand Buffer::operand() const {
  Operand operand;
  if (flow_.use == Use::kBlocks) {
    // The arrays of a persistent request must not change while it lives, so it keeps its own.
    const bool shares_arrays = store_ != nullptr && call_.form != Form::kPersistent;
    const Tables& tables = shares_arrays ? store_->rewrite(side_, tables_) : tables_;
    const std::vector<int>& counts = tables.counts;
    operand = {address_,
               counts[0],
               tables.types[0],
               counts.data(),
               tables.displacements.data(),
               tables.types.data(),
               tables.large_counts.data(),
               tables.large_displacements.data()};
    const bool all_zero = std::all_of(counts.begin(), counts.end(), [](int n) { return n == 0; });
    if (all_zero && null_when_unused_) operand.buffer = nullptr;
  } else if (flow_.use == Use::kInPlace) {
    operand.buffer = MPI_IN_PLACE;
  } else if (!null_when_unused_) {
    operand.buffer = start_ + origin_;
  }
  return operand;
}

void Buffer::paint(Bytes& image, std::size_t block, const Bytes& packed) const {
  slots_[block].type.map().unpack(packed, image.data() + origin_ + slots_[block].offset);
}

void Buffer::fill(int round) {
  // The filler differs between buffers, so that copying a gap shows as well as clearing one.
  const std::uint64_t salt = mix(salt_, round);
  for (std::size_t i = 0; i < image_.size(); ++i) {
    image_[i] = static_cast<std::uint8_t>((i * 29) + (i >> 8) + salt);
  }
  for (std::size_t i = 0; i < flow_.blocks.size(); ++i) {
    const Block& block = flow_.blocks[i];
    paint(image_, i, evaluate(call_, round, block.before, block.elements));
  }
  allocation_->write(start_, image_);
}

void Buffer::spoil() {
  if (!flow_.has_data()) return;
  backup_ = borrow(image_.size(), Memory::kDevice);
  upload(backup_->data(), image_);
  upload(start_, Bytes(image_.size(), 0xee));
}

void Buffer::queue_restore() const {
  if (!backup_) return;
  must(cudaMemcpyAsync(start_, backup_->data(), image_.size(), cudaMemcpyDefault, nullptr));
}

void Buffer::overwrite(cudaStream_t stream) const {
  must(cudaMemsetAsync(start_, 0xdd, image_.size(), stream));
  must(cudaStreamSynchronize(stream));
}

Bytes Buffer::significant_bytes() const {
  Bytes mask(image_.size(), 0xff);
  const Bytes value = value_mask(*call_.element);
  for (std::size_t i = 0; i < flow_.blocks.size(); ++i) {
    const Block& block = flow_.blocks[i];
    if (block.undefined_after) {
      paint(mask, i, Bytes(block.elements * value.size(), 0));
    } else if (!block.after.empty() && call_.collective->reduces()) {
      Bytes packed;
      for (long n = 0; n < block.elements; ++n) {
        packed.insert(packed.end(), value.begin(), value.end());
      }
      paint(mask, i, packed);
    }
  }
  return mask;
}

std::string Buffer::find_fault(int round, cudaStream_t stream) const {
  Bytes actual(image_.size());
  if (stream == nullptr) {
    actual = allocation_->read(start_, image_.size());
  } else {
    must(cudaMemcpyAsync(actual.data(), start_, actual.size(), cudaMemcpyDefault, stream));
    must(cudaStreamSynchronize(stream));
  }
  Bytes expected = image_;
  for (std::size_t i = 0; i < flow_.blocks.size(); ++i) {
    const Block& block = flow_.blocks[i];
    paint(expected, i, evaluate(call_, round, block.after, block.elements));
  }
  if (actual == expected) return "";

  const Bytes mask = significant_bytes();
  long wrong = 0;
  std::size_t first = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (((actual[i] ^ expected[i]) & mask[i]) != 0 && wrong++ == 0) first = i;
  }
  if (wrong == 0) return "";
  const char* remark = actual[first] == image_[first] ? " (not written)" : "";
  if (expected[first] == image_[first]) remark = " (should be untouched)";
  return std::to_string(wrong) + " wrong bytes; the first, at offset " +
         std::to_string(static_cast<long>(first) - origin_) + ", is " +
         std::to_string(actual[first]) + " and not " + std::to_string(expected[first]) + remark;
}

void Buffer::free_types() {
  argument_types_.clear();
  for (Slot& slot : slots_) slot.type.free_handle();
}

}  // namespace rondo::test

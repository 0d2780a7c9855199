#include "mpi/staged_arguments.h"

#include <climits>
#include <cstring>

#include "mpi/error_codes.h"

namespace rondo::mpi {
namespace {

using engine::kReceiveSide;
using engine::kSendSide;

// The result may lie outside any object, as MPI's buffer arguments do.
void* shifted(const void* pointer, int64_t bytes) {
  return reinterpret_cast<void*>(reinterpret_cast<uint64_t>(pointer) +
                                 static_cast<uint64_t>(bytes));
}

}  // namespace

StagedArguments::StagedArguments(const RondoArguments& original, Communicator& communicator,
                                 const engine::Call& call, const engine::Images& images)
    : arguments_(original) {
  for (const engine::Side side : {kSendSide, kReceiveSide}) {
    buffers_[side].image = images[side];
    if (images[side] == nullptr) continue;
    if (call.traits().reduces()) {
      stage_operands(side, call.image_bytes[side]);
    } else {
      stage_blocks(side, BufferView(original, side, communicator));
    }
  }
  if (original.collective == kRondoBcast && images[kSendSide] != nullptr) {
    arguments_.receive = arguments_.send;
  }
}

StagedArguments::~StagedArguments() {
  for (MPI_Datatype& type : own_types_) PMPI_Type_free(&type);
}

void StagedArguments::stage_operands(engine::Side side, uint64_t bytes) {
  Buffer& own = buffers_[side];
  RondoBuffer& buffer = buffer_of(arguments_, side);
  const RondoTypeInfo info = info_of(buffer.type);
  if (info.contiguous) {
    buffer.base = shifted(own.image, -info.true_begin);
    return;
  }
  own.type = flattened(buffer.type);
  own.elements = bytes / info.size;
  const Bounds bounds = own.type->flat().bounds(own.elements);
  // Operators may touch whole structures, padding included, and expect them aligned.
  const auto margin =
      static_cast<int64_t>(round_up(static_cast<uint64_t>(std::abs(info.extent)), 16));
  const int64_t begin = (bounds.begin - margin) & ~int64_t{15};
  own.mirror.reset(new std::byte[static_cast<size_t>(bounds.end + margin - begin)]);
  buffer.base = shifted(own.mirror.get(), -begin);
}

void StagedArguments::stage_blocks(engine::Side side, const BufferView& view) {
  Buffer& own = buffers_[side];
  RondoBuffer& buffer = buffer_of(arguments_, side);
  buffer.base = own.image;
  // With displacements that are ints, an image may hold twice as many elements as one can count.
  const bool narrow = !buffer.wide_displacements;
  int64_t elements = 0;
  view.for_each([&](const ArgumentBlock& block) { return elements += block.count, true; });
  const int64_t first_displacement = narrow && elements > INT_MAX ? INT_MIN : 0;

  int64_t displacement = first_displacement;
  uint64_t offset = 0;
  if (buffer.counts != nullptr) {
    own.counts.begin(buffer.wide_counts);
    own.displacements.begin(buffer.wide_displacements);
    view.for_each([&](const ArgumentBlock& block) {
      own.counts.append(block.count);
      if (buffer.types != nullptr) {
        own.types.push_back(block.bytes() != 0 ? bytes_type(block.info.size, offset) : block.type);
      } else if (narrow && displacement > INT_MAX) {
        throw Error(ErrorKind::kLibrary, "a staged call has over 2^32 elements in one buffer");
      }
      own.displacements.append(buffer.types != nullptr ? 0 : displacement);
      displacement += block.count;
      offset += block.bytes();
      return true;
    });
    buffer.counts = own.counts.data();
    buffer.displacements = own.displacements.data();
  }
  if (buffer.types != nullptr) {
    buffer.types = own.types.data();
    return;
  }
  const RondoTypeInfo info = info_of(buffer.type);
  if (!info.contiguous) buffer.type = bytes_type(info.size, 0);
  buffer.base = shifted(own.image, info.contiguous ? -info.true_begin : 0);
  if (buffer.counts != nullptr) {
    buffer.base = shifted(buffer.base, -first_displacement * static_cast<int64_t>(info.size));
  }
}

// `bytes` contiguous bytes, however many, that start at `displacement`.
MPI_Datatype StagedArguments::bytes_type(uint64_t bytes, uint64_t displacement) {
  constexpr uint64_t kPart = uint64_t{1} << 30;
  std::vector<int> lengths;
  std::vector<MPI_Aint> displacements;
  for (uint64_t done = 0; done < bytes; done += kPart) {
    lengths.push_back(static_cast<int>(std::min(kPart, bytes - done)));
    displacements.push_back(static_cast<MPI_Aint>(displacement + done));
  }
  MPI_Datatype type = MPI_DATATYPE_NULL;
  check(PMPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(),
                                  displacements.data(), MPI_BYTE, &type));
  own_types_.push_back(type);
  check(PMPI_Type_commit(&type));
  return type;
}

void StagedArguments::before() {
  copy_mirror(kSendSide, true);
  copy_mirror(kReceiveSide, true);
}

void StagedArguments::after() { copy_mirror(kReceiveSide, false); }

void StagedArguments::copy_mirror(engine::Side side, bool to_mirror) {
  const Buffer& own = buffers_[side];
  if (!own.mirror) return;
  std::byte* packed = own.image;
  own.type->flat().for_each_run(own.elements, [&](int64_t displacement, uint64_t bytes) {
    void* run = shifted(buffer_of(arguments_, side).base, displacement);
    std::memcpy(to_mirror ? run : packed, to_mirror ? packed : run, bytes);
    packed += bytes;
  });
}

}  // namespace rondo::mpi

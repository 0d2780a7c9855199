#include "mpi/held_arguments.h"

namespace rondo::mpi {
namespace {

void copy_numbers(const void*& array, bool wide, int size, NumberArray& storage) {
  if (array == nullptr) return;
  storage.begin(wide);
  for (int i = 0; i < size; ++i) storage.append(rondo_number_at(array, wide, i));
  array = storage.data();
}

}  // namespace

void HeldArguments::hold(const RondoArguments& arguments, const Summary& summary, int ranks) {
  arguments_ = arguments;
  if (arguments.form == kRondoBlocking) return;
  // Reduce_scatter's counts are significant in place too.
  hold(engine::kSendSide, summary.send.shape() == Blocks::kPerMember ? ranks : summary.send.size());
  hold(engine::kReceiveSide, summary.receive.size());
  if (traits_of(arguments).reduces()) retain(arguments.op);
  if (arguments.form == kRondoPersistent) retain(arguments.info);
}

void HeldArguments::hold(engine::Side side, int blocks) {
  if (blocks == 0) return;
  RondoBuffer& buffer = buffer_of(arguments_, side);
  Arrays& arrays = arrays_[side];
  copy_numbers(buffer.counts, buffer.wide_counts, blocks, arrays.counts);
  copy_numbers(buffer.displacements, buffer.wide_displacements, blocks, arrays.displacements);
  if (buffer.types != nullptr) {
    arrays.types.assign(buffer.types, buffer.types + blocks);
    buffer.types = arrays.types.data();
  }
  const Span<const MPI_Datatype> types = buffer.types != nullptr
                                             ? Span<const MPI_Datatype>(arrays.types)
                                             : Span<const MPI_Datatype>(&buffer.type, 1);
  for (MPI_Datatype type : types) {
    if (type != nullptr && !info_of(type).predefined) retain(type);
  }
}

void HeldArguments::retain(void* object) {
  retained_.push_back(object);
  rondo_retain(object);
}

void HeldArguments::release() {
  for (void* object : retained_) rondo_release(object);
  retained_.clear();
}

}  // namespace rondo::mpi

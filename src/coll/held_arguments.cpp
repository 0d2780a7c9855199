#include "coll/held_arguments.h"

namespace rondo::coll {
namespace {

template <class T>
void copy_array(const T*& array, int size, std::vector<T>& storage) {
  if (array == nullptr) return;
  storage.assign(array, array + size);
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
}

void HeldArguments::hold(engine::Side side, int blocks) {
  if (blocks == 0) return;
  RondoBuffer& buffer = buffer_of(arguments_, side);
  Arrays& arrays = arrays_[side];
  copy_array(buffer.counts, blocks, arrays.counts);
  copy_array(buffer.displacements, blocks, arrays.displacements);
  copy_array(buffer.wide_displacements, blocks, arrays.wide_displacements);
  copy_array(buffer.types, blocks, arrays.types);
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

}  // namespace rondo::coll

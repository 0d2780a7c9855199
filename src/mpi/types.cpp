#include "mpi/types.h"

#include <unordered_map>

#include "base/counters.h"
#include "base/test_switches.h"
#include "engine/lock.h"
#include "mpi/operators.h"

namespace rondo::mpi {
namespace {

Operator operator_of(MPI_Op op) {
  // In the order of Operator, after kCopy.
  static const MPI_Op kPredefined[] = {MPI_SUM,  MPI_PROD, MPI_MIN,    MPI_MAX,
                                       MPI_LAND, MPI_LOR,  MPI_LXOR,   MPI_BAND,
                                       MPI_BOR,  MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
  static_assert(std::size(kPredefined) + 1 == static_cast<size_t>(Operator::kUser));
  size_t index = 0;
  while (index < std::size(kPredefined) && kPredefined[index] != op) ++index;
  return static_cast<Operator>(index + 1);
}

Element pair_of(MPI_Datatype type) {
  if (type == MPI_SHORT_INT) return Element::kShortInt;
  if (type == MPI_2INT || type == MPI_2INTEGER) return Element::kIntInt;
  if (type == MPI_LONG_INT) return Element::kLongInt;
  if (type == MPI_FLOAT_INT) return Element::kFloatInt;
  if (type == MPI_DOUBLE_INT) return Element::kDoubleInt;
  if (type == MPI_2REAL) return Element::kFloatFloat;
  if (type == MPI_2DOUBLE_PRECISION) return Element::kDoubleDouble;
  return Element::kUnsupported;
}

// Each family's elements are consecutive, and each is twice as wide as the one before.
Element element_of(MPI_Datatype type) {
  const RondoTypeInfo info = info_of(type);
  const auto of_this_width = [&](Element first, Element last) {
    for (auto i = static_cast<unsigned>(first); i <= static_cast<unsigned>(last); ++i) {
      if (extent_of(static_cast<Element>(i)) == info.extent) return static_cast<Element>(i);
    }
    return Element::kUnsupported;
  };
  if (!info.predefined) return Element::kUnsupported;
  switch (rondo_type_scalar(type)) {
    case kRondoSigned: return of_this_width(Element::kInt8, Element::kInt64);
    case kRondoUnsigned: return of_this_width(Element::kUint8, Element::kUint64);
    case kRondoReal: return of_this_width(Element::kHalf, Element::kDouble);
    case kRondoComplex: return of_this_width(Element::kHalfComplex, Element::kDoubleComplex);
    case kRondoNotScalar: break;
  }
  // A Fortran compiler's options can change the width of its pairs.
  const Element pair = pair_of(type);
  return pair == Element::kUnsupported ? pair : of_this_width(pair, pair);
}

std::vector<TypeNode> read_sequence(MPI_Datatype type, size_t& index) {
  std::vector<TypeNode> sequence;
  while (true) {
    const RondoTypeLine line = rondo_type_line(type, index++);
    if (line.kind == kRondoLoopEnd || line.kind == kRondoTypeEnd) return sequence;
    sequence.push_back({line.displacement, line.count, line.stride, line.bytes, {}});
    if (line.kind == kRondoLoop) sequence.back().children = read_sequence(type, index);
  }
}

FlatType flatten(MPI_Datatype type) {
  size_t index = 0;
  return {read_sequence(type, index), info_of(type).extent};
}

// Never destroyed: a type may outlive Rondo's part in MPI_Finalize.
auto& cache = *new std::unordered_map<MPI_Datatype, std::shared_ptr<engine::Datatype>>;
// An attribute is how Rondo hears that a type is gone, and its handle free for another.
int obituary_key = MPI_KEYVAL_INVALID;

int forget(MPI_Datatype type, int /*key*/, void* /*value*/, void* /*state*/) {
  const engine::Locked locked;
  counters.layouts_freed.add(cache.erase(type));
  return MPI_SUCCESS;
}

}  // namespace

Reduction reduction_of(MPI_Op op, MPI_Datatype type) {
  const Reduction given{operator_of(op), element_of(type)};
  return given.op == Operator::kUser ? named_reduction(op, type).value_or(given) : given;
}

const std::shared_ptr<engine::Datatype>& flattened(MPI_Datatype type) {
  if (const auto found = cache.find(type); found != cache.end()) {
    check_cache_hit("a datatype", [&] { return flatten(type) == found->second->flat(); });
    return found->second;
  }
  const RondoTypeInfo info = info_of(type);
  auto flat = std::make_shared<engine::Datatype>(flatten(type));
  if (flat->flat().size() != info.size) {
    throw Error(ErrorKind::kLibrary, "Open MPI's description of a datatype was misread");
  }
  if (!info.predefined) {
    if (obituary_key == MPI_KEYVAL_INVALID) {
      PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &obituary_key, nullptr);
    }
    if (PMPI_Type_set_attr(type, obituary_key, nullptr) != MPI_SUCCESS) {
      throw Error(ErrorKind::kLibrary, "MPI_Type_set_attr failed");
    }
    counters.layouts_built.add();
  }
  return cache.emplace(type, std::move(flat)).first->second;
}

void forget_flattened_types() {
  cache.clear();
  obituary_key = MPI_KEYVAL_INVALID;
}

}  // namespace rondo::mpi

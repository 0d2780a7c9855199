#include "tools/bench/handles.h"

#include <rondo.h>

#include <array>
#include <cmath>
#include <functional>

#include "tools/bench/short_floats.h"

namespace rondo::bench {
namespace {

// These two keep a NaN, as those of the frameworks do.
struct Least {
  float operator()(float a, float b) const { return std::isnan(a) || a < b ? a : b; }
};

struct Greatest {
  float operator()(float a, float b) const { return std::isnan(a) || a > b ? a : b; }
};

template <class Format, class Combine>
// NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function
void combine_shorts(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  const auto* const left = static_cast<const uint16_t*>(in);
  auto* const right = static_cast<uint16_t*>(in_out);
  for (int i = 0; i < *count; ++i) {
    right[i] = Format::narrow(Combine()(Format::widen(left[i]), Format::widen(right[i])));
  }
}

template <class Format, class Combine>
MPI_Op own_operator() {
  static MPI_Op op = MPI_OP_NULL;
  if (op == MPI_OP_NULL) MPI_Op_create(combine_shorts<Format, Combine>, /*commute=*/1, &op);
  return op;
}

MPI_Datatype two_bytes() {
  static MPI_Datatype type = MPI_DATATYPE_NULL;
  if (type == MPI_DATATYPE_NULL) {
    MPI_Type_contiguous(2, MPI_BYTE, &type);
    MPI_Type_commit(&type);
  }
  return type;
}

struct ShortOperator {
  std::string_view name;
  MPI_Op (*of_librondo)();
  MPI_Op (*own_for_half)();
  MPI_Op (*own_for_bfloat16)();
};

template <class Combine>
constexpr ShortOperator short_operator(std::string_view name, MPI_Op (*of_librondo)()) {
  return {name, of_librondo, own_operator<Half, Combine>, own_operator<Bfloat16, Combine>};
}

constexpr std::array kShortOperators = {short_operator<std::plus<>>("sum", Rondo_Sum),
                                        short_operator<std::multiplies<>>("prod", Rondo_Prod),
                                        short_operator<Least>("min", Rondo_Min),
                                        short_operator<Greatest>("max", Rondo_Max)};

bool is_half(const Options& options) { return options.type->name == "half"; }

}  // namespace

MPI_Datatype datatype_handle(const Options& options) {
  if (options.own_operator) return two_bytes();
  if (options.type->handle != MPI_DATATYPE_NULL) return options.type->handle;
  return is_half(options) ? RONDO_FLOAT16 : RONDO_BFLOAT16;
}

MPI_Op operator_handle(const Options& options) {
  if (datatype_handle(options) == options.type->handle) return options.op->handle;
  for (const ShortOperator& each : kShortOperators) {
    if (each.name != options.op->name) continue;
    if (!options.own_operator) return each.of_librondo();
    return is_half(options) ? each.own_for_half() : each.own_for_bfloat16();
  }
  return MPI_OP_NULL;  // Only calls that reduce nothing can have another operator.
}

}  // namespace rondo::bench

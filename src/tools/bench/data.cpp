#include "tools/bench/data.h"

#include <mpi-ext.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "tools/bench/short_floats.h"

namespace rondo::bench {
namespace {

template <class T>
void store_scalar(Value value, std::byte* element) {
  const auto narrowed = static_cast<T>(value.first);
  std::memcpy(element, &narrowed, sizeof narrowed);
}

// A pair's padding is the poison, so a result compares equal whether or not that was copied.
template <class First, class Second>
void store_both(Value value, std::byte* element) {
  std::memset(element, kPoison, sizeof(std::pair<First, Second>));
  store_scalar<First>({value.first}, element);
  store_scalar<Second>({value.second}, element + std::max(sizeof(First), alignof(Second)));
}

template <class T>
constexpr int64_t largest_exact() {
  return (int64_t{1} << std::min(std::numeric_limits<T>::digits, 52)) - 1;
}

template <class T>
Type scalar_type(std::string_view name, MPI_Datatype handle) {
  const Family family = std::numeric_limits<T>::is_integer ? kInteger : kReal;
  return {name, handle, sizeof(T), family, largest_exact<T>(), store_scalar<T>};
}

template <class First, class Second>
Type two_part_type(std::string_view name, MPI_Datatype handle, Family family) {
  const size_t size = sizeof(std::pair<First, Second>);
  return {name, handle, size, family, largest_exact<First>(), store_both<First, Second>};
}

template <class Format>
void store_short_float(Value value, std::byte* element) {
  store_scalar<uint16_t>({Format::narrow(static_cast<float>(value.first))}, element);
}

template <class Format>
Type short_float_type(std::string_view name, MPI_Datatype handle) {
  return {
      name, handle, sizeof(uint16_t), kReal, (1 << Format::kDigits) - 1, store_short_float<Format>};
}

MPI_Datatype open_mpi_half() {
#ifdef MPIX_SHORT_FLOAT
  return MPIX_SHORT_FLOAT;
#else
  return MPI_DATATYPE_NULL;
#endif
}

Value sum(Value a, Value b) { return {a.first + b.first, a.second + b.second}; }

Value product(Value a, Value b) {
  return {a.first * b.first - a.second * b.second, a.first * b.second + a.second * b.first};
}

// Ranks are combined in rising order, so a tie keeps the lower index, as MINLOC and MAXLOC must.
Value smaller(Value a, Value b) { return b.first < a.first ? b : a; }
Value larger(Value a, Value b) { return b.first > a.first ? b : a; }

Value truth(bool is_true) { return {is_true ? 1 : 0}; }
Value logical_and(Value a, Value b) { return truth(a.first != 0 && b.first != 0); }
Value logical_or(Value a, Value b) { return truth(a.first != 0 || b.first != 0); }
Value logical_xor(Value a, Value b) { return truth((a.first != 0) != (b.first != 0)); }
Value bitwise_and(Value a, Value b) { return {a.first & b.first}; }
Value bitwise_or(Value a, Value b) { return {a.first | b.first}; }
Value bitwise_xor(Value a, Value b) { return {a.first ^ b.first}; }

uint64_t scramble(uint64_t bits) {
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15 + 1;
  return bits >> 8;
}

int64_t from_one_to(int64_t largest, uint64_t random) {
  return 1 + static_cast<int64_t>(random % static_cast<uint64_t>(largest));
}

}  // namespace

const std::vector<Type>& types() {
  static const std::vector<Type> table = {
      scalar_type<int8_t>("int8", MPI_INT8_T),
      scalar_type<uint8_t>("uint8", MPI_UINT8_T),
      scalar_type<int16_t>("int16", MPI_INT16_T),
      scalar_type<uint16_t>("uint16", MPI_UINT16_T),
      scalar_type<int32_t>("int32", MPI_INT32_T),
      scalar_type<uint32_t>("uint32", MPI_UINT32_T),
      scalar_type<int64_t>("int64", MPI_INT64_T),
      scalar_type<uint64_t>("uint64", MPI_UINT64_T),
      short_float_type<Half>("half", open_mpi_half()),
      short_float_type<Bfloat16>("bfloat16", MPI_DATATYPE_NULL),
      scalar_type<float>("float", MPI_FLOAT),
      scalar_type<double>("double", MPI_DOUBLE),
      two_part_type<float, float>("float_complex", MPI_C_FLOAT_COMPLEX, kComplex),
      two_part_type<double, double>("double_complex", MPI_C_DOUBLE_COMPLEX, kComplex),
      two_part_type<float, int>("float_int", MPI_FLOAT_INT, kPair),
      two_part_type<double, int>("double_int", MPI_DOUBLE_INT, kPair),
      two_part_type<int, int>("2int", MPI_2INT, kPair),
      two_part_type<short, int>("short_int", MPI_SHORT_INT, kPair),
      two_part_type<long, int>("long_int", MPI_LONG_INT, kPair),
  };
  return table;
}

const std::vector<Operator>& operators() {
  static const std::vector<Operator> table = {
      {"sum", MPI_SUM, kInteger | kReal | kComplex, Operands::kSummands, sum},
      {"prod", MPI_PROD, kInteger | kReal | kComplex, Operands::kFactors, product},
      {"min", MPI_MIN, kInteger | kReal, Operands::kAnyValues, smaller},
      {"max", MPI_MAX, kInteger | kReal, Operands::kAnyValues, larger},
      {"land", MPI_LAND, kInteger, Operands::kTruths, logical_and},
      {"lor", MPI_LOR, kInteger, Operands::kTruths, logical_or},
      {"lxor", MPI_LXOR, kInteger, Operands::kTruths, logical_xor},
      {"band", MPI_BAND, kInteger, Operands::kAnyValues, bitwise_and},
      {"bor", MPI_BOR, kInteger, Operands::kAnyValues, bitwise_or},
      {"bxor", MPI_BXOR, kInteger, Operands::kAnyValues, bitwise_xor},
      {"minloc", MPI_MINLOC, kPair, Operands::kFewValues, smaller},
      {"maxloc", MPI_MAXLOC, kPair, Operands::kFewValues, larger},
  };
  return table;
}

Value Pattern::contribution(int rank, size_t index) const {
  const uint64_t shared = scramble(seed_ * kPeriod + index);
  const uint64_t own = scramble(shared + static_cast<uint64_t>(rank));
  // The rank's place in an order that starts at a different rank for each element.
  const int64_t place = (from_one_to(contributors_, shared) + rank) % contributors_;
  const auto up_to = [&](int64_t largest) -> Value {
    const int64_t imaginary = type_.family == kComplex ? from_one_to(largest, scramble(own)) : 0;
    return {from_one_to(largest, own), type_.family == kPair ? rank : imaginary};
  };

  switch (op_ != nullptr ? op_->operands : Operands::kAnyValues) {
    case Operands::kSummands:
      // Zeros are needed only where there are more ranks than the type can count.
      if (place >= type_.largest) return {};
      return up_to(std::max<int64_t>(1, type_.largest / contributors_));
    case Operands::kFactors: return place < 2 ? up_to(11) : Value{1};
    // One rank differs from the rest at some elements, and none at the others.
    case Operands::kTruths: return truth((place == 0 && own % 2 == 0) != (scramble(~shared) & 1));
    case Operands::kFewValues: return up_to(contributors_);
    case Operands::kAnyValues: break;
  }
  return up_to(type_.largest);
}

const std::byte* Pattern::period(RankRange ranks, size_t start) {
  std::vector<std::byte>& bytes = computed_[{ranks.first, ranks.last}];
  if (bytes.empty()) {
    bytes.resize(2 * kPeriod * type_.size);
    for (size_t index = 0; index < kPeriod; ++index) {
      Value value = contribution(ranks.first, index);
      for (int rank = ranks.first + 1; rank <= ranks.last; ++rank) {
        value = op_->apply(value, contribution(rank, index));
      }
      type_.store(value, &bytes[index * type_.size]);
      type_.store(value, &bytes[(kPeriod + index) * type_.size]);
    }
  }
  return &bytes[start % kPeriod * type_.size];
}

}  // namespace rondo::bench

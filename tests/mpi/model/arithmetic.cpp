#include "model/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "model/random.h"
#include "model/typemap.h"

namespace rondo::test {
namespace {

constexpr std::size_t kLongDoubleBytes =
    std::numeric_limits<long double>::digits == 64 ? 10 : sizeof(long double);

template <class T>
T load_as(const std::uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
void store_as(std::uint8_t* at, T value, std::size_t size = sizeof(T)) {
  std::memcpy(at, &value, size);
}

// Half precision, for zero and normal numbers that it holds exactly.
double from_half(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const double magnitude = exponent == 0 ? 0 : std::ldexp(1024 + (bits & 1023), exponent - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

std::uint16_t to_half(double value) {
  if (value == 0) return 0;
  int exponent = 0;
  const int fraction = static_cast<int>(std::frexp(std::abs(value), &exponent) * 2048) - 1024;
  return static_cast<std::uint16_t>((value < 0 ? 0x8000 : 0) | ((exponent + 14) << 10) | fraction);
}

// Extended to 64 bits with or without its sign.
std::uint64_t load_integer(const Field& field, const std::uint8_t* at) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, at, field.size);
  if (field.scalar == Scalar::kUnsigned) return bits;
  const std::uint64_t sign = std::uint64_t{1} << ((8 * field.size) - 1);
  return (bits ^ sign) - sign;
}

double load_number(const Field& field, const std::uint8_t* at) {
  if (field.scalar != Scalar::kFloat) {
    return static_cast<double>(static_cast<std::int64_t>(load_integer(field, at)));
  }
  switch (field.size) {
    case 2: return from_half(load_as<std::uint16_t>(at));
    case 4: return load_as<float>(at);
    case 8: return load_as<double>(at);
    default: return static_cast<double>(load_as<long double>(at));
  }
}

void store_number(const Field& field, std::uint8_t* at, double value) {
  if (field.scalar != Scalar::kFloat) {
    store_as(at, static_cast<std::int64_t>(value), field.size);
    return;
  }
  switch (field.size) {
    case 2: store_as(at, to_half(value)); break;
    case 4: store_as(at, static_cast<float>(value)); break;
    case 8: store_as(at, value); break;
    default: store_as(at, static_cast<long double>(value), kLongDoubleBytes);
  }
}

// Uniform bits would make nearly every product and AND zero, and nearly every OR all ones.
std::uint64_t draw_integer(Op op, std::uint64_t bits) {
  const std::uint64_t more = op == Op::kSum ? 0 : mix(bits, 1);
  switch (op) {
    case Op::kProd:
    case Op::kUserCompose: return bits | 0x10001;
    case Op::kLand: return more % 8 == 0 ? 0 : bits;
    case Op::kLor: return more % 8 == 0 ? bits : 0;
    case Op::kLxor: return more % 2 == 0 ? bits : 0;
    case Op::kBand: return bits | more | mix(bits, 2);
    case Op::kBor: return bits & more & mix(bits, 2);
    default: return bits;
  }
}

double draw_real(const Field& field, Op op, std::uint64_t bits) {
  constexpr std::array<double, 6> kFactors{1, -1, 2, -2, 0.5, 1.5};
  if (op == Op::kProd) return kFactors[bits % (field.size == 2 ? 5 : 6)];
  const int magnitude_bits = std::min(5 * field.size, 40) - 3;
  const auto half_range = std::int64_t{1} << magnitude_bits;
  return static_cast<double>(static_cast<std::int64_t>(bits % (2 * half_range)) - half_range) / 4;
}

void draw_element(const Element& element, Op op, std::uint64_t bits, std::uint8_t* at) {
  const Field& first = element.fields[0];
  if (element.family == Family::kPair) {
    store_number(first, at, static_cast<double>(bits % 5) - 2);  // few values, so many ties
    store_number(element.fields[1], at + first.size, static_cast<double>(mix(bits, 1) % 30000));
  } else if (element.family == Family::kComplex && op == Op::kProd) {
    // No product of these has a zero part, whose sign would depend on the order.
    constexpr std::array<double, 5> kParts{2, 1, -2, -1, 2};
    store_number(first, at, kParts[(bits % 4) + 1]);
    store_number(first, at + first.size, kParts[bits % 4]);
  } else if (element.family == Family::kLogical) {
    store_number(first, at, draw_integer(op, bits) % 3 != 0 ? 1 : 0);
  } else {
    for (const Field& field : element.fields) {
      if (field.scalar == Scalar::kFloat) {
        store_number(field, at, draw_real(field, op, bits));
      } else {
        store_as(at, draw_integer(op, bits), field.size);
      }
      at += field.size;
      bits = (bits >> 7) ^ (bits << 23);
    }
  }
}

// A word holds the map x -> high * x + low, modulo 2^16.
std::uint64_t compose(std::uint64_t outer, std::uint64_t inner) {
  const std::uint64_t factor = outer >> 16;
  return ((factor * (inner >> 16)) << 16) | (((factor * inner) + outer) & 0xffff);
}

std::uint64_t combine_integers(Scalar scalar, Op op, std::uint64_t a, std::uint64_t b) {
  const bool less = scalar == Scalar::kSigned
                        ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b)
                        : a < b;
  switch (op) {
    case Op::kProd: return a * b;
    case Op::kMax: return less ? b : a;
    case Op::kMin: return less ? a : b;
    case Op::kLand: return a != 0 && b != 0 ? 1 : 0;
    case Op::kLor: return a != 0 || b != 0 ? 1 : 0;
    case Op::kLxor: return (a != 0) != (b != 0) ? 1 : 0;
    case Op::kBand: return a & b;
    case Op::kBor: return a | b;
    case Op::kBxor: return a ^ b;
    case Op::kUserCompose: return compose(a, b);
    default: return a + b;
  }
}

double combine_reals(Op op, double a, double b) {
  switch (op) {
    case Op::kProd: return a * b;
    case Op::kMax: return std::max(a, b);
    case Op::kMin: return std::min(a, b);
    default: return a + b;
  }
}

void combine_element(const Element& element, Op op, const std::uint8_t* left, std::uint8_t* right) {
  const Field& first = element.fields[0];
  const Field& last = element.fields.back();
  if (element.fields.size() == 1 && first.scalar != Scalar::kFloat) {
    const std::uint64_t a = load_integer(first, left);
    store_as(right, combine_integers(first.scalar, op, a, load_integer(first, right)), first.size);
    return;
  }
  const double a = load_number(first, left);
  const double b = load_number(first, right);
  if (element.family == Family::kReal) {
    store_number(first, right, combine_reals(op, a, b));
    return;
  }
  const double a2 = load_number(last, left + first.size);
  const double b2 = load_number(last, right + first.size);
  if (element.family == Family::kComplex) {
    store_number(first, right, op == Op::kSum ? a + b : (a * b) - (a2 * b2));
    store_number(last, right + first.size, op == Op::kSum ? a2 + b2 : (a * b2) + (a2 * b));
    return;
  }
  const bool left_is_better = op == Op::kMaxloc ? a > b : a < b;
  if (left_is_better || (a == b && a2 < b2)) std::memcpy(right, left, element.size);
}

template <Op op>

void user_function(void* in, void* inout, int* count, MPI_Datatype* datatype) {
  const Element& word = element_named("MPI_UINT32_T");
  const Typemap plain(word);
  const Typemap& map = *datatype == word.handle ? plain : Type::typemap_of(*datatype);
  Bytes right = map.pack(static_cast<std::uint8_t*>(inout), *count);
  combine(word, op, map.pack(static_cast<std::uint8_t*>(in), *count), right);
  map.unpack(right, static_cast<std::uint8_t*>(inout));
}

MPI_Op create_operator(MPI_User_function* function, bool commutes) {
  MPI_Op handle = MPI_OP_NULL;
  MPI_Op_create(function, commutes ? 1 : 0, &handle);
  return handle;
}

struct UserOperators {
  MPI_Op sum = create_operator(user_function<Op::kUserSum>, true);
  MPI_Op compose = create_operator(user_function<Op::kUserCompose>, false);
};

UserOperators& user_operators() {
  static UserOperators operators;
  return operators;
}

}  // namespace

const char* name_of(Op op) {
  constexpr std::array kNames{"sum",  "prod", "max",  "min",    "land",   "lor",      "lxor",
                              "band", "bor",  "bxor", "maxloc", "minloc", "user sum", "compose"};
  return kNames.at(static_cast<std::size_t>(op));
}

MPI_Op handle_of(Op op) {
  const UserOperators& user = user_operators();
  const std::array handles{MPI_SUM,    MPI_PROD,   MPI_MAX,  MPI_MIN,     MPI_LAND,
                           MPI_LOR,    MPI_LXOR,   MPI_BAND, MPI_BOR,     MPI_BXOR,
                           MPI_MAXLOC, MPI_MINLOC, user.sum, user.compose};
  return handles.at(static_cast<std::size_t>(op));
}

void renew_user_operators() {
  MPI_Op_free(&user_operators().sum);
  MPI_Op_free(&user_operators().compose);
  user_operators() = {};
}

std::vector<Op> operators_of(const Element& element) {
  switch (element.family) {
    case Family::kInteger:
      return {Op::kSum, Op::kProd, Op::kMax,  Op::kMin, Op::kLand,
              Op::kLor, Op::kLxor, Op::kBand, Op::kBor, Op::kBxor};
    case Family::kFortranInteger:
      return {Op::kSum, Op::kProd, Op::kMax, Op::kMin, Op::kBand, Op::kBor, Op::kBxor};
    case Family::kReal: return {Op::kSum, Op::kProd, Op::kMax, Op::kMin};
    case Family::kComplex: return {Op::kSum, Op::kProd};
    case Family::kLogical: return {Op::kLand, Op::kLor, Op::kLxor};
    case Family::kByte: return {Op::kBand, Op::kBor, Op::kBxor};
    case Family::kPair: return {Op::kMaxloc, Op::kMinloc};
    default: return {};
  }
}

Bytes make_inputs(const Element& element, Op op, std::uint64_t stream, long first, long count) {
  Bytes packed(count * element.size);
  for (long i = 0; i < count; ++i) {
    draw_element(element, op, mix(stream, first + i), &packed[i * element.size]);
  }
  return packed;
}

void combine(const Element& element, Op op, const Bytes& left, Bytes& right) {
  for (std::size_t at = 0; at < right.size(); at += element.size) {
    combine_element(element, op, &left[at], &right[at]);
  }
}

Bytes value_mask(const Element& element) {
  Bytes mask;
  for (const Field& field : element.fields) {
    const std::size_t end = mask.size() + field.size;
    mask.resize(std::min(end, mask.size() + kLongDoubleBytes), 0xff);
    mask.resize(end, 0);
  }
  return mask;
}

}  // namespace rondo::test

// The element types and operators of reductions, and the kernel that serves each pair.
#pragma once

#include <cstdint>

namespace rondo {

// name, bytes from one element to the next
#define RONDO_ELEMENTS(X) \
  X(Int8, 1)              \
  X(Int16, 2)             \
  X(Int32, 4)             \
  X(Int64, 8)             \
  X(Uint8, 1)             \
  X(Uint16, 2)            \
  X(Uint32, 4)            \
  X(Uint64, 8)            \
  X(Half, 2)              \
  X(Float, 4)             \
  X(Double, 8)            \
  X(HalfComplex, 4)       \
  X(FloatComplex, 8)      \
  X(DoubleComplex, 16)    \
  X(ShortInt, 8)          \
  X(IntInt, 8)            \
  X(LongInt, 16)          \
  X(FloatInt, 8)          \
  X(DoubleInt, 16)        \
  X(FloatFloat, 8)        \
  X(DoubleDouble, 16)     \
  X(Bfloat16, 2)

#define RONDO_OPERATORS(X) \
  X(Copy)                  \
  X(Sum) X(Prod) X(Min) X(Max) X(Land) X(Lor) X(Lxor) X(Band) X(Bor) X(Bxor) X(Minloc) X(Maxloc)

#define RONDO_ENUMERATOR(name, ...) k##name,
enum class Element : uint8_t { RONDO_ELEMENTS(RONDO_ENUMERATOR) kUnsupported };
#undef RONDO_ENUMERATOR
#define RONDO_ENUMERATOR(name) k##name,
enum class Operator : uint8_t { RONDO_OPERATORS(RONDO_ENUMERATOR) kUser };
#undef RONDO_ENUMERATOR

// The default is that of collectives which only move bytes.
struct Reduction {
  Operator op = Operator::kCopy;
  Element element = Element::kUint8;
};

// One kernel for each X(operator, element). Where the sign does not change the bits of a result
// there is only the unsigned kernel, and bitwise operators work on bytes.
#define RONDO_ON_UNSIGNED(X, op) X(op, Uint8) X(op, Uint16) X(op, Uint32) X(op, Uint64)
#define RONDO_ON_SIGNED(X, op) X(op, Int8) X(op, Int16) X(op, Int32) X(op, Int64)
#define RONDO_ON_REAL(X, op) X(op, Half) X(op, Bfloat16) X(op, Float) X(op, Double)
#define RONDO_ON_COMPLEX(X, op) X(op, HalfComplex) X(op, FloatComplex) X(op, DoubleComplex)
// clang-format off
#define RONDO_ON_PAIRS(X, op) \
  X(op, ShortInt) X(op, IntInt) X(op, LongInt) X(op, FloatInt) X(op, DoubleInt) \
  X(op, FloatFloat) X(op, DoubleDouble)
// clang-format on
#define RONDO_ARITHMETIC(X, op) \
  RONDO_ON_UNSIGNED(X, op) RONDO_ON_REAL(X, op) RONDO_ON_COMPLEX(X, op)
#define RONDO_ORDERING(X, op) RONDO_ON_UNSIGNED(X, op) RONDO_ON_SIGNED(X, op) RONDO_ON_REAL(X, op)
#define RONDO_COMBINE_KERNELS(X) \
  X(Copy, Uint8)                 \
  RONDO_ARITHMETIC(X, Sum)       \
  RONDO_ARITHMETIC(X, Prod)      \
  RONDO_ORDERING(X, Min)         \
  RONDO_ORDERING(X, Max)         \
  RONDO_ON_UNSIGNED(X, Land)     \
  RONDO_ON_UNSIGNED(X, Lor)      \
  RONDO_ON_UNSIGNED(X, Lxor)     \
  X(Band, Uint8)                 \
  X(Bor, Uint8)                  \
  X(Bxor, Uint8)                 \
  RONDO_ON_PAIRS(X, Minloc)      \
  RONDO_ON_PAIRS(X, Maxloc)

// The kernels of scripts: what they meet by, and what data they take.
#define RONDO_SCRIPT_KERNELS(X) \
  X(Flags, Words)               \
  X(Flags, Any) X(Flags, Sums16) X(Packets, Words) X(Packets, Any) X(Packets, Sums16)

#define RONDO_SCRIPT_NAME(sync, data) "rondo_script_" #sync "_" #data
#define RONDO_COMBINE_NAME(op, element) "rondo_" #op "_" #element

#define RONDO_ENUMERATOR(op, element) k##op##element,
enum class Kernel : uint8_t {
  RONDO_COMBINE_KERNELS(RONDO_ENUMERATOR) kReshape,
  RONDO_SCRIPT_KERNELS(RONDO_ENUMERATOR) kNone
};
#undef RONDO_ENUMERATOR

// kNone for a user's operator, a type that a GPU lacks, or a pair that MPI does not define.
Kernel kernel_for(Reduction reduction);
const char* name_of(Kernel kernel);
const char* name_of(Operator op);
const char* name_of(Element element);
unsigned extent_of(Element element);

}  // namespace rondo

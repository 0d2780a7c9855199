// Operators, the inputs that suit each, and what they make of them. Data here is packed: fields
// follow one another with no padding.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <vector>

#include "model/element.h"

namespace rondo::test {

enum class Op : std::uint8_t {
  kSum,
  kProd,
  kMax,
  kMin,
  kLand,
  kLor,
  kLxor,
  kBand,
  kBor,
  kBxor,
  kMaxloc,
  kMinloc,
  // The user's own, on MPI_UINT32_T and types derived from it.
  kUserSum,
  kUserCompose,  // of affine maps: associative and not commutative
};

inline bool is_user_defined(Op op) { return op >= Op::kUserSum; }
const char* name_of(Op op);
MPI_Op handle_of(Op op);

// Frees the user's two operators and makes them again, in an order that tends to swap their
// handles.
void renew_user_operators();

// The predefined operators that MPI allows on the type.
std::vector<Op> operators_of(const Element& element);

// Elements `first` onwards of the endless sequence that `stream` names. Floating-point values are
// such that up to eight ranks' worth reduce exactly, and so to the same bits in any order.
Bytes make_inputs(const Element& element, Op op, std::uint64_t stream, long first, long count);

// right = left op right, as an MPI_User_function does.
void combine(const Element& element, Op op, const Bytes& left, Bytes& right);

// For each packed byte of an element, 0xff if it is part of the value. x86's long double has slack.
Bytes value_mask(const Element& element);

}  // namespace rondo::test

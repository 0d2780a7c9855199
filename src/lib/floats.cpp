// Half and bfloat16. To Open MPI they are derived types with operators of a user's, which is what
// makes them work on host buffers. The component knows the handles, and runs kernels for them.
#include "lib/floats.h"

#include <array>
#include <atomic>
#include <cstdio>

#include "cuda/kernels/operators.h"
#include "lib/component.h"
#include "lib/rondo.h"

namespace rondo::lib {
namespace {

constexpr std::array kFloats{Element::kHalf, Element::kBfloat16};
constexpr std::array kOperators{Operator::kSum, Operator::kProd, Operator::kMin, Operator::kMax};

struct Handles {
  Handles();

  std::array<MPI_Datatype, kFloats.size()> types{};
  std::array<MPI_Op, kOperators.size()> operators{};
};

std::atomic<bool> has_handles{false};

const Handles& handles() {
  static const Handles made;
  return made;
}

// Open MPI promises an operator no alignment.
template <Operator kOp, class T>
void apply_to_array(const char* in, char* inout, int count) {
  for (int i = 0; i < count; ++i, in += sizeof(T), inout += sizeof(T)) {
    T left;
    T right;
    std::memcpy(&left, in, sizeof(T));
    std::memcpy(&right, inout, sizeof(T));
    const T result = kernels::apply<kOp>(left, right);
    std::memcpy(inout, &result, sizeof(T));
  }
}

template <Operator kOp>
// NOLINTNEXTLINE(readability-non-const-parameter): it is an MPI_User_function
void on_host(void* in, void* inout, int* count, MPI_Datatype* type) {
  const auto* const left = static_cast<const char*>(in);
  auto* const right = static_cast<char*>(inout);
  if (*type == RONDO_FLOAT16) return apply_to_array<kOp, kernels::Half>(left, right, *count);
  if (*type == RONDO_BFLOAT16) return apply_to_array<kOp, kernels::Bfloat16>(left, right, *count);
  // An operator has no way to return an error.
  std::fputs(
      "rondo: RONDO_SUM, RONDO_PROD, RONDO_MIN and RONDO_MAX take only RONDO_FLOAT16 and "
      "RONDO_BFLOAT16; ending the job\n",
      stderr);
  PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_OP);
}

Handles::Handles() {
  constexpr std::array kNames{"RONDO_FLOAT16", "RONDO_BFLOAT16"};
  constexpr std::array kFunctions{on_host<kOperators[0]>, on_host<kOperators[1]>,
                                  on_host<kOperators[2]>, on_host<kOperators[3]>};
  for (size_t op = 0; op < operators.size(); ++op)
    PMPI_Op_create(kFunctions[op], 1, &operators[op]);
  for (size_t type = 0; type < types.size(); ++type) {
    PMPI_Type_contiguous(1, MPI_UINT16_T, &types[type]);
    PMPI_Type_set_name(types[type], kNames[type]);
    PMPI_Type_commit(&types[type]);
    for (size_t op = 0; op < operators.size() && component() != nullptr; ++op)
      component()->name_reduction(operators[op], types[type], {kOperators[op], kFloats[type]});
  }
  has_handles = true;
}

}  // namespace

MPI_Op operator_for(MPI_Op op, MPI_Datatype type) {
  if (!has_handles || (type != RONDO_FLOAT16 && type != RONDO_BFLOAT16)) return op;
  if (op == MPI_SUM) return RONDO_SUM;
  if (op == MPI_PROD) return RONDO_PROD;
  if (op == MPI_MIN) return RONDO_MIN;
  return op == MPI_MAX ? RONDO_MAX : op;
}

}  // namespace rondo::lib

MPI_Datatype Rondo_Float16() { return rondo::lib::handles().types[0]; }
MPI_Datatype Rondo_Bfloat16() { return rondo::lib::handles().types[1]; }
MPI_Op Rondo_Sum() { return rondo::lib::handles().operators[0]; }
MPI_Op Rondo_Prod() { return rondo::lib::handles().operators[1]; }
MPI_Op Rondo_Min() { return rondo::lib::handles().operators[2]; }
MPI_Op Rondo_Max() { return rondo::lib::handles().operators[3]; }

#include "engine/exec/nccl_arguments.h"

namespace rondo::engine {
namespace {

struct NcclArithmetic {
  nccl::DataType type;
  nccl::Reduction op;
};

// NCCL has no 16-bit integers and no pairs. How it rounds halves depends on its algorithm.
std::optional<nccl::DataType> nccl_type_of(Element element) {
  switch (element) {
    case Element::kInt8: return nccl::DataType::kInt8;
    case Element::kUint8: return nccl::DataType::kUint8;
    case Element::kInt32: return nccl::DataType::kInt32;
    case Element::kUint32: return nccl::DataType::kUint32;
    case Element::kInt64: return nccl::DataType::kInt64;
    case Element::kUint64: return nccl::DataType::kUint64;
    case Element::kFloat:
    case Element::kFloatComplex: return nccl::DataType::kFloat;
    case Element::kDouble:
    case Element::kDoubleComplex: return nccl::DataType::kDouble;
    default: return std::nullopt;
  }
}

std::optional<NcclArithmetic> nccl_arithmetic_for(Reduction reduction) {
  const std::optional<nccl::DataType> type = nccl_type_of(reduction.element);
  if (!type) return std::nullopt;
  // Calls that only move data have bytes as their elements, and NCCL ignores the operator.
  if (reduction.op == Operator::kSum || reduction.op == Operator::kCopy)
    return NcclArithmetic{*type, nccl::Reduction::kSum};
  // Only a sum treats the two parts of a complex number apart.
  if (nccl::size_of(*type) != extent_of(reduction.element)) return std::nullopt;
  if (reduction.op == Operator::kProd) return NcclArithmetic{*type, nccl::Reduction::kProd};
  // NCCL's minimum and maximum drop a NaN, where Rondo's keep it.
  if (*type == nccl::DataType::kFloat || *type == nccl::DataType::kDouble) return std::nullopt;
  if (reduction.op == Operator::kMin) return NcclArithmetic{*type, nccl::Reduction::kMin};
  if (reduction.op == Operator::kMax) return NcclArithmetic{*type, nccl::Reduction::kMax};
  return std::nullopt;
}

// Whether the blocks are plain bytes, one right after the other. A rank's own may be left out, as
// it is in place.
bool is_one_array(const std::vector<Block>& blocks, uint64_t block_bytes, size_t left_out) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    if (block.type || block.address != blocks[0].address + i * block_bytes ||
        (block.bytes != block_bytes && i != left_out)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool nccl_can_compute(const Signature& call) {
  return call.bytes != 0 && nccl::has(call.collective) && nccl_arithmetic_for(call.reduction);
}

std::optional<nccl::Call> arguments_for_nccl(const CallState& state) {
  const Call& call = state.call;
  const Collective collective = call.signature.collective;
  const std::optional<NcclArithmetic> arithmetic = nccl_arithmetic_for(call.signature.reduction);
  // Managed memory may be on the host, where the offer has put a bounce buffer in its place.
  if (!arithmetic || !state.on_device() || !state.residency.uniform() ||
      state.residency.has_managed_memory()) {
    return std::nullopt;
  }
  // NCCL has no Alltoall in place, and leaves the result of a Reduce_scatter in another place.
  if (call.in_place &&
      (collective == Collective::kAlltoall || call.traits().pattern == Pattern::kReduceScatter)) {
    return std::nullopt;
  }

  const int ranks = state.communicator.size;
  const uint64_t bytes = collective == Collective::kReduceScatter
                             ? call.signature.bytes / static_cast<uint64_t>(ranks)
                             : call.signature.bytes;
  const bool own_stays = call.in_place && collective == Collective::kAllgather;
  const size_t left_out = own_stays ? static_cast<size_t>(state.communicator.rank) : SIZE_MAX;
  if (!is_one_array(call.inputs, bytes, SIZE_MAX) || !is_one_array(call.outputs, bytes, left_out))
    return std::nullopt;

  const uint64_t send = call.inputs.empty() ? 0 : call.inputs[0].address;
  uint64_t receive = call.outputs.empty() ? 0 : call.outputs[0].address;
  if (collective == Collective::kBcast && call.outputs.empty()) receive = send;
  const size_t element_bytes = nccl::size_of(arithmetic->type);
  if (send % element_bytes != 0 || receive % element_bytes != 0) return std::nullopt;
  return nccl::Call{collective,
                    reinterpret_cast<const std::byte*>(send),
                    reinterpret_cast<std::byte*>(receive),
                    bytes / element_bytes,
                    arithmetic->type,
                    arithmetic->op,
                    call.signature.root,
                    ranks};
}

}  // namespace rondo::engine

#include "mpi/summary.h"

#include <algorithm>

#include "base/parameters.h"
#include "base/random.h"
#include "cuda/pointer.h"
#include "mpi/operators.h"

namespace rondo::mpi {
namespace {

// The total of a vector of counts that all ranks have, or else the size of one block.
void measure(Summary& call, int ranks) {
  const RondoBuffer& send = call.send.buffer();
  const RondoBuffer& receive = call.receive.buffer();
  const RondoBuffer& buffer = send.counts == nullptr && call.receive.size() != 0 ? receive : send;
  if (buffer.type == nullptr) return;  // a barrier
  const uint64_t size = info_of(buffer.type).size;
  if (buffer.counts == nullptr) {
    call.signature.bytes = static_cast<uint64_t>(buffer.count) * size;
    return;
  }
  for (int rank = 0; rank < ranks; ++rank) {
    const uint64_t bytes = static_cast<uint64_t>(count_at(buffer, rank)) * size;
    call.signature.bytes += bytes;
    call.signature.blocks += scrambled(call.signature.bytes);
  }
}

// Its vector instructions saturate small sums, and it compares two types with the wrong sign.
bool open_mpi_gets_wrong(Reduction reduction, MPI_Datatype type) {
  if (reduction.op == Operator::kSum) {
    const Kernel kernel = kernel_for(reduction);
    return kernel == Kernel::kSumUint8 || kernel == Kernel::kSumUint16;
  }
  return (reduction.op == Operator::kMin || reduction.op == Operator::kMax) &&
         (type == MPI_OFFSET || (OMPI_MAJOR_VERSION < 5 && type == MPI_UNSIGNED_LONG));
}

Glance glance_at(const BufferView& view) {
  // Blocks at absolute addresses may each lie anywhere.
  const bool scattered = view.buffer().base == MPI_BOTTOM ||
                         (view.buffer().types != nullptr && view.buffer().wide_displacements);
  Glance glance = Glance::kNoData;
  view.for_each([&](const ArgumentBlock& block) {
    if (!block.carries_data()) return true;
    const auto on_device = [&](ptrdiff_t offset) {
      return cuda::on_device(block.address + static_cast<uint64_t>(offset));
    };
    const bool maybe = scattered
                           ? cuda::initialised()
                           : on_device(block.info.true_begin) ||
                                 (!block.info.contiguous && on_device(block.info.true_end - 1));
    glance = maybe ? Glance::kMaybeDevice : Glance::kHost;
    return false;
  });
  return glance;
}

Glance glance_at_element(const RondoBuffer& buffer) {
  const uint64_t first = reinterpret_cast<uint64_t>(buffer.base) +
                         static_cast<uint64_t>(info_of(buffer.type).true_begin);
  return cuda::on_device(first) ? Glance::kMaybeDevice : Glance::kHost;
}

}  // namespace

Summary::Summary(const RondoArguments& arguments, Communicator& communicator)
    : send(arguments, engine::kSendSide, communicator),
      receive(arguments, engine::kReceiveSide, communicator) {
  const CollectiveTraits& traits = traits_of(arguments);
  signature.collective = static_cast<Collective>(arguments.collective);
  signature.form = static_cast<Form>(arguments.form);
  signature.root = arguments.root;
  if (traits.reduces()) {
    signature.reduction = reduction_of(arguments.op, arguments.receive.type);
    const bool users_own = signature.reduction.op == Operator::kUser;
    // Its types need only have the same signature.
    if (users_own) signature.reduction.element = Element::kUnsupported;
    if (kernel_for(signature.reduction) == Kernel::kNone) {
      fallback = users_own ? Fallback::k_operator : Fallback::k_datatype;
    }
    open_mpi_errs = open_mpi_gets_wrong(signature.reduction, arguments.receive.type);
    // The ranks of two groups cannot ask each other whether a GPU is involved.
    ordered =
        (parameters.reproducible && !users_own) || (open_mpi_errs && communicator.info().inter);
  }
  if (communicator.info().inter) return;
  if (traits.size == Size::kShared) measure(*this, communicator.info().size);
  // Ranks may spell an empty call differently, and with some spellings it never gets here.
  const bool empty = traits.size == Size::kShared && signature.bytes == 0;
  negotiable = parameters.ask_always ? !empty || arguments.collective == kRondoBarrier
                                     : !empty && fallback == Fallback::kNone;
  // The ranks then meet whatever each makes of the operator, so as to learn whether they agree.
  if (fallback == Fallback::k_operator && parameters.recognize_operators && !empty &&
      !parameters.reproducible) {
    negotiable = true;
    if (glance() == Glance::kMaybeDevice) try_to_recognize(arguments);
  }
  context_id_round = rondo_may_be_context_id_round(&arguments);
  if (!context_id_round) return;
  negotiable = ordered = false;
  fallback = Fallback::k_limit;
}

void Summary::try_to_recognize(const RondoArguments& arguments) {
  const std::optional<Reduction> reduction = recognize(arguments.op, arguments.receive.type);
  if (!reduction) return;
  signature.reduction = *reduction;
  signature.is_recognized = true;
  fallback = Fallback::kNone;
}

bool Summary::suits_memo() const {
  const auto suits = [](const BufferView& view) {
    return view.size() == 0 || view.buffer().types != nullptr ||
           info_of(view.buffer().type).predefined;
  };
  return suits(send) && suits(receive);
}

Glance Summary::glance() {
  if (!glance_) {
    glance_ = glance_at(send);
    // In place, a rank that gets none of a Reduce_scatter still has input in its receive buffer.
    if (send.in_place() && send.shape() == Blocks::kPerMember && signature.bytes != 0) {
      glance_ = glance_at_element(receive.buffer());
    }
    if (glance_ != Glance::kMaybeDevice) glance_ = std::max(*glance_, glance_at(receive));
  }
  return *glance_;
}

}  // namespace rondo::mpi

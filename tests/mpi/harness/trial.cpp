#include "harness/trial.h"

#include <utility>

#include "harness/job.h"

namespace rondo::test {
namespace {

Type reduced_type_of(const Call& call, Store* store) {
  const Shape& shape = call.collective->reduces() ? *call.choices[0].send.shape : plain_shape();
  return store == nullptr ? new_type(call, shape) : store->type(call, shape);
}

}  // namespace

Trial::Trial(Call call, Communicator communicator, Store* store)
    : call_(std::move(call)),
      communicator_(std::move(communicator)),
      flow_(flow_of(call_, communicator_.group(), communicator_.rank())),
      send_(call_, flow_, communicator_.rank(), Side::kSend, store),
      receive_(call_, flow_, communicator_.rank(), Side::kReceive, store),
      reduced_type_(reduced_type_of(call_, store)),
      store_(store) {
  const long elements = reduced_type_.map().size / call_.element->size;
  for (const long share : flow_.shares) {
    shares_.counts.push_back(static_cast<int>(share / elements));
    shares_.large_counts.push_back(share / elements);
  }
  fill(0);
}

Trial::~Trial() {
  if (request_ != MPI_REQUEST_NULL) must(MPI_Request_free(&request_), "MPI_Request_free");
}

int Trial::invoke() {
  Arguments arguments{send_.operand(),     receive_.operand(),     {},         handle_of(call_.op),
                      flow_.root_argument, communicator_.handle(), call_.form, &request_};
  Operand& common = arguments.common;
  if (flow_.send.use == Use::kBlocks) common = arguments.send;
  if (flow_.receive.use == Use::kBlocks) common = arguments.receive;
  if (call_.collective->reduces() || common.type == MPI_DATATYPE_NULL) {
    const long elements = reduced_type_.map().size / call_.element->size;
    const bool shares_arrays = store_ != nullptr && call_.form != Form::kPersistent;
    // A reduction passes no other array, so those of the receive buffer are free for its shares.
    const Tables& shares =
        shares_arrays && !flow_.shares.empty() ? store_->rewrite(Side::kReceive, shares_) : shares_;
    common.count = shares.counts.empty() ? static_cast<int>(flow_.uniform_elements / elements)
                                         : shares.counts[0];
    common.counts = shares.counts.data();
    common.large_counts = shares.large_counts.data();
    common.type = reduced_type_.handle();
  }
  // On all ranks, on none, or on every other one.
  arguments.large = (call_.seed >> (communicator_.rank() % 2)) % 2 != 0;
  return call_.collective->invoke(arguments);
}

void Trial::initialize() {
  note_activity("initialising " + description());
  must(invoke(), "the init call");
}

int Trial::begin() {
  const bool persistent = call_.form == Form::kPersistent;
  if (persistent && request_ == MPI_REQUEST_NULL) initialize();
  note_activity(description());
  return persistent ? MPI_Start(&request_) : invoke();
}

void Trial::start() { must(begin(), "the call"); }

void Trial::wait() { must(MPI_Wait(&request_, MPI_STATUS_IGNORE), "MPI_Wait"); }

bool Trial::test() {
  int done = 0;
  must(MPI_Test(&request_, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

int Trial::attempt() {
  // Open MPI 4.1 raises the error of a collective's request on MPI_COMM_WORLD.
  must(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  note_activity(description());
  int result =
      call_.form == Form::kPersistent && request_ == MPI_REQUEST_NULL ? invoke() : MPI_SUCCESS;
  if (result == MPI_SUCCESS) result = begin();
  if (result == MPI_SUCCESS) result = MPI_Wait(&request_, MPI_STATUS_IGNORE);
  must(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL));
  return result;
}

void Trial::verify(const Buffer& buffer, cudaStream_t stream) const {
  const std::string fault = buffer.find_fault(round_, stream);
  if (fault.empty()) return;
  fail(description() + ": the " + (&buffer == &send_ ? "send" : "receive") + " buffer has " +
       fault);
}

void Trial::verify() const {
  verify(receive_, nullptr);
  verify(send_, nullptr);
}

void Trial::fill(int round) {
  round_ = round;
  send_.fill(round_);
  receive_.fill(round_);
}

void Trial::free_types() {
  send_.free_types();
  receive_.free_types();
  reduced_type_.free_handle();
}

std::string Trial::description() const {
  return describe(call_, communicator_.rank()) + ", as rank " +
         std::to_string(communicator_.rank()) + " of " + std::to_string(communicator_.size()) +
         (communicator_.group().is_inter() ? " (inter)" : "") + ", round " + std::to_string(round_);
}

}  // namespace rondo::test

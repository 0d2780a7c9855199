#include "coll/call.h"

#include "cuda/host_combine.h"
#include "cuda/pointer.h"
#include "engine/memory/upkeep.h"
#include "mpi/describe.h"
#include "mpi/error_codes.h"
#include "mpi/unused_buffers.h"

using rondo::ErrorKind;

namespace {

// Never destroyed: Open MPI's bindings touch a request after freeing it.
std::vector<RondoCall*>& idle_calls = *new std::vector<RondoCall*>;

}  // namespace

RondoCall::Pointer RondoCall::make(const RondoArguments& arguments, rondo::mpi::Summary& summary,
                                   RondoCommunicator& communicator,
                                   const RondoCommunicator::Meeting& meeting) {
  if (idle_calls.empty()) idle_calls.push_back(new RondoCall);
  Pointer call(idle_calls.back());
  idle_calls.pop_back();
  call->communicator_ = &communicator;
  call->members_ = meeting.members;
  call->state_ = arguments.form == kRondoPersistent ? State::kInitialising : State::kStarted;
  call->forwards_ = false;
  if (summary.context_id_round) {
    call->context_id_round_.emplace(communicator.module(), communicator.info());
  }
  call->previous_error_ = MPI_SUCCESS;
  call->held_.hold(arguments, summary, communicator.info().size);
  call->operation_.emplace(describe(arguments, summary, communicator, meeting.members),
                           meeting.communicator, *call);
  return call;
}

void RondoCall::Recycle::operator()(RondoCall* call) const {
  call->release();
  idle_calls.push_back(call);
}

void RondoCall::release() {
  if (previous_request_ != MPI_REQUEST_NULL) PMPI_Request_free(&previous_request_);
  context_id_round_.reset();
  ordered_.reset();
  staged_.reset();
  operation_.reset();
  held_.release();
}

MPI_Request RondoCall::open_request() {
  if (request_ == nullptr) request_ = rondo_request_create(this);
  if (request_ == nullptr) throw std::bad_alloc();
  rondo_request_open(request_, communicator_->info().handle,
                     held_.arguments().form == kRondoPersistent);
  return request_;
}

int RondoCall::code_of(ErrorKind error) const {
  return error == ErrorKind::kLibrary && previous_error_ != MPI_SUCCESS
             ? previous_error_
             : rondo::mpi::code_of(error);
}

void RondoCall::check(int code) {
  previous_error_ = code;
  rondo::mpi::check(code);
}

RondoArguments RondoCall::arguments_for_open_mpi() const {
  return rondo::mpi::without_unused_device_buffers(arguments(), *communicator_,
                                                   rondo::cuda::on_device);
}

void RondoCall::call_previous() {
  const RondoArguments passed = arguments_for_open_mpi();
  check(rondo_call_previous(communicator_->module(), &passed, &previous_request_));
}

rondo::engine::Call RondoCall::describe_in_full() {
  rondo::mpi::Summary summary(held_.arguments(), *communicator_);
  summary.doubt_glance();
  return describe(held_.arguments(), summary, *communicator_, members_);
}

void RondoCall::prepare(const rondo::engine::Images& images) {
  if (images != rondo::engine::Images{}) {
    staged_.emplace(held_.arguments(), *communicator_, operation_->state().call, images);
  }
  if (operation_->state().reduces_itself && arguments().collective != kRondoReduceLocal) {
    ordered_.emplace(arguments_for_open_mpi(), communicator_->info(),
                     operation_->state().call.signature.reduction);
  }
  if (!ordered_ && arguments().form == kRondoPersistent) call_previous();
}

void RondoCall::start() {
  if (staged_) staged_->before();
  if (ordered_) return ordered_->start();
  const rondo::engine::Call& call = operation_->state().call;
  // Reduce_local has no order, but its operators must agree with the kernels' all the same.
  if (operation_->state().reduces_itself && call.fallback == rondo::Fallback::kNone) {
    const RondoArguments& local = arguments();
    return rondo::cuda::combine_on_host(call.signature.reduction, local.send.base,
                                        local.receive.base, local.receive.base,
                                        static_cast<size_t>(local.receive.count));
  }
  if (arguments().form == kRondoPersistent) return check(PMPI_Start(&previous_request_));
  if (context_id_round_) return context_id_round_->start(arguments());
  call_previous();
}

bool RondoCall::test() {
  if (ordered_ && !ordered_->test()) return false;
  if (context_id_round_ && !context_id_round_->test()) return false;
  int error = MPI_SUCCESS;
  if (previous_request_ != MPI_REQUEST_NULL && !rondo_request_finish(&previous_request_, &error)) {
    return false;
  }
  check(error);
  if (staged_) staged_->after();
  return true;
}

void RondoCall::complete(ErrorKind error) {
  const int code = code_of(error);
  const State state = std::exchange(state_, State::kInactive);
  if (held_.arguments().form != kRondoPersistent) {
    release();
  } else if (state == State::kFreed) {
    MPI_Comm communicator = communicator_->info().handle;
    Recycle()(this);
    return rondo_release(communicator);
  } else {
    forwards_ = operation_->passes_through();
    if (state == State::kInitialising || forward_start()) return;
  }
  rondo_request_complete(request_, code);
}

bool RondoCall::forward_start() {
  if (!forwards_) return false;
  rondo_request_forward(request_, previous_request_);
  return true;
}

void RondoCall::start_request() {
  if (forward_start()) return;
  state_ = State::kStarted;
  operation_->restart();
}

void RondoCall::free_request() {
  if (state_ == State::kInitialising) {
    // The peers need this rank's part in it.
    state_ = State::kFreed;
    return rondo_retain(communicator_->info().handle);
  }
  const bool held_mappings = operation_ && operation_->state().on_device();
  Recycle()(this);
  if (!held_mappings) return;
  const rondo::cuda::IdleChecksAllowed allowed;
  rondo::engine::do_upkeep();
}

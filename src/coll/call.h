// An MPI call that the engine must see: its arguments, its operation and its request. Only the
// request is used again: all else is made afresh, so that no call sees what another has left.
#pragma once

#include "coll/communicator.h"
#include "coll/context_id_round.h"
#include "coll/ordered_reduction.h"
#include "engine/operation.h"
#include "mpi/held_arguments.h"
#include "mpi/staged_arguments.h"

// Everything here needs the engine's lock.
struct RondoCall final : rondo::engine::Previous {
 public:
  struct Recycle {
    void operator()(RondoCall* call) const;
  };
  using Pointer = std::unique_ptr<RondoCall, Recycle>;

  static Pointer make(const RondoArguments& arguments, rondo::mpi::Summary& summary,
                      RondoCommunicator& communicator, const RondoCommunicator::Meeting& meeting);

  rondo::engine::Operation& operation() { return *operation_; }
  // From here on the request owns the call, until rondo_call_free().
  MPI_Request open_request();
  // For a persistent request. Either may come before its initialisation is over.
  void start_request();
  void free_request();
  // Starts it, with no lock, if it is known to be all Open MPI's.
  bool forward_start();
  int code_of(rondo::ErrorKind error) const;

  rondo::engine::Call describe_in_full() override;
  void prepare(const rondo::engine::Images& images) override;
  void start() override;
  bool test() override;
  void complete(rondo::ErrorKind error) override;

 private:
  const RondoArguments& arguments() const {
    return staged_ ? staged_->arguments() : held_.arguments();
  }
  RondoArguments arguments_for_open_mpi() const;
  void call_previous();
  void check(int code);
  void release();

  RondoCommunicator* communicator_ = nullptr;
  rondo::Span<const int> members_;
  enum class State : uint8_t { kStarted, kInitialising, kInactive, kFreed } state_{};
  std::atomic<bool> forwards_{false};
  rondo::mpi::HeldArguments held_;
  std::optional<rondo::mpi::StagedArguments> staged_;
  std::optional<rondo::coll::ContextIdRound> context_id_round_;
  std::optional<rondo::coll::OrderedReduction> ordered_;
  std::optional<rondo::engine::Operation> operation_;
  MPI_Request request_ = nullptr;
  MPI_Request previous_request_ = MPI_REQUEST_NULL;
  int previous_error_ = MPI_SUCCESS;
};

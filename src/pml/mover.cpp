#include "pml/mover.h"

#include <algorithm>

#include "engine/memory/datatype.h"

namespace rondo::pml {
namespace {

uint64_t place_of(const kernels::Cursor& cursor) { return cursor.origin + cursor.offset; }

}  // namespace

// In the order of their addresses, so that an exchange that repeats is replayed as a graph.
void Batch::queue_copies() {
  const auto goes_lower = [](const Copy& a, const Copy& b) {
    return place_of(a.destination) < place_of(b.destination);
  };
  if (!std::is_sorted(copies_.begin(), copies_.end(), goes_lower))
    std::sort(copies_.begin(), copies_.end(), goes_lower);
  const auto is_plain = [](const Copy& copy) {
    return engine::is_contiguous(copy.source.layout) &&
           engine::is_contiguous(copy.destination.layout);
  };
  // The kernel that reshapes also copies, and one launch is quicker than two.
  const bool all_reshape = copies_.size() <= kernels::ReshapeBatch::kMaxJobs &&
                           !std::all_of(copies_.begin(), copies_.end(), is_plain);
  cuda::Launcher& launcher = context_->resources().launcher;
  bool uses_engine = false;
  for (const Copy& copy : copies_) {
    uint64_t ends[] = {place_of(copy.source), place_of(copy.destination)};
    uses_engine |= copy.way != Copy::Way::kKernel;
    if (copy.way == Copy::Way::kEngineToHost) {
      RONDO_CUDA(cuMemcpyDtoHAsync, reinterpret_cast<void*>(ends[1]), ends[0], copy.bytes,
                 launcher.stream());
    } else if (copy.way == Copy::Way::kEngineToDevice) {
      RONDO_CUDA(cuMemcpyHtoDAsync, ends[1], reinterpret_cast<void*>(ends[0]), copy.bytes,
                 launcher.stream());
    } else if (all_reshape || !is_plain(copy)) {
      launcher.reshape(copy.source, copy.destination, copy.bytes);
    } else {
      launcher.combine({}, copy.bytes, {ends, std::size(ends)}, 1, false);
    }
  }
  // Copies from several peers use different links.
  launcher.interleave();
  ticket_ = launcher.submit();
  if (!uses_engine) return;
  engine_end_ = context_->streams().take_event();
  RONDO_CUDA(cuEventRecord, engine_end_.get(), launcher.stream());
}

void Batch::launch() {
  const cuda::Scope scope(*context_);
  try {
    queue_copies();
  } catch (const std::exception& error) {
    context_->resources().launcher.discard();
    fail(error);
  }
  copies_.clear();
}

// Some of its copies may be running.
void Batch::fail(const std::exception& error) {
  const cuda::Scope scope(*context_);
  cuda::driver().cuStreamSynchronize(context_->resources().launcher.stream());
  failure_.emplace(ErrorKind::kDevice, error.what());
  has_ended_ = true;
}

bool Batch::has_ended() {
  if (has_ended_ || !copies_.empty()) return has_ended_;
  try {
    if (!context_->resources().launcher.complete(ticket_)) return false;
    if (engine_end_) {
      const cuda::Scope scope(*context_);
      const CUresult result = cuda::driver().cuEventQuery(engine_end_.get());
      if (result == CUDA_ERROR_NOT_READY) return false;
      cuda::check(result, "a copy");
      context_->streams().give_back(std::move(engine_end_));
    }
    has_ended_ = true;
  } catch (const Error& error) {
    fail(error);
  }
  return true;
}

bool Batch::is_done() {
  if (!has_ended()) return false;
  if (failure_) throw Error(*failure_);
  return true;
}

Mover::Expected::Expected() : round_(mover.round_) {
  ++mover.expected_;
  ++mover.expected_in_round_;
}

Mover::Expected::~Expected() {
  --mover.expected_;
  if (round_ == mover.round_) --mover.expected_in_round_;
}

Work Mover::add(cuda::Context& context, const Copy& copy, bool may_wait) {
  auto batch = std::find_if(gathered_.begin(), gathered_.end(),
                            [&](const Work& each) { return each->context_.get() == &context; });
  if (batch == gathered_.end()) {
    constexpr size_t kUsualCopies = 32;
    batch = gathered_.insert(batch, std::make_shared<Batch>(context));
    (*batch)->copies_.reserve(kUsualCopies);
  }
  (*batch)->copies_.push_back(copy);
  (may_wait ? has_waiting_copy_ : is_urgent_) = true;
  quiet_since_.reset();
  return *batch;
}

void Mover::launch() {
  if (gathered_.empty()) return;
  for (const Work& batch : gathered_) batch->launch();
  last_launched_ = gathered_.back();
  gathered_.clear();
  is_urgent_ = false;
  if (!std::exchange(has_waiting_copy_, false)) return;
  ++round_;
  expected_in_round_ = 0;
}

void Mover::launch_if_due(Clock::time_point now) {
  // About what a second launch would add.
  constexpr std::chrono::microseconds kMoment(5);
  if (gathered_.empty()) return;
  if (!is_urgent_ && expected_ != 0) {
    if (!quiet_since_) quiet_since_ = now;
    if (expected_in_round_ != 0 && now - *quiet_since_ < kMoment) return;
    // It would only queue behind that one.
    if (const Work last = last_launched_.lock(); last && !last->has_ended()) return;
  }
  launch();
}

}  // namespace rondo::pml

#include "tools/bench/operation.h"

#include "tools/bench/sampler.h"

namespace rondo::bench {
namespace {

// Keeps the processor busy, and returns for how long it really did.
double compute_for(double seconds) {
  const double start = seconds_now();
  double elapsed = 0;
  while (elapsed < seconds) elapsed = seconds_now() - start;
  return elapsed;
}

}  // namespace

Operation::Operation(const Point& point, const Options& options, const Buffers& buffers,
                     Venue venue)
    : form_(point.form),
      calls_per_run_(point.calls_per_run()),
      gpu_(venue.gpu),
      buffers_(buffers),
      layout_(point.collective->layout(point.shape)) {
  if (venue.nccl != nullptr) {
    call_ = venue.nccl->bind(point, options, buffers, layout_);
  } else if (point.collective->is(kPointToPoint)) {
    call_ = bind_messages(point, options, buffers, venue.comm, layout_);
  } else {
    call_ = bind_collective(point, options, buffers, venue.comm);
  }
}

void Operation::start() {
  buffers_.stage_inputs(layout_);
  call_->start();
}

void Operation::finish() {
  call_->finish();
  buffers_.stage_outputs(layout_);
}

void Operation::run() {
  if (is_on_stream(form_)) return run_batch(calls_per_run_);
  start();
  finish();
}

void Operation::run_batch(size_t calls) {
  const auto queue = [&] {
    for (size_t done = 0; done < calls; ++done) call_->start();
  };
  if (form_ == Form::kGraph) {
    graphs_.try_emplace(calls, gpu_->stream(), queue).first->second.launch();
  } else {
    queue();
  }
  gpu_->wait();
}

void Operation::run_while_computing(double seconds, int tests) {
  const double slice = seconds / (tests + 1);
  start();
  double computed = compute_for(slice);
  for (int test = 1; test <= tests; ++test) {
    call_->test();
    computed += compute_for((test + 1) * slice - computed);
  }
  finish();
}

void Operation::run_beside(const ComputeKernel& kernel) {
  start();
  kernel.launch();
  finish();
  kernel.wait();
}

}  // namespace rondo::bench

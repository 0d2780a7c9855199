#include "harness/history.h"

#include "harness/check.h"
#include "harness/job.h"

namespace rondo::test {
namespace {

// A launch becomes a graph when one stream has seen it this often.
constexpr int kSightingsForGraph = 8;

// Calls may alternate between two streams, and a full table of graphs forgets what it has seen.
constexpr int kMostRepeatsForGraph = 4 * kSightingsForGraph;

bool ran_on_kernels_alone(const Meter& meter) {
  return meter["calls_scratch"] + meter["calls_network"] + meter["calls_staged"] == 0;
}

}  // namespace

void History::turn_to(const Call& call) {
  set_aside_ = std::exchange(current_, Entry{call, nullptr, {}});
  take_up();
}

void History::go_back() {
  current_ = std::exchange(set_aside_, std::nullopt);
  take_up();
}

void History::drop_calls() {
  current_.reset();
  set_aside_.reset();
}

void History::renew_communicator(const std::function<Communicator()>& make) {
  drop_calls();
  communicator_.free_handle();
  communicator_ = make();
}

void History::take_up() {
  if (!current_) abort_job("this history has no call to go back to");
  auto& [call, trial, promise] = *current_;
  select_gpu(call.choices_of(communicator_.rank()).gpu_shift);
  // A persistent request stays on the path that it was made for.
  if (!trial || call.form != Form::kPersistent) promise = promise_for(call, communicator_);
  if (promise.lacks_device_data) communicator_.note_host_call(*call.collective);
  if (!trial) trial = std::make_unique<Trial>(call, communicator_, &store_);
  store_.watch_all_but({trial->send().extent(), trial->receive().extent()});
}

void History::repeat(int times) {
  if (!current_) abort_job("this history has no call to repeat");
  auto& [call, trial, promise] = *current_;
  if (promise.open_mpi_gets_it_wrong) return;
  for (int time = 0; time < times; ++time) {
    trial->fill(++round_);
    check_round(*trial, promise);
  }
  const std::string stray = store_.find_stray_write();
  if (!stray.empty()) fail(trial->description() + ": " + stray);
}

void History::repeat_until_replayed() {
  const Meter meter;
  repeat(kSightingsForGraph + 2);
  // Scratch and wire buffers need not lie at the same address twice, and a graph holds addresses.
  if (on_any_rank(!ran_on_kernels_alone(meter)) || !on_any_rank(meter["launches"] > 0)) return;
  for (int repeats = 0; !on_any_rank(meter["launches_replayed"] > 0); repeats += 4) {
    if (repeats >= kMostRepeatsForGraph && current_) {
      fail(current_->trial->description() + ": expected a replay; got" + meter.summary());
      return;
    }
    repeat(4);
  }
}

}  // namespace rondo::test

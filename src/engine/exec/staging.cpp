#include "engine/exec/staging.h"

#include "engine/library.h"
#include "engine/lock.h"
#include "engine/memory/host_images.h"

namespace rondo::engine {
namespace {

class StagingExecutor final : public Executor {
 public:
  explicit StagingExecutor(CallState& state)
      : state_(state), images_(state.call, state.residency) {}

  void prepare() {
    try {
      if (state_.error != ErrorKind::kNone) throw Error(state_.error, "it cannot be staged");
      state_.previous.prepare(images_.reserve());
    } catch (const std::exception& error) {
      state_.note(error);
      abandon(error);
      throw;
    }
  }

  void start() override {}

  bool advance(Caller caller) override {
    if (caller != Caller::kProgram) return false;
    if (!is_with_library_) {
      if (!images_.copy_in()) return false;
      const Unlocked unlocked(state_.call.blocking());
      state_.previous.start();
      is_with_library_ = true;
    }
    if (!state_.previous.test()) return false;
    images_.copy_out();
    is_with_library_ = false;
    return true;
  }

  // To take part without its data would give the other ranks a wrong result. Open MPI's own errors
  // are left to Open MPI.
  void abandon(const std::exception& error) override {
    const auto* own = dynamic_cast<const Error*>(&error);
    const bool alone =
        state_.communicator.size == 1 && state_.communicator.fallback == Fallback::kNone;
    if (is_with_library_ || alone || (own != nullptr && own->kind() == ErrorKind::kLibrary)) return;
    say("ending the job, since the other ranks of a staged call cannot be told, and would wait");
    library.abort();
  }

  bool is_with_library() const override { return is_with_library_; }

 private:
  CallState& state_;
  HostImages images_;
  bool is_with_library_ = false;
};

}  // namespace

Proposal StagingBackend::propose(const Situation& situation) const {
  CallState& state = situation.state;
  const Path path{Algorithm::kAuto, situation.fallback};
  // A nonblocking call has already returned a request of Rondo's.
  if (!state.on_device() && state.error == ErrorKind::kNone && !state.reduces_itself &&
      state.call.signature.form != Form::kNonblocking) {
    if (state.call.persistent()) state.previous.prepare({});
    return {path, nullptr};
  }
  auto executor = std::make_unique<StagingExecutor>(state);
  executor->prepare();
  return {path, std::move(executor)};
}

}  // namespace rondo::engine

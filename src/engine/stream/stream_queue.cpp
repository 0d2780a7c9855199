#include "engine/stream/stream_queue.h"

#include <algorithm>
#include <cstring>

#include "base/counters.h"
#include "cuda/resources.h"
#include "engine/diag/trace.h"
#include "engine/exec/script_writer.h"
#include "engine/memory/host_buffers.h"
#include "engine/progress.h"

namespace rondo::engine {
namespace {

class PlacesOnStream final : public ScriptPlaces {
 public:
  PlacesOnStream(const Arena& arena, const Call& call, cuda::Context& context)
      : arena_(arena), call_(call), context_(context) {}

  uint64_t flags_of(int rank) override { return arena_.flags_of(rank); }
  uint64_t positions_of(int rank) override { return arena_.positions_of(rank); }
  uint64_t start_of(const plan::Operand& operand, uint64_t /*bytes*/,
                    std::optional<Layout>& layout) override {
    const Block& block =
        (operand.space == plan::Space::kInput ? call_.inputs : call_.outputs).at(operand.block);
    if (block.type && !call_.traits().reduces()) {
      layout = block.type->layout_in(context_, block.count);
      if (is_contiguous(*layout)) layout.reset();
    }
    return origin_of(block);
  }

 private:
  const Arena& arena_;
  const Call& call_;
  cuda::Context& context_;
};

// What a graph allocates for itself has only an address until the graph runs, so the driver may not
// know it. Unlike host memory, it cannot be read.
bool has_host_memory(const Call& call) {
  const auto is_on_host = [](const Block& block) {
    return block.bytes != 0 && !cuda::on_device(ends_of(block).first) &&
           cuda::host_can_read(ends_of(block).first);
  };
  return std::any_of(call.inputs.begin(), call.inputs.end(), is_on_host) ||
         std::any_of(call.outputs.begin(), call.outputs.end(), is_on_host);
}

// Ranks that share a GPU have few blocks each, which need more threads to keep its memory busy. But
// every warp reads all of a script, so for short windows more warps only take longer.
unsigned threads_for(const plan::Scripts& scripts, const cuda::Context& context) {
  constexpr uint64_t kLongWindow = 32 << 10;
  const bool is_long = scripts.window_bytes > kLongWindow || scripts.turns() > 1;
  return is_long && context.concurrent_ranks() > 1 ? kernels::kWideScriptThreads
                                                   : kernels::kScriptThreads;
}

void count_enqueued_call(const Call& call, Algorithm algorithm) {
  if (profile.is_on()) {
    profile.add(kind_of(call, std::string(name_of(algorithm)) + ", on a stream"),
                call.largest_buffer());
  }
  for (Counter* counter :
       {&counters.calls_kernel, &counters.calls_enqueued, &counters.calls_scratch,
        &counters.calls_device_sync, &counters.of(algorithm)}) {
    counter->add();
  }
}

}  // namespace

StreamQueue::StreamQueue(const Communicator& communicator, const Request& request)
    : rank_(communicator.rank), ranks_(communicator.size), stream_(request.stream) {}

// Kernels may still be queued, so all that they use goes only once the context is idle.
StreamQueue::~StreamQueue() {
  if (!context_) return;
  if (!types_.empty()) context_->put_off([types = std::move(types_)] {});
  watch_.reset();
  arena_.reset();
  const cuda::IdleChecksAllowed allowed;
  context_->clear_backlog();
}

bool StreamQueue::enqueue(const Call& call) {
  if (call.fallback != Fallback::kNone) return false;
  const bool is_empty = call.traits().size == Size::kShared && call.signature.bytes == 0;
  if (is_empty && call.signature.collective != Collective::kBarrier) return true;
  const StreamPlans::Launches* const launches = plans_->of(call);
  if (launches == nullptr) return false;

  const cuda::Scope scope(*context_);
  const Residency residency = Residency::of(call);
  if (residency.context() != nullptr && residency.context() != context_.get())
    throw Error(ErrorKind::kBuffer, "a buffer is on another GPU or context than the stream");
  if (residency.uniform() || (is_capturing() && !has_host_memory(call)))
    return launch(call, *launches), true;

  const HostBuffers host(call, residency, *context_);
  if (!host.are_copied()) return launch(host.call(), *launches), true;
  if (is_capturing()) {
    throw Error(ErrorKind::kBuffer,
                "a call on host memory can be captured only if that is pinned and contiguous");
  }
  wait_until([&] { return stream_is_idle(); });
  host.copy_in();
  launch(host.call(), *launches);
  wait_until([&] { return stream_is_idle(); });
  host.copy_out();
  return true;
}

void StreamQueue::launch(const Call& call, const StreamPlans::Launches& launches) {
  hold_layouts(call);
  PlacesOnStream places(*arena_, call, *context_);
  const cuda::KernelModule& kernels = context_->resources().kernels;
  for (const plan::Scripts& scripts : launches.scripts) {
    const WrittenScript written = write_script(scripts, rank_, call.signature.reduction, places);
    kernels::Script script;
    size_t bytes = written.argument.size();
    std::memcpy(&script, written.argument.data(), bytes);
    script.finished_blocks = arena_->block_counter();
    script.report = watch_->report_address();
    script.sequence = arena_->sequence();
    script.ranks = static_cast<uint8_t>(ranks_);
    script.collective = static_cast<uint8_t>(call.signature.collective);
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &script, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    CUlaunchAttribute early{};
    early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig shape{script.blocks,
                               1,
                               1,
                               threads_for(scripts, *context_),
                               1,
                               1,
                               0,
                               stream_,
                               &early,
                               launches_early_ ? 1U : 0U};
    CUfunction function = kernels.function(written.kernel);
    {
      // A launch waits while the stream is full, and so perhaps for a peer.
      const Unlocked unlocked;
      RONDO_CUDA(cuLaunchKernelEx, &shape, function, nullptr, extra);
    }
    counters.launches.add();
    counters.bytes_moved.add(written.bytes_moved);
  }
  count_enqueued_call(call, launches.algorithm);
}

// The program may free a type as soon as the call returns.
void StreamQueue::hold_layouts(const Call& call) {
  constexpr size_t kHeldWithoutAsking = 16;
  if (types_.size() > kHeldWithoutAsking && !is_capturing() && stream_is_idle()) {
    for (auto held = types_.begin(); held != types_.end();)
      held = held->second ? std::next(held) : types_.erase(held);
  }
  for (const auto* side : {&call.inputs, &call.outputs}) {
    for (const Block& block : *side) {
      if (block.type && !block.type->flat().pieces().empty()) types_[block.type] |= is_capturing();
    }
  }
}

bool StreamQueue::is_capturing() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  RONDO_CUDA(cuStreamIsCapturing, stream_, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool StreamQueue::stream_is_idle() const {
  const CUresult result = cuda::driver().cuStreamQuery(stream_);
  if (result != CUDA_ERROR_NOT_READY) cuda::check(result, "the stream's work");
  return result == CUDA_SUCCESS;
}

}  // namespace rondo::engine

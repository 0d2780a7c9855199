#include "engine/transport/network.h"

#include <algorithm>

#include "base/log.h"
#include "cuda/resources.h"
#include "engine/progress.h"
#include "net/fabric.h"
#include "topo/machine.h"

namespace rondo::engine {

Network::Network(cuda::Context& context, const std::string& ports)
    : worker_(std::make_shared<net::Worker>(ports, largest_communicator.load())),
      last_context_(context.weak_from_this()) {
  decide_on_gpudirect(context);
}

void Network::decide_on_gpudirect(cuda::Context& context) {
  const auto has_direct_path = [&](const std::string& port) {
    const auto gpu = context.address();
    return gpu &&
           topo::Machine::here().has_direct_path(*gpu, port, cuda::is_coherent(context.device()));
  };
  const auto nics_register = [&] { return take(context, 1, true)->registration->is_gpudirect; };
  const net::GpuDirectChoice choice =
      net::choose_gpudirect({parameters.gpudirect, worker_->supports_cuda(),
                             worker_->context().transports(), has_direct_path, nics_register});
  gpudirect_ = choice.from_gpu;
  if (!verbose(1)) return;
  say(std::string("opened UCX, to send from ") + (gpudirect_ ? "GPU" : "pinned host") +
      " memory (" + choice.reason + "); it has " + worker_->context().describe_devices());
}

Network& Network::open(cuda::Context& context) {
  if (!exists()) {
    // UCX's CUDA transports adopt the current context.
    const cuda::Scope scope(context);
    const auto gpu = context.address();
    const bool is_only_rank = cuda::Exports::processes_on_node == 1;
    instance_ = new Network(
        context, gpu ? names_of(topo::Machine::here().ports_for(*gpu, is_only_rank)) : "");
    enlist();
  }
  return *instance_;
}

void Network::require_better_than_staging() const {
  const std::string objection =
      net::objection_to_tcp(worker_->context().transports(), library.setting);
  if (!objection.empty())
    throw NeedsFallback(Fallback::k_network, objection + ": " + net::kRemedyForTcp);
}

// UCX's CUDA transports work in the current context.
std::optional<cuda::Scope> Network::scope_for_ucx() const {
  const auto context = gpudirect_ ? last_context_.lock() : nullptr;
  if (!context || !context->alive()) return std::nullopt;
  return std::optional<cuda::Scope>(std::in_place, *context);
}

void Network::linger() {
  Network* const network = instance_;
  if (network == nullptr) return;
  const auto scope = network->scope_for_ucx();
  network->worker_->progress();
  if (!network->disowned_.empty() && Clock::now() >= network->next_discard_)
    network->discard_disowned();
}

void Network::abandon(cuda::Bounce buffer, const std::vector<net::Request>& requests,
                      const std::vector<net::Tag>& tags) {
  for (net::Request request : requests) {
    if (request != nullptr) worker_->cancel(request);
  }
  if (buffer) quarantined_.push_back({std::move(buffer), requests});
  // Nothing tells when the last message of a failed call has come.
  constexpr size_t kMostTags = 4096;
  while (!disowned_.empty() && disowned_.size() + tags.size() > kMostTags) disowned_.pop_front();
  disowned_.insert(disowned_.end(), tags.begin(), tags.end());
  discard_disowned();
}

void Network::discard_disowned() {
  constexpr std::chrono::milliseconds kPeriod(100);
  const auto scope = scope_for_ucx();
  worker_->catch_up();
  for (const net::Tag tag : disowned_) worker_->discard(tag);
  next_discard_ = Clock::now() + kPeriod;
}

void Network::shut_down() {
  Network* const network = instance_.exchange(nullptr);
  if (network == nullptr) return;
  if (!network->disowned_.empty()) {
    network->discard_disowned();
    network->worker_->disconnect();
  }
  // A call that succeeded here may have failed on a peer, which then sent word of it.
  network->worker_->discard(std::nullopt);
  network->release_quiet_buffers();
  for (const auto& context : cuda::Context::all()) {
    if (cuda::Resources* resources = context->resources_if_made()) resources->bounce.drop_idle();
  }
  // UCX aborts the process if a worker is destroyed with a transfer that will never end.
  if (network->quarantined_.empty()) delete network;
}

cuda::Bounce Network::take(cuda::Context& context, uint64_t bytes, bool on_device) {
  last_context_ = context.weak_from_this();
  release_quiet_buffers();
  cuda::Bounce buffer = context.resources().bounce.take(
      bytes, on_device ? cuda::BounceKind::kWireOnDevice : cuda::BounceKind::kWireOnHost);
  if (buffer->registration) return buffer;
  const cuda::Scope scope(context);
  // A persistent request's buffer may outlive the worker.
  const auto deregister = [worker = std::weak_ptr(worker_)](net::Memory* memory) {
    if (const auto alive = worker.lock()) alive->deregister(*memory);
    delete memory;
  };
  buffer->registration = {
      new net::Memory(worker_->register_memory(buffer->data, buffer->bytes, on_device)),
      deregister};
  return buffer;
}

void Network::release_quiet_buffers() {
  const auto is_quiet = [](Quarantined& held) {
    return std::all_of(held.requests.begin(), held.requests.end(), net::Worker::has_ended);
  };
  quarantined_.erase(std::remove_if(quarantined_.begin(), quarantined_.end(), is_quiet),
                     quarantined_.end());
}

}  // namespace rondo::engine

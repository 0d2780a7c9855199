#include "engine/network.h"

#include <algorithm>

#include "base/log.h"
#include "engine/progress.h"
#include "topo/machine.h"

namespace rondo::engine {

Network::Network(cuda::Context& context, const std::string& nic)
    : worker_(nic),
      // Without RDMA, UCX would itself copy GPU memory through the host, in small pieces.
      gpudirect_(worker_.supports_cuda() &&
                 (parameters.gpudirect == 1 || (parameters.gpudirect == -1 && !nic.empty()))),
      last_context_(context.weak_from_this()) {
  if (!verbose(1)) return;
  say(std::string("opened UCX, to send from ") + (gpudirect_ ? "GPU" : "pinned host") + " memory" +
      (nic.empty() ? "" : "; the nearest NIC is " + nic));
}

Network& Network::open(cuda::Context& context) {
  if (!exists()) {
    // UCX's CUDA transports adopt the current context.
    const cuda::Scope scope(context);
    const auto gpu = context.address();
    instance_ = new Network(context, gpu ? topo::Machine::here().nic_for(*gpu) : "");
    enlist();
  }
  return *instance_;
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
  network->worker_.progress();
  if (!network->disowned_.empty() && Clock::now() >= network->next_discard_)
    network->discard_disowned();
}

void Network::disown(const std::vector<net::Tag>& tags) {
  // Nothing tells when the last message of a failed call has come.
  constexpr size_t kMostTags = 4096;
  while (!disowned_.empty() && disowned_.size() + tags.size() > kMostTags) disowned_.pop_front();
  disowned_.insert(disowned_.end(), tags.begin(), tags.end());
  discard_disowned();
}

void Network::discard_disowned() {
  constexpr std::chrono::milliseconds kPeriod(100);
  const auto scope = scope_for_ucx();
  worker_.catch_up();
  for (const net::Tag tag : disowned_) worker_.discard(tag);
  next_discard_ = Clock::now() + kPeriod;
}

void Network::shut_down() {
  Network* const network = instance_.exchange(nullptr);
  if (network == nullptr) return;
  if (!network->disowned_.empty()) {
    network->discard_disowned();
    network->worker_.disconnect();
  }
  // A call that succeeded here may have failed on a peer, which then sent word of it.
  network->worker_.discard(std::nullopt);
  network->drop_useless_buffers();
  // UCX aborts the process if a worker is destroyed with a transfer that will never end.
  if (network->spoilt_.empty()) delete network;
}

std::unique_ptr<WireBuffer> Network::take(cuda::Context& context, uint64_t bytes) {
  last_context_ = context.weak_from_this();
  // Few distinct sizes, so that buffers are reused.
  constexpr uint64_t kHugePage = uint64_t{2} << 20;
  uint64_t size = uint64_t{64} << 10;
  while (size < bytes) size += size < 8 * kHugePage ? size : kHugePage;
  for (auto buffer = idle_.rbegin(); buffer != idle_.rend(); ++buffer) {
    if ((*buffer)->bytes() != size || &(*buffer)->context() != &context) continue;
    std::unique_ptr<WireBuffer> found = std::move(*buffer);
    idle_.erase(std::next(buffer).base());
    return found;
  }
  drop_useless_buffers();
  return std::make_unique<WireBuffer>(context, worker_, size, gpudirect_);
}

void Network::drop_useless_buffers() {
  const auto is_dead = [](const auto& buffer) { return !buffer->context().alive(); };
  idle_.erase(std::remove_if(idle_.begin(), idle_.end(), is_dead), idle_.end());
  const auto is_quiet = [](Spoilt& spoilt) {
    return std::all_of(spoilt.requests.begin(), spoilt.requests.end(), net::Worker::has_ended);
  };
  spoilt_.erase(std::remove_if(spoilt_.begin(), spoilt_.end(), is_quiet), spoilt_.end());
}

void Network::give_back(std::unique_ptr<WireBuffer> buffer) {
  constexpr uint64_t kMostIdleBytes = uint64_t{64} << 20;
  idle_.push_back(std::move(buffer));
  uint64_t bytes = 0;
  for (const auto& idle : idle_) bytes += idle->bytes();
  // While the context is too busy for memory to be freed, it may as well be used again.
  const bool may_free = !idle_.back()->context().has_backlog();
  while (may_free && bytes > kMostIdleBytes && idle_.size() > 1) {
    bytes -= idle_.front()->bytes();
    idle_.erase(idle_.begin());
  }
}

}  // namespace rondo::engine

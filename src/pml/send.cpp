// Chooses the way of each send. One that is not announced must reach the PML beneath before the
// call returns, or a later send could overtake it.
#include "pml/send.h"

#include "pml/announced_send.h"
#include "pml/far.h"
#include "pml/peers.h"
#include "pml/plain_send.h"
#include "pml/progress.h"

namespace rondo::pml {
namespace {

// Below this, the round trip that begins a stream costs more than its overlap saves.
constexpr uint64_t kLeastStreamedBytes = (256 << 10) + 1;

Announcement plain_announcement(const RondoMessage& message) {
  return {0, beneath.context_id(message.communicator), 0, message.tag, false};
}

// The receiver takes a marker for plain if it finds no announcement, so one must not overtake it.
bool may_announce_far(const RondoMessage& message) {
  return peers->takes_announcements(message.process) &&
         !beneath.allows_overtaking(message.communicator);
}

void send_plain(std::unique_ptr<PlainSend> send, const RondoMessage& message) {
  Outlet* const outlet = peers->outlet_to(message.process);
  if (outlet == nullptr) {
    if (message.bytes == kFarMarkerBytes && may_announce_far(message))
      far::announce(message, plain_announcement(message));
  } else if (message.bytes != kNearMarkerBytes) {
    outlet->tally(message.tag);
  } else if (!outlet->notes.try_post(plain_announcement(message))) {
    outlet->notes.post(plain_announcement(message));
    wake_thread();
  }
  send->carrier.send(message);
  adopt(std::move(send));
}

// Waits for a copy, and for its end even if it fails.
template <class Done>
void await_copy(Outgoing& out, const Done& done) {
  try {
    await([&] { return out.gate.is_open() && done(); });
  } catch (const std::exception&) {
    await([&] { return out.buffer.is_quiet(); });
    throw;
  }
}

// Replaces the buffer with a packed copy in scratch. False if that cannot be had.
bool pack(Outgoing& out) {
  const uint64_t bytes = out.message.bytes;
  cuda::Context& context = *out.buffer.context();
  if (bytes > parameters.scratch_size / 4 || !out.buffer.suits_kernels()) return false;
  try {
    if (context.resources().scratch.is_half_lent()) return false;
    out.copy = context.resources().scratch.lend(bytes, bytes);
  } catch (const NeedsFallback& trouble) {
    explain(trouble);
    return false;
  }
  Work packing;
  await_copy(out, [&] {
    if (!packing) packing = out.buffer.copy_to({out.copy.address(), 0, {}}, 0, bytes);
    return packing->is_done();
  });
  out.buffer = Buffer(context, out.copy, bytes);
  return true;
}

void pass(Outgoing out, MPI_Request request) {
  await([&] { return out.gate.is_open(); });
  auto send = std::make_unique<PlainSend>(request);
  send->path = Path::kPassed;
  send->device_copy = std::move(out.copy);
  send_plain(std::move(send), with_bytes(out.message, out.buffer.plain_bytes(), out.message.bytes));
}

void stage(Outgoing out, MPI_Request request) {
  const uint64_t bytes = out.message.bytes;
  auto send = std::make_unique<PlainSend>(request);
  if (out.buffer.context() != nullptr) send->path = Path::kStaged;
  HostMemory& memory = send->host_copy.emplace(bytes);
  memory.note_written(bytes);
  HostCopy download(out.buffer, memory.data(), bytes, true);
  await_copy(out, [&] { return download.advance(true); });
  send_plain(std::move(send), with_bytes(out.message, memory.data(), bytes));
}

// Through scratch a message takes two launches, which it may share with others. If it is alone, and
// the PML maps what Rondo will not, the PML's one copy is quicker.
bool is_quicker_passed(Outgoing& out, const Outlet& outlet) {
  constexpr uint64_t kLeastBytes = 16 << 10;
  return out.message.bytes >= kLeastBytes && transfers_under_way() + mover.expected() <= 1 &&
         out.buffer.plain_bytes() != nullptr && out.buffer.has_ipc_handle() && !out.copy &&
         !outlet.is_to_self() && out.gate.is_open() && out.buffer.region() == nullptr;
}

void announce(Outgoing out, MPI_Request request, Outlet* outlet, bool may_offer) {
  auto send = std::make_unique<AnnouncedSend>(request, std::move(out), outlet);
  send->start(may_offer);
  adopt(std::move(send));
}

}  // namespace

bool send_passes(const RondoMessage& message, bool is_persistent) {
  if (!is_surely_on_host(message)) return false;
  Outlet* const outlet = peers->outlet_to(message.process);
  if (outlet == nullptr) return message.bytes != kFarMarkerBytes;
  if (message.bytes != kNearMarkerBytes) {
    is_persistent ? outlet->spoil_tally(message.tag) : outlet->tally(message.tag);
    return true;
  }
  // Threads must announce and send in one step.
  if (is_persistent || beneath.has_threads) return false;
  const auto lock = lock_if_shared();
  return outlet->notes.try_post(plain_announcement(message));
}

void start_send(const RondoMessage& message, MPI_Request request) {
  const Visit visit;
  const engine::Locked locked;
  Outgoing out{message, Buffer(message)};
  if (out.buffer.context() == nullptr) {
    if (message.mode == kRondoFromCopy || message.mode == kRondoDetached)
      return stage(std::move(out), request);
    return send_plain(std::make_unique<PlainSend>(request), message);
  }
  out.buffer.limit_to(message.bytes);
  out.gate = Gate(*out.buffer.context());
  if (message.mode == kRondoBuffered || message.mode == kRondoDetached ||
      (message.mode == kRondoFromCopy && !pack(out))) {
    return stage(std::move(out), request);
  }

  Outlet* const outlet = peers->outlet_to(message.process);
  if (outlet != nullptr && !outlet->skips_offer() && out.buffer.suits_kernels() &&
      !is_quicker_passed(out, *outlet))
    return announce(std::move(out), request, outlet, true);
  if (beneath.is_cuda_aware && (out.buffer.plain_bytes() != nullptr || pack(out)))
    return pass(std::move(out), request);
  if (outlet != nullptr || (message.bytes >= kLeastStreamedBytes && may_announce_far(message)))
    return announce(std::move(out), request, outlet, false);
  stage(std::move(out), request);
}

}  // namespace rondo::pml

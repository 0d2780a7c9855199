// Rondo's own UCX context and worker, whichever PML Open MPI uses. One thread may use them at a
// time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/span.h"
#include "net/context.h"

struct ucp_ep;
struct ucp_mem;
struct ucp_worker;

namespace rondo::net {

// Messages with one tag arrive in the order in which they were sent.
using Tag = uint64_t;

struct Endpoint {
  ucp_ep* handle = nullptr;
  const char* failure = nullptr;  // UCX's word for it, once the peer or the link has died
};

// Registered memory, or a part of it.
struct Memory {
  void* data;
  size_t bytes;
  ucp_mem* registration;
  bool on_device;
  bool is_gpudirect = false;  // it is on the device, and the NICs have registered it

  Memory part(size_t offset, size_t length) const {
    return {static_cast<std::byte*>(data) + offset, length, registration, on_device, is_gpudirect};
  }
};

// A send or receive under way; null once it is complete.
using Request = void*;

class Worker {
 public:
  static constexpr size_t kMostAddressWords = 1024;

  // The arguments are those of its Context. Throws NeedsFallback.
  explicit Worker(const std::string& ports, size_t peers = 1);

  const Context& context() const { return context_; }
  bool supports_cuda() const { return context_.supports_cuda(); }
  const std::vector<uint64_t>& address() const { return address_; }

  // Both throw NeedsFallback. There is one endpoint for each peer, which lasts as long as the
  // worker.
  Endpoint& connect(Span<const uint64_t> address);
  Memory register_memory(void* data, size_t bytes, bool on_device);
  void deregister(const Memory& memory);
  // The memory domains that have registered it, a bit for each.
  uint64_t domains_of(const Memory& memory) const;

  // These throw Error.
  Request send(const Endpoint& endpoint, Tag tag, const Memory& memory);
  Request receive(Tag tag, const Memory& memory);
  static bool test_send(Request& request);
  static bool test_receive(Request& request, size_t bytes);

  // Sends an empty message, if that can be done.
  void signal(const Endpoint& endpoint, Tag tag);
  bool signalled(Tag tag);
  // UCX may go on using the memory of a cancelled request until it has ended, in whichever way.
  void cancel(Request request);
  static bool has_ended(Request& request);
  // Drops the messages that have arrived with this tag, or with any, and so ends their sends.
  void discard(std::optional<Tag> tag);
  // Ends the sends that no peer will receive, except inside this host, where UCX refuses. Nothing
  // may be sent after it.
  void disconnect();

  // Returns whether anything happened.
  bool progress();
  // Goes on until nothing happens, within a bound.
  void catch_up();

 private:
  // Before the worker, which may report failures to them as it ends.
  std::unordered_map<uint64_t, Endpoint> endpoints_;
  Context context_;
  std::unique_ptr<ucp_worker, void (*)(ucp_worker*)> worker_;
  std::vector<uint64_t> address_;
};

}  // namespace rondo::net

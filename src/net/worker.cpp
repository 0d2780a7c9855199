#include "net/worker.h"

#include <cstring>
#include <utility>

#include "base/counters.h"
#include "base/random.h"
#include "base/test_switches.h"
#include "net/host.h"
#include "net/ucx.h"

namespace rondo::net {
namespace {

// An address is these words, then UCX's own.
enum : size_t { kProcess, kHost, kPreamble };

constexpr ucp_tag_t kWholeTag = ~ucp_tag_t{0};

[[noreturn]] void fail(const char* what, ucs_status_t status) {
  throw Error(ErrorKind::kNetwork, std::string(what) + ": " + ucx().ucs_status_string(status));
}

Request started(ucs_status_ptr_t result, const char* what) {
  if (UCS_PTR_IS_ERR(result)) fail(what, UCS_PTR_STATUS(result));
  return result;
}

// UCX finishes it unwatched.
void forget(ucs_status_ptr_t result) {
  if (UCS_PTR_IS_PTR(result)) ucx().ucp_request_free(result);
}

ucp_request_param_t parameters_for(const Memory& memory) {
  ucp_request_param_t fields{};
  fields.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
  fields.memory_type = memory.on_device ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
#if UCP_API_VERSION >= UCP_VERSION(1, 14)
  // Earlier versions find the registration in their cache.
  fields.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
  fields.memh = memory.registration;
#endif
  return fields;
}

void note_failure(void* endpoint, ucp_ep_h /*handle*/, ucs_status_t status) {
  static_cast<Endpoint*>(endpoint)->failure = ucx().ucs_status_string(status);
}

}  // namespace

Worker::Worker(const std::string& ports, size_t peers)
    : context_(ports, peers), worker_(nullptr, ucx().ucp_worker_destroy) {
  ucp_worker_params_t fields{};
  fields.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  fields.thread_mode = UCS_THREAD_MODE_SERIALIZED;
  ucp_worker_h worker = nullptr;
  RONDO_UCX_OR_FALL_BACK(ucp_worker_create, context_.handle(), &fields, &worker);
  worker_.reset(worker);

  ucp_address_t* address = nullptr;
  size_t bytes = 0;
  RONDO_UCX_OR_FALL_BACK(ucp_worker_get_address, worker, &address, &bytes);
  address_ = {random_token(), host_digest()};
  address_.resize(kPreamble + divide_up(bytes, sizeof(uint64_t)));
  std::memcpy(&address_[kPreamble], address, bytes);
  ucx().ucp_worker_release_address(worker, address);
  if (address_.size() > kMostAddressWords) {
    throw NeedsFallback(Fallback::k_network, "its address has " + std::to_string(bytes) +
                                                 " bytes; name fewer devices in UCX_NET_DEVICES");
  }
}

Endpoint& Worker::connect(Span<const uint64_t> address) {
  Endpoint& endpoint = endpoints_[address[kProcess]];
  if (endpoint.failure != nullptr) throw NeedsFallback(Fallback::k_network, endpoint.failure);
  if (endpoint.handle != nullptr) return endpoint;
  ucp_ep_params_t fields{};
  fields.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
  fields.address = reinterpret_cast<const ucp_address_t*>(&address[kPreamble]);
  // Without reports of failure, a send over a dead link need never end. They would rule out UCX's
  // shared memory, but inside a host no link can fail.
  if (address[kHost] != address_[kHost] || nodes_are_pretended()) {
    fields.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    fields.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    fields.err_handler = {note_failure, &endpoint};
  }
  ucp_ep_h handle = nullptr;
  RONDO_UCX_OR_FALL_BACK(ucp_ep_create, worker_.get(), &fields, &handle);
  endpoint.handle = handle;
  counters.endpoints.add();
  return endpoint;
}

Memory Worker::register_memory(void* data, size_t bytes, bool on_device) {
  ucp_mem_map_params_t fields{};
  fields.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
  fields.address = data;
  fields.length = bytes;
  fields.memory_type = on_device ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
  Memory memory{data, bytes, nullptr, on_device};
  RONDO_UCX_OR_FALL_BACK(ucp_mem_map, context_.handle(), &fields, &memory.registration);
  counters.registrations.add();
  memory.is_gpudirect = on_device && context_.transports().rdma_is_within(domains_of(memory));
  return memory;
}

// Registration passes over a domain that cannot take the memory. The first word of a packed key
// tells which did, and UCX keeps that format so that its releases can talk to each other.
uint64_t Worker::domains_of(const Memory& memory) const {
  void* key = nullptr;
  size_t bytes = 0;
  uint64_t domains = 0;
  if (ucx().ucp_rkey_pack(context_.handle(), memory.registration, &key, &bytes) != UCS_OK) return 0;
  if (bytes >= sizeof(domains)) std::memcpy(&domains, key, sizeof(domains));
  ucx().ucp_rkey_buffer_release(key);
  return domains;
}

void Worker::deregister(const Memory& memory) {
  ucx().ucp_mem_unmap(context_.handle(), memory.registration);
}

Request Worker::send(const Endpoint& endpoint, Tag tag, const Memory& memory) {
  const ucp_request_param_t fields = parameters_for(memory);
  return started(ucx().ucp_tag_send_nbx(endpoint.handle, memory.data, memory.bytes, tag, &fields),
                 "a send");
}

Request Worker::receive(Tag tag, const Memory& memory) {
  ucp_request_param_t fields = parameters_for(memory);
  // Only a request tells how much arrived.
  fields.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
  return started(
      ucx().ucp_tag_recv_nbx(worker_.get(), memory.data, memory.bytes, tag, kWholeTag, &fields),
      "a receive");
}

bool Worker::test_send(Request& request) {
  if (request == nullptr) return true;
  const ucs_status_t status = ucx().ucp_request_check_status(request);
  if (status == UCS_INPROGRESS) return false;
  ucx().ucp_request_free(std::exchange(request, nullptr));
  if (status != UCS_OK) fail("a send", status);
  return true;
}

bool Worker::test_receive(Request& request, size_t bytes) {
  ucp_tag_recv_info_t arrived{};
  const ucs_status_t status = ucx().ucp_tag_recv_request_test(request, &arrived);
  if (status == UCS_INPROGRESS) return false;
  ucx().ucp_request_free(std::exchange(request, nullptr));
  if (status == UCS_ERR_MESSAGE_TRUNCATED || (status == UCS_OK && arrived.length != bytes)) {
    throw Error(ErrorKind::kMismatch, "a block is not of the size that its sender gives");
  }
  if (status != UCS_OK) fail("a receive", status);
  return true;
}

void Worker::signal(const Endpoint& endpoint, Tag tag) {
  if (endpoint.failure != nullptr) return;
  const ucp_request_param_t fields{};
  forget(ucx().ucp_tag_send_nbx(endpoint.handle, nullptr, 0, tag, &fields));
}

bool Worker::signalled(Tag tag) {
  ucp_tag_recv_info_t found{};
  return ucx().ucp_tag_probe_nb(worker_.get(), tag, kWholeTag, 0, &found) != nullptr;
}

void Worker::cancel(Request request) { ucx().ucp_request_cancel(worker_.get(), request); }

bool Worker::has_ended(Request& request) {
  if (request == nullptr) return true;
  if (ucx().ucp_request_check_status(request) == UCS_INPROGRESS) return false;
  ucx().ucp_request_free(std::exchange(request, nullptr));
  return true;
}

// A receive that is too short consumes a message without fetching it.
void Worker::discard(std::optional<Tag> tag) {
  const ucp_request_param_t fields{};
  ucp_tag_recv_info_t found{};
  while (ucp_tag_message_h message = ucx().ucp_tag_probe_nb(worker_.get(), tag.value_or(0),
                                                            tag ? kWholeTag : 0, 1, &found)) {
    forget(ucx().ucp_tag_msg_recv_nbx(worker_.get(), nullptr, 0, message, &fields));
  }
}

// A forced close needs nothing from the peer.
void Worker::disconnect() {
  ucp_request_param_t fields{};
  fields.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
  fields.flags = UCP_EP_CLOSE_FLAG_FORCE;
  for (auto& [process, endpoint] : endpoints_) {
    if (endpoint.handle == nullptr) continue;
    forget(ucx().ucp_ep_close_nbx(std::exchange(endpoint.handle, nullptr), &fields));
  }
  catch_up();
}

bool Worker::progress() { return ucx().ucp_worker_progress(worker_.get()) != 0; }

void Worker::catch_up() {
  constexpr int kMostTurns = 4096;
  for (int turn = 0; turn < kMostTurns && progress(); ++turn) {
  }
}

}  // namespace rondo::net

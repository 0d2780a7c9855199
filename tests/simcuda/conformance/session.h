// What the tests share. A real context takes long to create, so all run in one process, on the
// primary context of device 0, and one more process serves those that need a peer.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include "../harness/child.h"
#include "../harness/shorthand.h"

// The peer runs each Request that it is sent, until a null one comes.
using Request = void (*)(Link&);
Link& link_to_peer();

// Runs a lambda in the peer and returns its result. It must capture by value, since its bytes are
// what travels; code has the same address on both sides of a fork.
template <class Body>
auto in_peer(const Body& body) {
  static_assert(std::is_trivially_copyable_v<Body>);
  using Storage = std::aligned_storage_t<sizeof(Body), alignof(Body)>;
  link_to_peer().send<Request>([](Link& parent) {
    const auto storage = parent.receive<Storage>();
    parent.send((*std::launder(reinterpret_cast<const Body*>(&storage)))());
  });
  Storage storage{};
  new (&storage) Body(body);
  link_to_peer().send(storage);
  return link_to_peer().receive<decltype(body())>();
}

// An allocation of the peer's, whose first word is 7.
struct Offer {
  CUdeviceptr address;
  CUipcMemHandle handle;
};
Offer allocate_in_peer(size_t bytes);
CUresult open_handle(CUdeviceptr* mapped, const CUipcMemHandle& handle);

CUcontext current_context();

// cuCtxRecordEvent on the current context, looked up at run time because it came with CUDA 12.5.
bool has_context_events();
CUresult record_context_event(CUevent event);

// Whether the event is still not ready after far longer than idle hardware would need.
bool stays_pending(CUevent event);

// Streams must not pile up: a GPU has few queues, and streams that share one wait for each other.
class OwnStream {
 public:
  explicit OwnStream(unsigned flags) : handle_(make_stream(flags)) {}
  ~OwnStream() { EXPECT_OK(cuStreamDestroy(handle_)); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  operator CUstream() const { return handle_; }

 private:
  CUstream handle_;
};

class OwnEvent {
 public:
  OwnEvent() { EXPECT_OK(cuEventCreate(&handle_, CU_EVENT_DISABLE_TIMING)); }
  ~OwnEvent() { EXPECT_OK(cuEventDestroy(handle_)); }
  OwnEvent(const OwnEvent&) = delete;
  OwnEvent& operator=(const OwnEvent&) = delete;
  operator CUevent() const { return handle_; }

 private:
  CUevent handle_ = nullptr;
};

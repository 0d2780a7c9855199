#include "session.h"

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <optional>
#include <thread>

namespace {

constexpr unsigned kSessionSeconds = 120;

std::optional<Child> peer;

void serve_parent(Link& parent) {
  alarm(kSessionSeconds);
  EXPECT_OK(cuInit(0));
  enter_primary_context();
  while (const auto request = parent.receive<Request>()) request(parent);
}

auto context_recorder() {
  return reinterpret_cast<CUresult (*)(CUcontext, CUevent)>(
      dlsym(RTLD_DEFAULT, "cuCtxRecordEvent"));
}

class Session : public testing::Environment {
  void SetUp() override {
    peer.emplace(serve_parent);
    alarm(kSessionSeconds);
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    enter_primary_context();
  }

  void TearDown() override {
    peer->send<Request>(nullptr);
    peer.reset();
  }
};

}  // namespace

Link& link_to_peer() { return *peer; }

Offer allocate_in_peer(size_t bytes) {
  return in_peer([bytes] {
    Offer offer{allocate(bytes), {}};
    EXPECT_OK(cuMemsetD32(offer.address, 7, 1));
    EXPECT_OK(cuCtxSynchronize());
    EXPECT_OK(cuIpcGetMemHandle(&offer.handle, offer.address));
    return offer;
  });
}

CUresult open_handle(CUdeviceptr* mapped, const CUipcMemHandle& handle) {
  return cuIpcOpenMemHandle(mapped, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
}

CUcontext current_context() {
  CUcontext context = nullptr;
  EXPECT_OK(cuCtxGetCurrent(&context));
  return context;
}

bool has_context_events() { return context_recorder() != nullptr; }

CUresult record_context_event(CUevent event) {
  return context_recorder()(current_context(), event);
}

bool stays_pending(CUevent event) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return cuEventQuery(event) == CUDA_ERROR_NOT_READY;
}

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new Session);
  return RUN_ALL_TESTS();
}

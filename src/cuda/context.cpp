#include "cuda/context.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/parameters.h"
#include "cuda/captures.h"
#include "cuda/resources.h"

namespace rondo::cuda {
namespace {

// Never destroyed: a forked child that exits must not release its parent's resources.
std::vector<std::shared_ptr<Context>>& known_contexts() {
  static auto* const contexts = new std::vector<std::shared_ptr<Context>>;
  return *contexts;
}

// Pool and virtual memory belong to a GPU, not to a context.
CUcontext context_on(int ordinal) {
  CUdevice device = 0;
  RONDO_CUDA(cuDeviceGet, &device, ordinal);
  CUcontext context = nullptr;
  CUdevice current_device = 0;
  RONDO_CUDA(cuCtxGetCurrent, &context);
  if (context != nullptr && driver().cuCtxGetDevice(&current_device) == CUDA_SUCCESS &&
      current_device == device) {
    return context;
  }
  unsigned flags = 0;
  int active = 0;
  RONDO_CUDA(cuDevicePrimaryCtxGetState, device, &flags, &active);
  RONDO_CUDA(cuDevicePrimaryCtxRetain, &context, device);
  if (active != 0) RONDO_CUDA(cuDevicePrimaryCtxRelease, device);
  return context;
}

}  // namespace

std::shared_ptr<Context> Context::of(const Allocation& allocation) {
  if (auto context = allocation.managed ? current() : nullptr) return context;
  CUcontext handle =
      allocation.context != nullptr ? allocation.context : context_on(allocation.ordinal);
  unsigned long long id = 0;
  // A driver before CUDA 12 has no ids; resources() declines on it, so none can go stale.
  if (driver().missing == nullptr) RONDO_CUDA(cuCtxGetId, handle, &id);
  auto& contexts = known_contexts();
  for (const auto& context : contexts) {
    if (context->id_ == id && context->handle_ == handle) return context;
  }
  const auto gone = [&](const auto& context) {
    const bool died = context->witness_.on_device && !context->alive();
    if (context->handle_ != handle && !died) return false;
    context->part_from_peers();
    return true;
  };
  contexts.erase(std::remove_if(contexts.begin(), contexts.end(), gone), contexts.end());
  return contexts.emplace_back(std::make_shared<Context>(handle, id));
}

std::shared_ptr<Context> Context::current() {
  Allocation in_current;
  driver().cuCtxGetCurrent(&in_current.context);
  try {
    if (in_current.context != nullptr) return of(in_current);
  } catch (const Error&) {
    // The program has reset or destroyed it.
  }
  return nullptr;
}

std::shared_ptr<Context> Context::any() {
  if (!initialised()) return nullptr;
  if (auto context = current()) return context;
  const auto& contexts = known_contexts();
  const auto found = std::find_if(contexts.begin(), contexts.end(),
                                  [](const auto& each) { return each->alive(); });
  return found != contexts.end() ? *found : nullptr;
}

const std::vector<std::shared_ptr<Context>>& Context::all() { return known_contexts(); }

void Context::forget_all() {
  const IdleChecksAllowed allowed;
  known_contexts().clear();
}

// Datatypes and idle buffers may hold a dead context for a long time.
void Context::part_from_peers() {
  exports_.emplace(*this, 0);
  if (resources_) {
    resources_->mappings.keep_none();
    resources_->bounce.drop_idle();
  }
  clear_backlog();
}

Context::Context(CUcontext handle, uint64_t id)
    : handle_(handle), id_(id), streams_(std::make_unique<Streams>(*this)) {
  const Scope scope(handle);
  CUuuid uuid{};
  size_t memory = 0;
  RONDO_CUDA(cuCtxGetDevice, &device_);
  RONDO_CUDA(cuDeviceGetUuid, &uuid, device_);
  RONDO_CUDA(cuDeviceTotalMem, &memory, device_);
  std::memcpy(gpu_.data(), uuid.bytes, gpu_.size());
  // These only guide choices, so one that the driver will not tell counts as 0.
  const auto attribute = [&](CUdevice_attribute name) {
    int value = 0;
    driver().cuDeviceGetAttribute(&value, name, device_);
    return static_cast<unsigned>(value);
  };
  multiprocessors_ = std::max(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 1U);
  cache_bytes_ = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  shares_managed_memory_ = attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0;
  under_mps_ = attribute(kMpsEnabled) != 0;
  exports_.emplace(*this, parameters.mapping_limit != 0 ? parameters.mapping_limit : memory / 10);
}

Context::~Context() {
  const bool may_wait = clear_backlog();
  resources_.reset();
  streams_.reset();
  if (witness_.on_device) Owned<CUdeviceptr>(*this, witness_.base, driver().cuMemFree);
  if (!may_wait) return;
  for (const auto& release : backlog_) release();
}

std::optional<topo::PciAddress> Context::address() const {
  std::array<char, 32> text{};
  // A failure leaves the text empty, and the GPU's place unknown.
  driver().cuDeviceGetPCIBusId(text.data(), static_cast<int>(text.size()), device_);
  return topo::PciAddress::parse(text.data());
}

Resources& Context::resources() {
  if (resources_) return *resources_;
  if (driver().missing != nullptr) {
    throw NeedsFallback(Fallback::k_kernels, std::string("the driver lacks ") + driver().missing);
  }
  const Scope scope(*this);
  if (!witness_.on_device) {
    CUdeviceptr address = 0;
    RONDO_CUDA_OR_FALL_BACK(memory, cuMemAlloc, &address, 1);
    witness_ = locate_own(*this, address);
  }
  resources_ = std::make_unique<Resources>(*this);
  return *resources_;
}

Allocation locate_own(Context& context, CUdeviceptr address) {
  try {
    return locate(address);
  } catch (const Error& error) {
    const Owned<CUdeviceptr> to_be_freed(context, address, driver().cuMemFree);
    throw NeedsFallback(Fallback::k_memory, error.what());
  }
}

// A copy, unlike a fill, needs no room beside the program's kernels.
void zero(Context& context, CUdeviceptr address, uint64_t bytes) {
  const Scope scope(context);
  const std::vector<std::byte> zeros(bytes);
  CUstream stream = context.streams().get(Stream::kIndependent);
  RONDO_CUDA_OR_FALL_BACK(kernels, cuMemcpyHtoDAsync, address, zeros.data(), bytes, stream);
  RONDO_CUDA_OR_FALL_BACK(kernels, cuStreamSynchronize, stream);
}

bool Context::idle() {
  if (!IdleChecksAllowed::here()) return false;
  const Scope scope(*this);
  if (resources_ && !(resources_->launcher.settle() && resources_->scripts.settle())) return false;
  if (may_be_capturing()) return false;
  // An older driver tells only of the blocking streams.
  if (driver().cuCtxRecordEvent == nullptr)
    return driver().cuStreamQuery(CU_STREAM_LEGACY) == CUDA_SUCCESS;
  try {
    Owned<CUevent> event = streams_->take_event();
    RONDO_CUDA(cuCtxRecordEvent, handle_, event.get());
    const bool finished = driver().cuEventQuery(event.get()) == CUDA_SUCCESS;
    streams_->give_back(std::move(event));
    return finished;
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool Context::clear_backlog() {
  if (alive() && !idle()) return false;
  for (const auto& release : std::exchange(backlog_, {})) release();
  backlog_bytes_ = 0;
  return true;
}

}  // namespace rondo::cuda

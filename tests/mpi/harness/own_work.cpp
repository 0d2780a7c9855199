#include "harness/own_work.h"

#include <dlfcn.h>

#include <new>
#include <string>

#include "harness/job.h"

namespace rondo::test {
namespace {

// For the functions that load and launch PTX, none of which has a versioned name.
template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  auto* const function = reinterpret_cast<Function*>(dlsym(library, name));
  const CUresult result = function == nullptr ? CUDA_ERROR_NOT_FOUND : function(arguments...);
  if (result != CUDA_SUCCESS) abort_job(std::string(name) + " returned " + std::to_string(result));
}

#define CALL_DRIVER(function, ...) call_driver<decltype(function)>(#function, __VA_ARGS__)

bool is_created(StreamKind kind) {
  return kind == StreamKind::kNonBlocking || kind == StreamKind::kBlocking;
}

}  // namespace

std::ostream& operator<<(std::ostream& text, StreamKind kind) {
  constexpr std::array kNames{"non-blocking", "blocking", "per-thread", "legacy"};
  return text << kNames.at(static_cast<std::size_t>(kind)) << " stream";
}

OwnKernel::OwnKernel(const char* name, StreamKind kind) : kind_(kind) {
  if (is_created(kind)) {
    must(cudaStreamCreateWithFlags(
        &stream_, kind == StreamKind::kBlocking ? cudaStreamDefault : cudaStreamNonBlocking));
  } else {
    stream_ = kind == StreamKind::kPerThread ? cudaStreamPerThread : cudaStreamLegacy;
  }
  CALL_DRIVER(cuModuleLoadData, &module_, simcuda::kTestKernelsPtx);
  CALL_DRIVER(cuModuleGetFunction, &function_, module_, name);
}

OwnKernel::~OwnKernel() {
  CALL_DRIVER(cuModuleUnload, module_);
  if (is_created(kind_)) must(cudaStreamDestroy(stream_));
}

void OwnKernel::launch(void* parameter) const {
  CALL_DRIVER(cuLaunchKernel, function_, 1, 1, 1, 1, 1, 1, 0, stream_, &parameter, nullptr);
}

void OwnKernel::launch_on_whole_multiprocessor(void* parameter) const {
  int device = 0;
  int bytes = 0;
  must(cudaGetDevice(&device));
  CALL_DRIVER(cuDeviceGetAttribute, &bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
              device);
  CALL_DRIVER(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
              bytes);
  CALL_DRIVER(cuLaunchKernel, function_, 1, 1, 1, 1, 1, 1, bytes, stream_, &parameter, nullptr);
}

HeldKernel::HeldKernel(StreamKind kind)
    : kernel_("wait_for_host", kind), flags_(new (pinned_.data()) simcuda::HostFlags) {}

void HeldKernel::start(std::chrono::milliseconds limit) {
  flags_->released = 0;
  flags_->timed_out = 0;
  simcuda::WaitForHost parameter{
      reinterpret_cast<std::uintptr_t>(flags_),
      static_cast<std::uint64_t>(std::chrono::nanoseconds(limit).count())};
  kernel_.launch(&parameter);
}

void HeldKernel::wait() const { must(cudaStreamSynchronize(kernel_.stream())); }

void HeldKernel::expect_still_running() {
  release();
  wait();
  if (timed_out()) fail("an MPI call waited for the program's kernel");
}

Recording::Recording(StreamKind kind) : kernel_("copy_word", kind) {
  upload(words_.data(), std::vector{0, 7});
}

void Recording::begin() {
  int device = 0;
  must(cudaGetDevice(&device));
  const std::future<void> begun = begun_.get_future();
  ended_ = std::async(std::launch::async, &Recording::record, this, device);
  begun.wait();
}

cudaError_t Recording::record(int device) {
  must(cudaSetDevice(device));
  must(cudaStreamBeginCapture(kernel_.stream(), cudaStreamCaptureModeGlobal));
  const auto first = reinterpret_cast<std::uintptr_t>(words_.data());
  simcuda::CopyWord parameter{first, first + sizeof(int)};
  kernel_.launch(&parameter);
  const std::future<void> may_end = may_end_.get_future();
  begun_.set_value();
  may_end.wait();
  return cudaStreamEndCapture(kernel_.stream(), &graph_);
}

void Recording::expect_intact() {
  may_end_.set_value();
  if (const cudaError_t result = ended_.get(); result != cudaSuccess) {
    return fail(std::string("the program's capture ended with ") + cudaGetErrorName(result));
  }
  cudaGraphExec_t instance = nullptr;
  must(cudaGraphInstantiateWithFlags(&instance, graph_, 0));
  must(cudaGraphLaunch(instance, kernel_.stream()));
  must(cudaStreamSynchronize(kernel_.stream()));
  must(cudaGraphExecDestroy(instance));
  must(cudaGraphDestroy(graph_));
  if (download<int>(words_.data(), 1)[0] != 7) fail("the program's graph did not run");
}

}  // namespace rondo::test

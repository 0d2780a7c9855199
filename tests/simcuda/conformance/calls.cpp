// What the calls create is left to the end of the process, apart from streams.
#include "calls.h"

#include <map>
#include <memory>
#include <vector>

#include "../test_kernels.h"
#include "session.h"

namespace {

constexpr size_t kCallBytes = 4096;

void* new_pinned() {
  void* pointer = nullptr;
  EXPECT_OK(cuMemAllocHost(&pointer, kCallBytes));
  return pointer;
}

// A page that no earlier call has registered.
void* new_pageable() {
  struct alignas(kCallBytes) Page {
    char bytes[kCallBytes];
  };
  static std::vector<std::unique_ptr<Page>> pages;
  return pages.emplace_back(std::make_unique<Page>()).get();
}

void* new_registered() {
  void* pointer = new_pageable();
  EXPECT_OK(cuMemHostRegister(pointer, kCallBytes, 0));
  return pointer;
}

CUevent new_recorded_event(CUstream stream) {
  CUevent event = nullptr;
  EXPECT_OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  EXPECT_OK(cuEventRecord(event, stream));
  EXPECT_OK(cuEventSynchronize(event));
  return event;
}

CUgraphExec new_instance() {
  CUgraphExec instance = nullptr;
  EXPECT_OK(cuGraphInstantiateWithFlags(&instance, make_graph(), 0));
  return instance;
}

CUdeviceptr new_mapping() {
  CUdeviceptr mapped = 0;
  EXPECT_OK(open_handle(&mapped, allocate_in_peer(kChunk).handle));
  return mapped;
}

CUresult create_and_destroy_stream() {
  CUstream stream = nullptr;
  const CUresult result = cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  return result == CUDA_SUCCESS ? cuStreamDestroy(stream) : result;
}

// Somewhere for a result that no test reads.
template <class T>
T* unread() {
  static T result;
  return &result;
}

using Preparer = PreparedCall (*)(CUstream);

// The arguments are evaluated on preparation, and may use `stream`.
#define NAMED_CALL(name, ...)                                                                     \
  {                                                                                               \
    name, []([[maybe_unused]] CUstream stream) -> PreparedCall { return std::bind(__VA_ARGS__); } \
  }
#define CALL(function, ...) NAMED_CALL(#function, function, __VA_ARGS__)

const std::map<std::string, Preparer> kCalls{
    NAMED_CALL("cuCtxSynchronize", cuCtxSynchronize),
    NAMED_CALL("cuCtxRecordEvent", record_context_event, new_recorded_event(stream)),

    CALL(cuMemAlloc, unread<CUdeviceptr>(), kChunk),
    CALL(cuMemAllocAsync, unread<CUdeviceptr>(), kCallBytes, stream),
    CALL(cuMemAllocManaged, unread<CUdeviceptr>(), kCallBytes, CU_MEM_ATTACH_GLOBAL),
    CALL(cuMemFree, allocate(kChunk)),
    CALL(cuMemAllocHost, unread<void*>(), kCallBytes),
    CALL(cuMemFreeHost, new_pinned()),
    CALL(cuMemHostRegister, new_pageable(), kCallBytes, 0),
    CALL(cuMemHostUnregister, new_registered()),
    CALL(cuMemGetInfo, unread<size_t>(), unread<size_t>()),
    CALL(cuPointerGetAttribute, unread<unsigned>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, allocate()),

    CALL(cuIpcGetMemHandle, unread<CUipcMemHandle>(), allocate(kChunk)),
    NAMED_CALL("cuIpcOpenMemHandle", open_handle, unread<CUdeviceptr>(),
               allocate_in_peer(kChunk).handle),
    CALL(cuIpcCloseMemHandle, new_mapping()),

    NAMED_CALL("cuStreamCreate and cuStreamDestroy", create_and_destroy_stream),
    CALL(cuStreamQuery, stream),
    CALL(cuStreamSynchronize, stream),
    CALL(cuEventCreate, unread<CUevent>(), CU_EVENT_DISABLE_TIMING),
    CALL(cuEventDestroy, new_recorded_event(stream)),
    CALL(cuEventRecord, new_recorded_event(stream), stream),
    CALL(cuEventQuery, new_recorded_event(stream)),
    CALL(cuEventSynchronize, new_recorded_event(stream)),

    CALL(cuModuleLoadData, unread<CUmodule>(), &simcuda::kTestKernelsPtx),
    CALL(cuModuleGetFunction, unread<CUfunction>(), load_test_module(), "copy_word"),
    CALL(cuModuleUnload, load_test_module()),
    NAMED_CALL("cuLaunchKernel", launch_copy, allocate(), allocate(), stream),

    CALL(cuGraphCreate, unread<CUgraph>(), 0),
    CALL(cuGraphDestroy, make_graph()),
    CALL(cuGraphInstantiateWithFlags, unread<CUgraphExec>(), make_graph(), 0),
    CALL(cuGraphLaunch, new_instance(), stream),
    CALL(cuGraphExecDestroy, new_instance()),

    CALL(cuMemsetD8Async, allocate(), 0, kCallBytes, stream),
    CALL(cuMemcpyDtoDAsync, allocate(), allocate(), kCallBytes, stream),
    CALL(cuMemcpyHtoDAsync, allocate(), new_pinned(), kCallBytes, stream),
    CALL(cuMemcpyDtoHAsync, new_pinned(), allocate(), kCallBytes, stream),
    NAMED_CALL("cuMemcpyHtoDAsync, pageable", cuMemcpyHtoDAsync, allocate(), new_pageable(),
               kCallBytes, stream),
    NAMED_CALL("cuMemcpyDtoHAsync, pageable", cuMemcpyDtoHAsync, new_pageable(), allocate(),
               kCallBytes, stream),
};

}  // namespace

PreparedCall prepare_call(const std::string& name, CUstream stream) {
  return kCalls.at(name)(stream);
}

CUgraph make_graph() {
  simcuda::CopyWord copy{allocate(), allocate()};
  void* parameter = &copy;
  CUDA_KERNEL_NODE_PARAMS kernel{};
  kernel.func = function_of(load_test_module(), "copy_word");
  kernel.gridDimX = kernel.gridDimY = kernel.gridDimZ = 1;
  kernel.blockDimX = kernel.blockDimY = kernel.blockDimZ = 1;
  kernel.kernelParams = &parameter;
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  EXPECT_OK(cuGraphCreate(&graph, 0));
  EXPECT_OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  return graph;
}

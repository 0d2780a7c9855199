// Modules, launches and graphs of kernels. Every module holds the kernels of kernel_table.cpp,
// whatever its image.
#include <cstring>
#include <fstream>

#include "driver.h"
#include "kernel_run.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::Function;
using simcuda::Module;
using simcuda::out;
using simcuda::require;
using simcuda::unsafe_entry;

namespace {

constexpr unsigned kMaxThreads = 1024;
constexpr unsigned kMaxBlocks = 0x7fffffff;
constexpr size_t kMaxParameterBytes = 32764;

// Aligned for any member that a parameter may have. What `extra` leaves out is junk.
std::vector<std::max_align_t> copy_parameter(const simcuda::Kernel& kernel, void** parameters,
                                             void** extra) {
  size_t bytes = kernel.parameter_bytes;
  if (bytes == 0) return {};
  require(bytes <= kMaxParameterBytes && (parameters == nullptr) != (extra == nullptr));
  const void* given = parameters != nullptr ? parameters[0] : nullptr;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) given = extra[1];
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) bytes = *static_cast<size_t*>(extra[1]);
  }
  require(given != nullptr && bytes <= kernel.parameter_bytes);
  std::vector<std::max_align_t> copy(kernel.parameter_bytes / sizeof(std::max_align_t) + 1);
  std::memset(static_cast<void*>(copy.data()), 0xa5, kernel.parameter_bytes);
  std::memcpy(copy.data(), given, bytes);
  return copy;
}

simcuda::Launch describe_launch(Driver& driver, const CUDA_KERNEL_NODE_PARAMS& given) {
  const auto context = driver.healthy_context();
  const Function& function = driver.functions.at(given.func);
  require(function.context == context, CUDA_ERROR_INVALID_HANDLE);
  require(given.gridDimX > 0 && given.gridDimX <= kMaxBlocks && given.blockDimX > 0 &&
          given.blockDimX <= kMaxThreads);
  if (given.gridDimY != 1 || given.gridDimZ != 1 || given.blockDimY != 1 || given.blockDimZ != 1) {
    throw simcuda::Error{CUDA_ERROR_NOT_SUPPORTED, "only one-dimensional launches are simulated"};
  }
  return {context, given.func, given.gridDimX, given.blockDimX,
          copy_parameter(*function.kernel, given.kernelParams, given.extra)};
}

void submit_launch(Driver& driver, const simcuda::Launch& launch, CUstream stream_handle) {
  const auto context = driver.healthy_context();
  const simcuda::Stream stream = driver.stream(stream_handle);
  require(launch.context == context && stream.context == context, CUDA_ERROR_INVALID_HANDLE);
  const Function& function = driver.functions.at(launch.function);
  simcuda::Task task{stream};
  task.work = [&driver, function, launch] {
    run_kernel(driver, function, launch.parameter.data(), launch.blocks, launch.threads);
  };
  task.may_block = function.kernel->may_block;
  const auto queued = driver.scheduler.submit(std::move(task));
  if (driver.settings.launch_blocking) driver.finish({queued}, *context);
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return entry(__func__, [&](Driver& driver) {
    require(module != nullptr && image != nullptr);
    driver.synchronize(*driver.healthy_context());
    *module = driver.modules.add({driver.healthy_context()});
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    const Module module = driver.modules.at(handle);
    driver.modules.remove(handle);
    for (const auto& [name, function] : module.functions) driver.functions.remove(function);
    driver.synchronize(*module.context);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  return entry(__func__, [&](Driver& driver) {
    require(name != nullptr);
    Module& module = driver.modules.at(handle);
    const simcuda::Kernel* kernel = simcuda::find_kernel(name);
    require(kernel != nullptr, CUDA_ERROR_NOT_FOUND);
    CUfunction& known = module.functions[name];
    if (known == nullptr) {
      known = driver.functions.add({module.context, kernel, name});
      // The first request loads the kernel, for which the GPU drains while the host goes on.
      driver.scheduler.add_barrier(*module.context);
    }
    out(function) = known;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
  return entry(__func__, [&](Driver& driver) {
    const CUDA_KERNEL_NODE_PARAMS given{function,   blocks,    blocks_y,  blocks_z,
                                        threads,    threads_y, threads_z, shared_bytes,
                                        parameters, extra,     nullptr,   nullptr};
    const simcuda::Launch launch = describe_launch(driver, given);
    simcuda::Capture* capture = driver.captures.of(driver.find_stream(stream));
    if (capture == nullptr) return submit_launch(driver, launch, stream);
    require(!capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    capture->graph.nodes.push_back(launch);
  });
}

// A kernel that may start early must wait for the one before it, so to start it late is the same.
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  const CUresult result = entry(__func__, [&](Driver& /*driver*/) {
    require(config != nullptr);
    for (unsigned i = 0; i < config->numAttrs; ++i) {
      require(config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
              CUDA_ERROR_NOT_SUPPORTED);
    }
  });
  if (result != CUDA_SUCCESS) return result;
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ,
                        config->blockDimX, config->blockDimY, config->blockDimZ,
                        config->sharedMemBytes, config->hStream, parameters, extra);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute name, CUfunction function) {
  return entry(__func__, [&](Driver& driver) {
    driver.functions.at(function);
    require(name == CU_FUNC_ATTRIBUTE_PTX_VERSION, CUDA_ERROR_NOT_SUPPORTED);
    out(value) = 90;
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return entry(__func__, [&](Driver& driver) {
    out(graph) = driver.graphs.add({driver.healthy_context(), ++driver.last_graph_id});
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph handle, const CUgraphNode* /*before*/,
                              size_t before_count, const CUDA_KERNEL_NODE_PARAMS* given) {
  return entry(__func__, [&](Driver& driver) {
    simcuda::Graph& graph = driver.graphs.at(handle);
    require(given != nullptr && before_count == 0 && graph.nodes.empty());
    graph.nodes.push_back(describe_launch(driver, *given));
    out(node) = simcuda::pointer_to<CUgraphNode>(simcuda::unique_id());
  });
}

CUresult cuGraphDebugDotPrint(CUgraph handle, const char* path, unsigned flags) {
  return entry(__func__, [&](Driver& driver) {
    const simcuda::Graph& graph = driver.graphs.at(handle);
    require(path != nullptr);
    if (!graph.nodes.empty() || flags != 0) {
      throw simcuda::Error{CUDA_ERROR_NOT_SUPPORTED, "only an empty graph prints, with no flags"};
    }
    std::ofstream file(path);
    file << "digraph dot {\nsubgraph cluster_" << graph.id << " {\nlabel=\"graph_" << graph.id
         << "\" graph[style=\"dashed\"];\n}\n}\n"
         << std::flush;
    require(file.good(), CUDA_ERROR_OPERATING_SYSTEM);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return entry(__func__, [&](Driver& driver) { driver.graphs.remove(graph); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    out(instance) = driver.graph_instances.add(driver.graphs.at(graph));
    driver.last_graph_id += 2;
  });
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return entry(__func__, [&](Driver& driver) {
    const simcuda::Graph graph = driver.graph_instances.at(instance);
    for (const simcuda::Launch& node : graph.nodes) submit_launch(driver, node, stream);
  });
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return unsafe_entry(__func__, [&](Driver& driver) { driver.graph_instances.remove(instance); });
}

// Modules and launches. Every module holds the kernels of kernel_table.cpp, whatever its image.
#include <cstring>

#include "driver.h"
#include "kernel_run.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::Function;
using simcuda::Module;
using simcuda::out;
using simcuda::require;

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

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return entry(__func__, [&](Driver& driver) {
    require(module != nullptr && image != nullptr);
    *module = driver.modules.add({driver.healthy_context()});
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return entry(__func__, [&](Driver& driver) {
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
    if (known == nullptr) known = driver.functions.add({module.context, kernel, name});
    out(function) = known;
  });
}

CUresult cuLaunchKernel(CUfunction function_handle, unsigned blocks, unsigned blocks_y,
                        unsigned blocks_z, unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned /*shared_bytes*/, CUstream stream_handle, void** parameters,
                        void** extra) {
  return entry(__func__, [&](Driver& driver) {
    const auto context = driver.healthy_context();
    const simcuda::Stream stream = driver.stream(stream_handle);
    const Function& function = driver.functions.at(function_handle);
    require(function.context == context && stream.context == context, CUDA_ERROR_INVALID_HANDLE);
    require(blocks > 0 && blocks <= kMaxBlocks && threads > 0 && threads <= kMaxThreads);
    if (blocks_y != 1 || blocks_z != 1 || threads_y != 1 || threads_z != 1) {
      throw simcuda::Error{CUDA_ERROR_NOT_SUPPORTED, "only one-dimensional launches are simulated"};
    }
    auto work = [&driver, function, blocks, threads,
                 parameter = copy_parameter(*function.kernel, parameters, extra)] {
      run_kernel(driver, function, parameter.data(), blocks, threads);
    };
    const auto task = driver.scheduler.submit({stream, std::move(work)});
    if (driver.settings.launch_blocking) driver.finish({task}, *context);
  });
}

// The few calls that the CUDA runtime does not offer. The driver is opened at run time, so the same
// program runs on the simulated one.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstddef>

namespace rondo::test {

void must(cudaError_t result, const char* what = "a CUDA call");

int visible_gpus();

// Makes GPU `(rank + shift) % count` current in this thread.
void select_gpu(int shift = 0);
int current_gpu();

bool under_mps();
bool cuda_is_initialized();
CUcontext current_context();
bool has_primary_context(int device);

// A context other than the primary one, current while this lives.
class PrivateContext {
 public:
  PrivateContext();
  ~PrivateContext();
  PrivateContext(const PrivateContext&) = delete;
  PrivateContext& operator=(const PrivateContext&) = delete;

  [[nodiscard]] CUcontext handle() const { return context_; }

 private:
  CUcontext context_ = nullptr;
};

// From a pool that can be exported, one for each GPU, which lasts until the device is reset.
void* allocate_from_exportable_pool(std::size_t bytes);
void destroy_exportable_pools();

// One address range over two chunks of memory.
class VirtualRange {
 public:
  explicit VirtualRange(std::size_t bytes, bool exportable = false);
  ~VirtualRange();
  VirtualRange(const VirtualRange&) = delete;
  VirtualRange& operator=(const VirtualRange&) = delete;

  // Where the first chunk ends and the second begins.
  [[nodiscard]] char* seam() const;
  void replace_second_chunk();

 private:
  void map_chunk(CUdeviceptr address);

  CUmemAllocationProp properties_{};
  std::size_t chunk_ = 0;
  CUdeviceptr base_ = 0;
};

}  // namespace rondo::test

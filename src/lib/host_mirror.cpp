#include "lib/host_mirror.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "cuda/driver.h"
#include "lib/errors.h"

// BufferView asks for this, which the component would read from Open MPI's own structures.
void rondo_type_info(MPI_Datatype type, RondoTypeInfo* info) {
  MPI_Count size = 0;
  MPI_Aint lower_bound = 0;
  MPI_Aint true_extent = 0;
  *info = {};
  PMPI_Type_size_x(type, &size);
  PMPI_Type_get_extent(type, &lower_bound, &info->extent);
  PMPI_Type_get_true_extent(type, &info->true_begin, &true_extent);
  info->size = static_cast<size_t>(size);
  info->true_end = info->true_begin + true_extent;
  info->contiguous = size == true_extent && size == info->extent;
}

namespace rondo::lib {
namespace {

using mpi::ArgumentBlock;

uint64_t first_byte_of(const ArgumentBlock& block) {
  const int64_t to_last_element = (block.count - 1) * block.info.extent;
  return block.address +
         static_cast<uint64_t>(block.info.true_begin + std::min<int64_t>(to_last_element, 0));
}

// From the first byte to the last, gaps included.
uint64_t span_of(const ArgumentBlock& block) {
  return static_cast<uint64_t>(block.info.true_end - block.info.true_begin +
                               std::abs((block.count - 1) * block.info.extent));
}

bool is_on_gpu(const ArgumentBlock& block) { return is_gpu_address(first_byte_of(block)); }

// For each byte of the block's span, whether it is data. Unpacking shows that for any type.
std::vector<char> bytes_with_data(const ArgumentBlock& block) {
  std::vector<char> marks(span_of(block));
  const std::vector<char> element(block.info.size, 1);
  const uint64_t origin =
      reinterpret_cast<uint64_t>(marks.data()) + block.address - first_byte_of(block);
  for (int64_t i = 0; i < block.count; ++i) {
    int position = 0;
    PMPI_Unpack(element.data(), static_cast<int>(element.size()), &position,
                reinterpret_cast<void*>(origin + static_cast<uint64_t>(i * block.info.extent)), 1,
                block.type, MPI_COMM_SELF);
  }
  return marks;
}

}  // namespace

bool is_gpu_address(uint64_t address) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* place = &type;
  RONDO_CUDA(cuPointerGetAttributes, 1, &attribute, &place, address);
  return type == CU_MEMORYTYPE_DEVICE;
}

// Blocks may lie far apart, but pages that are not touched take no memory.
HostMirror::HostMirror(std::vector<ArgumentBlock> blocks, CUstream stream)
    : blocks_(std::move(blocks)), stream_(stream) {
  if (std::none_of(blocks_.begin(), blocks_.end(), is_on_gpu)) {
    blocks_.clear();
    return;
  }
  // Operators may touch the padding of a structure, and expect it to be aligned as in the buffer.
  constexpr uint64_t kMargin = 4096;
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;
  for (const ArgumentBlock& block : blocks_) {
    begin = std::min(begin, round_down(first_byte_of(block), kMargin) - kMargin);
    end = std::max(end, first_byte_of(block) + span_of(block) + kMargin);
  }
  bytes_ = end - begin;
  void* const pages = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(pages != MAP_FAILED, MPI_ERR_NO_MEM,
          "there is no room on the host for a copy of a buffer");
  pages_ = pages;
  shift_ = reinterpret_cast<uint64_t>(pages) - begin;
}

HostMirror::~HostMirror() {
  if (pages_ != nullptr) munmap(pages_, bytes_);
}

void HostMirror::copy_in() const {
  for (const ArgumentBlock& block : blocks_)
    copy(first_byte_of(block), span_of(block), is_on_gpu(block), true);
  RONDO_CUDA(cuStreamSynchronize, stream_);
}

void HostMirror::copy_out() const {
  for (const ArgumentBlock& block : blocks_) {
    const bool on_gpu = is_on_gpu(block);
    if (block.info.contiguous) {
      copy(first_byte_of(block), span_of(block), on_gpu, false);
      continue;
    }
    const std::vector<char> marks = bytes_with_data(block);
    for (auto run = std::find(marks.begin(), marks.end(), 1); run != marks.end();) {
      const auto end = std::find(run, marks.end(), 0);
      copy(first_byte_of(block) + static_cast<uint64_t>(run - marks.begin()),
           static_cast<uint64_t>(end - run), on_gpu, false);
      run = std::find(end, marks.end(), 1);
    }
  }
  RONDO_CUDA(cuStreamSynchronize, stream_);
}

void HostMirror::copy(uint64_t address, uint64_t bytes, bool is_on_gpu, bool to_mirror) const {
  void* const original = reinterpret_cast<void*>(address);
  void* const mirrored = in_place_of(original);
  if (!is_on_gpu) {
    std::memcpy(to_mirror ? mirrored : original, to_mirror ? original : mirrored, bytes);
  } else if (to_mirror) {
    RONDO_CUDA(cuMemcpyDtoHAsync, mirrored, address, bytes, stream_);
  } else {
    RONDO_CUDA(cuMemcpyHtoDAsync, address, mirrored, bytes, stream_);
  }
}

}  // namespace rondo::lib

// A flattened datatype, with the copy of its pieces that kernels read.
#pragma once

#include "base/flat_type.h"
#include "cuda/scratch_pool.h"

namespace rondo::engine {

class Datatype {
 public:
  explicit Datatype(FlatType flat) : flat_(std::move(flat)) {}

  const FlatType& flat() const { return flat_; }
  // Where an irregular type's pieces are in `context`, uploaded on first use. Throws NeedsFallback.
  const cuda::ScratchPool::Lease& pieces_in(cuda::Context& context);
  // The layout of `count` elements, for kernels in `context`. Throws NeedsFallback.
  Layout layout_in(cuda::Context& context, uint64_t count);

 private:
  FlatType flat_;
  std::vector<cuda::ScratchPool::Lease> uploads_;
};

inline bool is_contiguous(const Layout& layout) {
  return layout.axis_count == 0 && layout.pieces == 0;
}

}  // namespace rondo::engine

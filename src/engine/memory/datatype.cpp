#include "engine/memory/datatype.h"

#include "cuda/resources.h"

namespace rondo::engine {

const cuda::ScratchPool::Lease& Datatype::pieces_in(cuda::Context& context) {
  for (const auto& upload : uploads_) {
    if (upload.context() == &context) return upload;
  }
  const cuda::Scope scope(context);
  const size_t bytes = flat_.pieces().size() * sizeof(Piece);
  cuda::ScratchPool::Lease upload = context.resources().layouts.lend(bytes, bytes);
  CUstream stream = context.resources().launcher.stream();
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemcpyHtoDAsync, upload.address(), flat_.pieces().data(), bytes,
                          stream);
  // A peer's kernel may be the first to read it.
  RONDO_CUDA_OR_FALL_BACK(memory, cuStreamSynchronize, stream);
  return uploads_.emplace_back(std::move(upload));
}

Layout Datatype::layout_in(cuda::Context& context, uint64_t count) {
  Layout layout = flat_.layout(count);
  if (!flat_.pieces().empty()) layout.pieces = pieces_in(context).address();
  return layout;
}

}  // namespace rondo::engine

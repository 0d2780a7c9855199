// NCCL's communicator for one group of ranks, with the stream that its calls run on. Nothing here
// waits, for a peer or for a kernel.
//
// NCCL is called only from threads of this class. A call may block until the peers make theirs, and
// on one of the program's threads it would become part of any NCCL group that is open there.
//
// A nonblocking communicator can be aborted at any moment, but starts a thread for every call. A
// blocking one is quick, but aborting it frees memory under a call that is stuck in it. So there
// are two, which share their resources and their abort flag: a nonblocking parent that is never
// used for data, and a blocking child that is split from it. To abort the parent stops both.
#pragma once

#include <set>

#include "cuda/nccl_library.h"
#include "cuda/streams.h"

namespace rondo::cuda {

class NcclCommunicator {
 public:
  // Throws if a resource is lacking.
  NcclCommunicator(Context& context, int rank, int ranks);
  // NCCL's resources go when the context is next seen idle.
  ~NcclCommunicator();
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;

  // Connects the ranks, and proves with a few small calls that data arrives. The context must be
  // idle, since NCCL loads its kernels. With `most_blocks` 0, NCCL chooses the size of its grids.
  void start(const nccl::UniqueId& id, unsigned most_blocks);

  // Whether such a call has run before. If not, NCCL may allocate memory and connect for it.
  bool has_run(const nccl::Call& call) const;
  // Says that run() is likely to come soon.
  void prepare();
  void run(const nccl::Call& call);

  // Whether the start, or the run, is over. Throws Error if it has failed.
  bool has_finished();
  // False once it has failed, or been aborted.
  bool works() const;

  // For good. Its kernels then stop waiting, and may pass wrong data to peers that still run.
  void abort();
  // After that, whether none of its work can touch a buffer any more, and whether NCCL has freed
  // its resources too, which waits for all the kernels in the context.
  bool has_stopped() const;
  bool is_released() const;

 private:
  struct Shared;

  Context& context_;
  Owned<CUstream> stream_;
  Owned<CUdeviceptr> proof_;
  std::shared_ptr<Shared> shared_;
  std::set<uint64_t> shapes_run_;
};

}  // namespace rondo::cuda

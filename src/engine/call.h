// A collective call as the engine sees it, and the little that the engine needs from MPI.
#pragma once

#include <cuda.h>

#include <array>
#include <memory>
#include <vector>

#include "base/collective.h"
#include "base/error.h"
#include "base/reduction.h"
#include "base/span.h"
#include "engine/memory/datatype.h"
#include "engine/signature.h"
#include "plan/shape.h"

namespace rondo::engine {

// The buffer argument that a block lies in. In place, inputs lie in the receive buffer.
enum Side : uint8_t { kSendSide, kReceiveSide, kSides };

struct Block {
  uint64_t address = 0;  // of the first byte or, with a type, what its displacements are added to
  uint64_t bytes = 0;    // packed; 0 if there is nothing to transfer
  uint64_t count = 0;
  std::shared_ptr<Datatype> type;  // none for contiguous bytes
  int32_t peer = 0;                // see plan::BlockShape
  int32_t tag = 0;
  Side side = kSendSide;
  uint64_t image_offset = 0;
};

struct Call {
  Signature signature;
  // False if the ranks need not meet, since each can tell that kernels are out of the question.
  bool negotiable = true;
  Fallback fallback = Fallback::kNone;  // if the arguments that all ranks share rule kernels out
  // In reproducible mode: not even on host buffers may Open MPI choose the order.
  bool ordered = false;
  // Open MPI is known to get this reduction wrong, so it must not have it if a GPU is involved.
  bool open_mpi_errs = false;
  // It stands outside the order of the communicator's other nonblocking calls.
  bool out_of_order = false;
  // Set instead of the blocks when the buffers are already known to be on the host.
  bool on_host = false;
  bool in_place = false;
  // The work that is queued on it when the call is made finishes first.
  CUstream stream = CU_STREAM_LEGACY;
  std::vector<Block> inputs;
  std::vector<Block> outputs;
  // Where the single input of a neighbourhood collective goes.
  std::vector<plan::BlockShape> destinations;
  std::array<uint64_t, kSides> image_bytes{};

  const CollectiveTraits& traits() const { return traits_of(signature.collective); }
  bool blocking() const { return signature.form == Form::kBlocking; }
  bool persistent() const { return signature.form == Form::kPersistent; }
  // Kernels see a reduction's block as an array of elements, padding included.
  uint64_t kernel_bytes(const Block& block) const {
    const bool has_elements = block.bytes != 0 && traits().reduces();
    return has_elements ? block.count * extent_of(signature.reduction.element) : block.bytes;
  }
  uint64_t largest_buffer() const {
    return std::max(image_bytes[kSendSide], image_bytes[kReceiveSide]);
  }
};

// Only a thread that the program sent into MPI may call Open MPI.
enum class Caller : uint8_t { kProgram, kProgressThread };

// For each side, its blocks packed one after another in host memory; null if it is not staged.
using Images = std::array<std::byte*, kSides>;

// One call's way to the component beneath Rondo, and back to the program. Throws Error.
class Previous {
 public:
  virtual ~Previous() = default;
  // The call with its blocks, even if they are on the host.
  virtual Call describe_in_full() = 0;
  // Binds the call to these images, once.
  virtual void prepare(const Images& images) = 0;
  // A blocking call runs to its end here.
  virtual void start() = 0;
  virtual bool test() = 0;
  // Completes the program's request.
  virtual void complete(ErrorKind error) = 0;
};

// The first two are the watchdog's. The last says that a call through NCCL has failed.
enum class Signal : uint8_t { kRollCall, kPresent, kFailure };

// The ranks of a communicator, through Open MPI. One exchange is under way at a time, and all ranks
// make theirs in the same order. Nothing here waits. Throws Error.
class Peers {
 public:
  virtual ~Peers() = default;
  // Replaces `words` by their bitwise or over all ranks.
  virtual void start_or(Span<uint64_t> words) = 0;
  // Sends `mine` to each of `ranks`, and receives at most `row` words from each into `theirs`.
  virtual void start_swap(Span<const int> ranks, Span<const uint64_t> mine, uint64_t* theirs,
                          size_t row) = 0;
  // True when no exchange is under way.
  virtual bool test() = 0;

  // These may come at any time. The second returns the sender of one that has arrived, or -1.
  virtual void signal(int rank, Signal signal) = 0;
  virtual int take_signal(Signal signal) = 0;

  // What the program calls the communicator, and one of these ranks.
  virtual std::string name() const = 0;
  virtual int mpi_rank(int rank) const = 0;
  // As far as the launcher can tell.
  virtual bool has_rondo(int rank) const = 0;
};

}  // namespace rondo::engine

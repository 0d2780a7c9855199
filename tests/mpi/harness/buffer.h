// One buffer of a call: its blocks laid out in memory between guard bytes, the arguments that
// describe it, and the check of every byte afterwards.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "harness/arrangement.h"
#include "harness/memory.h"
#include "harness/store.h"
#include "model/call.h"
#include "model/flow.h"

namespace rondo::test {

class Buffer {
 public:
  // `call` must outlive the buffer, and so must `store` if there is one.
  Buffer(const Call& call, const Flow& flow, int rank, Side side, Store* store);

  // Its first byte and its size, with the guard bytes.
  [[nodiscard]] std::pair<const char*, long> extent() const { return {start_, image_.size()}; }

  [[nodiscard]] Operand operand() const;
  void fill(int round);

  // Spoils the contents, and queues on the default stream a copy that restores them.
  void spoil();
  void queue_restore() const;

  // Empty if all is as the model says. Reads through `stream`.
  [[nodiscard]] std::string find_fault(int round, cudaStream_t stream) const;

  void overwrite(cudaStream_t stream) const;
  void free_types();

 private:
  void address_from_bottom();
  void tabulate();
  void paint(Bytes& image, std::size_t block, const Bytes& packed) const;
  [[nodiscard]] Bytes significant_bytes() const;

  const Call& call_;
  Side side_;
  Store* store_;
  BufferFlow flow_;
  bool null_when_unused_;
  std::uint64_t salt_;

  std::vector<Slot> slots_;  // one for each block; never empty
  std::vector<Type> argument_types_;
  std::shared_ptr<Allocation> allocation_;
  std::shared_ptr<Allocation> backup_;
  char* start_ = nullptr;
  long origin_ = 0;  // of the slots' offsets, within the image
  char* address_ = nullptr;
  Bytes image_;  // as filled

  Tables tables_;
};

}  // namespace rondo::test

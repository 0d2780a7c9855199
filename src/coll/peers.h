// All the ranks of a communicator, as the engine reaches them through Open MPI.
#pragma once

#include "coll/glue.h"
#include "engine/call.h"

namespace rondo::coll {

class Everyone final : public engine::Peers {
 public:
  explicit Everyone(RondoModule* module) : module_(module) {}

  void start_or(Span<uint64_t> words, bool blocking) override;
  void start_swap(Span<const int> ranks, Span<const uint64_t> mine, uint64_t* theirs,
                  size_t row) override;
  bool test() override;

 private:
  RondoModule* module_;
  std::vector<MPI_Request> pending_;
};

}  // namespace rondo::coll

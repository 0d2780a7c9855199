// All the ranks of a communicator, as the engine reaches them through Open MPI.
#pragma once

#include "coll/glue.h"
#include "engine/call.h"

namespace rondo::coll {

class Everyone final : public engine::Peers {
 public:
  Everyone(RondoModule* module, const RondoCommunicatorInfo& info) : module_(module), info_(info) {}

  bool shares_node(int rank) const override;
  void start_or(Span<uint64_t> words, bool blocking) override;
  void start_swap(Span<const int> ranks, Span<const uint64_t> mine, uint64_t* theirs,
                  size_t row) override;
  bool test() override;

 private:
  RondoModule* module_;
  RondoCommunicatorInfo info_;
  std::vector<MPI_Request> pending_;
};

}  // namespace rondo::coll

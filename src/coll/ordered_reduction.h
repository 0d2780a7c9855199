// A predefined reduction on host memory that takes the ranks in their order, with the kernels'
// operators. In reproducible mode it stands in for Open MPI's, whose order depends on the size.
//
// The elements are cut into pieces. In each round a rank gets one piece from all ranks, reduces it,
// and sends the results to those that want them. So a rank sends and receives about twice the
// message, and holds a few MiB. Between two groups, each rank reduces all that it wants itself.
#pragma once

#include <memory>

#include "base/reduction.h"
#include "coll/requests.h"
#include "plan/range.h"

namespace rondo::coll {

// Throws Error.
class OrderedReduction {
 public:
  // Takes the place of Open MPI's call in the order of nonblocking ones.
  OrderedReduction(const RondoArguments& arguments, const RondoCommunicatorInfo& info,
                   Reduction reduction);

  void start();
  bool test();

 private:
  enum class Step : uint8_t { kGathering, kSpreading, kDone };
  using Range = plan::Range;  // of elements

  void lay_out(const RondoArguments& arguments);
  Range piece_of(int reducer) const;
  Range own_piece() const;
  bool wants_result(int rank) const;
  void gather();
  void reduce();
  void combine(const std::byte* left, std::byte* right, uint64_t count) const;
  void spread();
  void keep_own_result();
  std::byte* copy_from(int rank) const;
  RondoEnvelope envelope(int rank) const { return {info_.handle, rank, tag_}; }

  const RondoCommunicatorInfo& info_;
  Pattern pattern_;
  Reduction reduction_;
  MPI_Op op_;
  MPI_Datatype type_;
  uint64_t extent_;
  int root_;
  int tag_;
  const std::byte* input_;
  std::byte* output_;

  uint64_t elements_ = 0;
  std::vector<uint64_t> starts_;  // of each rank's block of a Reduce_scatter, and their end
  uint64_t piece_elements_ = 0;
  uint64_t rounds_ = 0;
  std::unique_ptr<std::byte[]> copies_;  // of this rank's piece, from each rank

  uint64_t round_ = 0;
  Step step_ = Step::kDone;
  Requests incoming_;
  Requests others_;
};

}  // namespace rondo::coll

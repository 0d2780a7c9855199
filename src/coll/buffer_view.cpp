#include "coll/buffer_view.h"

#include <algorithm>

namespace rondo::coll {

void BufferView::look_at_edges(const RondoArguments& arguments, engine::Side side,
                               RondoCommunicator& communicator) {
  const Neighbors& neighbors = communicator.neighbors();
  const std::vector<Edge>& edges =
      side == engine::kSendSide ? neighbors.destinations : neighbors.sources;
  if (shape_ != Blocks::kPerNeighbor) {
    connected_ = std::any_of(edges.begin(), edges.end(),
                             [](const Edge& edge) { return edge.peer != MPI_PROC_NULL; });
    return;
  }
  size_ = static_cast<int>(edges.size());
  edges_ = edges.data();
  // Where both neighbours in a dimension are one rank, libnbc fills their two blocks in the order
  // of sending, which is the reverse of what MPI prescribes and of what kernels do. Listing them
  // the other way round puts staged calls right.
  twins_cross_ = neighbors.cartesian && side == engine::kReceiveSide &&
                 arguments.form != kRondoBlocking &&
                 traits_of(arguments).send == Blocks::kPerNeighbor;
}

}  // namespace rondo::coll

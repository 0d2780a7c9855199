#include "mpi/buffer_view.h"

#include <algorithm>

namespace rondo::mpi {
namespace {

// Where both neighbours in a Cartesian dimension are one rank, the libnbc of these releases fills
// their two blocks in the order of sending: the reverse of what MPI prescribes and kernels do.
constexpr bool kLibnbcCrossesTwins =
    OMPI_MAJOR_VERSION < 5 ||
    (OMPI_MAJOR_VERSION == 5 && OMPI_MINOR_VERSION == 0 && OMPI_RELEASE_VERSION <= 10);

}  // namespace

void BufferView::look_at_edges(const RondoArguments& arguments, engine::Side side,
                               Communicator& communicator) {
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
  // Listing those blocks the other way round puts staged calls right.
  twins_cross_ = kLibnbcCrossesTwins && neighbors.cartesian && side == engine::kReceiveSide &&
                 arguments.form != kRondoBlocking &&
                 traits_of(arguments).send == Blocks::kPerNeighbor;
}

}  // namespace rondo::mpi

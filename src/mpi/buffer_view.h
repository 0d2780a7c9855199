// A buffer argument as a list of blocks, whichever of MPI's spellings it has. It looks only at what
// is significant on this rank.
#pragma once

#include "engine/call.h"
#include "mpi/communicator.h"
#include "mpi/number_array.h"
#include "mpi/types.h"

namespace rondo::mpi {

struct ArgumentBlock {
  int index;
  uint64_t address;  // what the type's displacements are added to
  int64_t count;
  MPI_Datatype type;
  RondoTypeInfo info;
  // An edge to MPI_PROC_NULL has its place in the buffer, which must not be touched.
  bool connected;

  uint64_t bytes() const { return static_cast<uint64_t>(count) * info.size; }
  bool carries_data() const { return connected && bytes() != 0; }
};

inline const CollectiveTraits& traits_of(const RondoArguments& arguments) {
  return traits_of(static_cast<Collective>(arguments.collective));
}

inline RondoBuffer& buffer_of(RondoArguments& arguments, engine::Side side) {
  return side == engine::kSendSide ? arguments.send : arguments.receive;
}

class BufferView {
 public:
  BufferView(const RondoArguments& arguments, engine::Side side, Communicator& communicator)
      : buffer_(side == engine::kSendSide ? arguments.send : arguments.receive),
        shape_(side == engine::kSendSide ? traits_of(arguments).send
                                         : traits_of(arguments).receive) {
    const RondoCommunicatorInfo& info = communicator.info();
    const bool at_root = arguments.root == (info.inter ? MPI_ROOT : info.rank);
    const bool in_root_group = info.inter && traits_of(arguments).rooted() && arguments.root < 0;
    switch (shape_) {
      case Blocks::kNone: break;
      case Blocks::kOne: size_ = in_root_group ? 0 : 1; break;
      case Blocks::kOneAtRoot: size_ = at_root ? 1 : 0; break;
      case Blocks::kOneOffRoot: size_ = at_root || in_root_group ? 0 : 1; break;
      case Blocks::kPerMember: size_ = info.size; break;
      case Blocks::kPerPeer: size_ = info.peers; break;
      case Blocks::kPerPeerAtRoot: size_ = at_root ? info.peers : 0; break;
      case Blocks::kPerNeighbor: break;
    }
    if (traits_of(arguments).among_neighbors()) look_at_edges(arguments, side, communicator);
    if (size_ != 0 && buffer_.base == MPI_IN_PLACE) {
      in_place_ = true;
      size_ = 0;
    }
    // Rank 0 gets no result of an Exscan.
    if (arguments.collective == kRondoExscan && side == engine::kReceiveSide && info.rank == 0 &&
        arguments.send.base != MPI_IN_PLACE) {
      size_ = 0;
    }
  }

  const RondoBuffer& buffer() const { return buffer_; }
  Blocks shape() const { return shape_; }
  int size() const { return size_; }
  bool in_place() const { return in_place_; }
  // Null unless each block has a neighbour.
  const Edge* edges() const { return edges_; }

  // Visits the blocks in the order in which Open MPI fills or sends them, until visit returns
  // false.
  template <class Visit>
  void for_each(const Visit& visit) const {
    ArgumentBlock block{0, 0, buffer_.count, buffer_.type, {}, connected_};
    if (size_ != 0 && buffer_.types == nullptr) rondo_type_info(buffer_.type, &block.info);
    int64_t elements_before = 0;
    for (int position = 0; position < size_; ++position) {
      const int i = block.index = has_twin(position) ? position ^ 1 : position;
      if (buffer_.counts != nullptr) block.count = count_at(buffer_, i);
      if (edges_ != nullptr) block.connected = edges_[i].peer != MPI_PROC_NULL;
      int64_t offset = buffer_.displacements != nullptr ? displacement_at(buffer_, i)
                       : buffer_.counts != nullptr      ? elements_before
                                                        : i * block.count;
      if (buffer_.types == nullptr) {
        offset *= block.info.extent;
      } else {
        block.type = buffer_.types[i];
        rondo_type_info(block.count != 0 ? block.type : MPI_BYTE, &block.info);
      }
      block.address = reinterpret_cast<uint64_t>(buffer_.base) + static_cast<uint64_t>(offset);
      if (!visit(block)) return;
      elements_before += block.count;
    }
  }

 private:
  void look_at_edges(const RondoArguments& arguments, engine::Side side,
                     Communicator& communicator);
  bool has_twin(int position) const {
    return twins_cross_ && edges_[position].peer == edges_[position ^ 1].peer;
  }

  const RondoBuffer& buffer_;
  Blocks shape_;
  int size_ = 0;
  bool in_place_ = false;
  bool connected_ = true;
  bool twins_cross_ = false;
  const Edge* edges_ = nullptr;
};

}  // namespace rondo::mpi

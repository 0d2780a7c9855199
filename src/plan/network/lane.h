// The vocabulary of the algorithms between nodes.
//
// They see a call's data as one stream of bytes: its single block or, for Allgather and
// Reduce_scatter, all ranks' blocks node by node. A few ranks of each node are lanes. Each carries
// a slice of the stream for the whole node, and talks only to the same lane of other nodes. A hop
// does a lane's work on one chunk, both inside the node and between nodes, in one kernel.
#pragma once

#include <array>

#include "plan/network/wiring.h"

namespace rondo::plan {

constexpr int kNobody = -1;
// Up to three nodes; any may be kNobody.
struct Nodes {
  Nodes(int first = kNobody, int second = kNobody, int third = kNobody)
      : list{first, second, third} {}
  std::array<int, 3> list;
};

// What a node adds to a chunk, and what it keeps of the result.
enum class Adds : uint8_t { kNothing, kInputs, kPartial };
enum class Keeps : uint8_t { kNothing, kOutputs, kPartial };

struct Hop {
  Nodes from;
  Adds adds;
  Keeps keeps;
  Nodes to;
};

constexpr uint64_t kMostLanes = 8;
// Every node has so many lanes. Each needs enough data to be worth its launches.
int lanes_for(const Job& job);
// They are spread over the node's ranks, and so over its GPUs and NICs.
int carrier_of(const NodeMap& nodes, int node, int lane, int lanes);

class Lane {
 public:
  Lane(Wiring& wiring, int lane, int lanes);

  int node() const { return site_.node(); }
  int nodes() const { return site_.job.nodes.nodes(); }
  int root_node() const { return site_.job.nodes.node_of(site_.job.root); }
  Family family() const { return site_.job.family(); }
  const Job& job() const { return site_.job; }
  int peer_on(int node) const { return carrier_of(site_.job.nodes, node, lane_, lanes_); }

  int index() const { return lane_; }
  int lanes() const { return lanes_; }
  // The rank that carries a lane of this node.
  int carrier(int lane) const { return carrier_of(site_.job.nodes, node(), lane, lanes_); }

  // The stream, or the blocks of some consecutive nodes.
  Range stream() const { return {0, bytes_}; }
  Range blocks_of_nodes(int first, int end) const;
  // A lane's slice of those. The first lane's is the longest.
  Range slice_of(Range range, int lane) const {
    return range.part(static_cast<uint64_t>(lane), static_cast<uint64_t>(lanes_));
  }
  Range slice() const { return slice_of(stream(), lane_); }
  Range slice_of_nodes(int first, int end) const {
    return slice_of(blocks_of_nodes(first, end), lane_);
  }

  // One stage. Terms are reduced in the order of their nodes. An empty chunk plans nothing.
  void hop(Range chunk, const Hop& hop) {
    if (chunk.bytes() != 0) beat(chunk, hop);
  }
  // The same, but always a stage, so that the lanes of a node can keep in step.
  void beat(Range chunk, const Hop& hop);
  // Adds work to that stage.
  void also(Range chunk, const Hop& hop);
  // The stage waits until the other lanes of the node have completed so many.
  void await_other_lanes(Tick stages);

 private:
  struct Piece {
    int owner;  // the rank whose block this is, if the stream has several
    uint64_t offset;
  };

  uint64_t block_bytes(int owner) const;
  template <class Visit>
  void for_each_piece(Range chunk, const Visit& visit) const;
  void add_sources(Adds adds, const Piece& piece);
  void add_destinations(Keeps keeps, const Piece& piece);

  Wiring& wiring_;
  const Site& site_;
  int lane_;
  int lanes_;
  uint64_t bytes_ = 0;
  std::vector<uint64_t> starts_;  // of each block in the stream, if it has several
};

}  // namespace rondo::plan

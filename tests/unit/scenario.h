// Calls inside a node, for the tests of plans and of scripts.
#pragma once

#include <algorithm>
#include <random>

#include "plan/build.h"
#include "plan_checker.h"

namespace rondo::test {

using plan::BlockShape;

enum class Kind {
  kAllreduce,
  kReduce,
  kReduceScatter,
  kScan,
  kExscan,
  kAllgather,
  kAlltoall,
  kBcast
};

// A call, with what MPI says that each output must hold.
class Scenario {
 public:
  // `gpu_of_rank` is numbered as Topology wants it. Sizes are in cells, by pair of ranks.
  Scenario(Kind kind, const std::vector<int>& gpu_of_rank, bool in_place, uint64_t cells,
           std::mt19937& random)
      : kind_(kind), ranks_(static_cast<int>(gpu_of_rank.size())), in_place_(in_place) {
    constexpr Pattern kPatterns[] = {
        Pattern::kAllreduce, Pattern::kReduce,   Pattern::kReduceScatter, Pattern::kScan,
        Pattern::kExscan,    Pattern::kExchange, Pattern::kExchange,      Pattern::kExchange};
    topology.assign(gpu_of_rank);
    call.pattern = kPatterns[static_cast<size_t>(kind)];
    using plan::Family;
    constexpr Family kFamilies[] = {Family::kAllreduce, Family::kReduce, Family::kReduceScatter,
                                    Family::kScan,      Family::kScan,   Family::kAllgather,
                                    Family::kAlltoall,  Family::kBcast};
    call.family = kFamilies[static_cast<size_t>(kind)];
    call.root = static_cast<int>(random() % ranks_);
    const bool uneven =
        kind == Kind::kReduceScatter || kind == Kind::kAllgather || kind == Kind::kAlltoall;
    for (int i = 0; i < 2 * ranks_; ++i) {
      bytes_.push_back(kCellBytes * (uneven ? random() % (cells + 1) : cells));
    }
    inputs_.resize(ranks_);
    outputs_.resize(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) add_rank(rank);
  }

  // Islands of NVLink, of any sizes.
  void draw_links(std::mt19937& random) {
    for (int gpu = 1, first = 0; gpu < topology.gpus(); ++gpu) {
      if (random() % 2 == 0) first = gpu;
      for (int other = 0; other < first; ++other) topology.set_link(gpu, other, plan::Link::kPcie);
    }
  }

  void use_scratch(int rank, bool inputs, bool outputs, uint64_t stride) {
    plan::RankShape& shape = call.ranks[rank];
    shape.inputs_in_scratch |= inputs;
    shape.outputs_in_scratch |= outputs;
    shape.scratch_stride = stride;
    memory[rank].scratch.bytes = stride * ((shape.inputs_in_scratch ? shape.inputs.size() : 0) +
                                           (shape.outputs_in_scratch ? shape.outputs.size() : 0));
  }

  std::vector<plan::Plan> plans(Algorithm algorithm, uint64_t chunk_bytes) const {
    std::vector<plan::Plan> all(ranks_);
    for (int rank = 0; rank < ranks_; ++rank) {
      plan::build(call, topology, algorithm, chunk_bytes, rank, all[rank]);
    }
    return all;
  }

  std::string check(std::vector<plan::Plan> all, bool in_rank_order) const {
    return check_with(PlanChecker(memory, std::move(all)), in_rank_order);
  }

  template <class Checker>
  std::string check_with(Checker checker, bool in_rank_order) const {
    if (std::string fault = checker.run(); !fault.empty()) return fault;
    for (int rank = 0; rank < ranks_; ++rank) {
      for (size_t block = 0; block < outputs_[rank].size(); ++block) {
        for (uint64_t cell = 0; cell < outputs_[rank][block].bytes / kCellBytes; ++cell) {
          Value value = checker.output(rank, block, cell);
          // The same order of terms gives the same bits.
          if (kind_ == Kind::kAllreduce && value != checker.output(0, 0, cell))
            return "ranks differ";
          if (!in_rank_order) std::sort(value.begin(), value.end());
          if (value != expected(rank, block, cell)) return "wrong data on " + std::to_string(rank);
        }
      }
    }
    return {};
  }

  plan::Topology topology;
  plan::CallShape call;
  std::vector<RankMemory> memory;

 private:
  void add_blocks(int rank) {
    auto& inputs = inputs_[rank];
    auto& outputs = outputs_[rank];
    if (kind_ == Kind::kBcast) {
      if (rank == call.root) inputs.push_back({bytes_[rank], plan::kEveryPeer, 0});
      if (rank != call.root) outputs.push_back({bytes_[rank], call.root, 0});
      return;
    }
    const bool per_peer_input = kind_ == Kind::kReduceScatter || kind_ == Kind::kAlltoall;
    if (!per_peer_input) inputs.push_back({bytes_[rank], plan::kEveryPeer, 0});
    for (int peer = 0; peer < ranks_; ++peer) {
      const uint64_t pair = in_place_ && peer == rank ? 0 : bytes_[rank + peer];
      if (kind_ == Kind::kReduceScatter) inputs.push_back({bytes_[peer], peer, 0});
      if (kind_ == Kind::kAlltoall) inputs.push_back({pair, peer, 0});
      if (kind_ == Kind::kAlltoall) outputs.push_back({pair, peer, 0});
      if (kind_ == Kind::kAllgather) outputs.push_back({bytes_[peer], peer, 0});
    }
    const bool no_result =
        (kind_ == Kind::kReduce && rank != call.root) || (kind_ == Kind::kExscan && rank == 0);
    if (call.pattern != Pattern::kExchange && !no_result) outputs.push_back({bytes_[rank], 0, 0});
  }

  void add_rank(int rank) {
    add_blocks(rank);
    plan::RankShape shape{inputs_[rank], outputs_[rank]};
    shape.in_place = in_place_;
    RankMemory& own = memory.emplace_back();
    own.place(shape.inputs, 0, own.inputs);
    const bool overlap = in_place_ && kind_ != Kind::kAllgather;
    own.place(shape.outputs, overlap ? 0 : own.scratch.address, own.outputs);
    for (const auto& blocks : {shape.inputs, shape.outputs}) {
      for (const BlockShape& block : blocks)
        shape.largest_block = std::max(shape.largest_block, block.bytes);
    }
    call.ranks.push_back(shape);
  }

  Value expected(int rank, size_t block, uint64_t cell) const {
    if (kind_ == Kind::kBcast) return {{call.root, 0, cell}};
    if (kind_ == Kind::kAllgather) return {{static_cast<int>(block), 0, cell}};
    if (kind_ == Kind::kAlltoall) return {{static_cast<int>(block), rank, cell}};
    const int end = kind_ == Kind::kScan ? rank + 1 : kind_ == Kind::kExscan ? rank : ranks_;
    Value value;
    value.reserve(end);
    for (int term = 0; term < end; ++term) {
      value.emplace_back(term, kind_ == Kind::kReduceScatter ? rank : 0, cell);
    }
    return value;
  }

  Kind kind_;
  int ranks_;
  bool in_place_;
  std::vector<uint64_t> bytes_;
  std::vector<std::vector<BlockShape>> inputs_;
  std::vector<std::vector<BlockShape>> outputs_;
};

inline std::vector<int> draw_gpus(std::mt19937& random, unsigned most_ranks) {
  std::vector<int> gpu_of_rank(1 + random() % most_ranks);
  const int most_gpus = static_cast<int>(1 + random() % 9);
  int gpus = 0;
  for (int& gpu : gpu_of_rank) {
    gpu = std::min(gpus, static_cast<int>(random() % most_gpus));
    if (gpu == gpus) ++gpus;
  }
  return gpu_of_rank;
}

}  // namespace rondo::test

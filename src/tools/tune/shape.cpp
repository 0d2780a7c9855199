#include "tools/tune/shape.h"

#include <map>
#include <set>

#include "tools/tune/overrides.h"

namespace rondo::tune {
namespace {

// Which of the pretended nodes or GPUs a rank is on; `count` is the parameter that asks for them.
uint64_t pretended_place(int rank, uint64_t count) {
  return count == 0 ? 0 : static_cast<uint64_t>(rank) % count;
}

uint64_t count_gpus(const bench::World& world, const bench::Gpu& gpu, uint64_t pretended) {
  const bench::Gpu::Uuid own = gpu.uuid();
  std::vector<bench::Gpu::Uuid> all(static_cast<size_t>(world.ranks()));
  MPI_Allgather(own.data(), sizeof own, MPI_CHAR, all.data(), sizeof own, MPI_CHAR,
                world.control());
  std::set<std::pair<bench::Gpu::Uuid, uint64_t>> gpus;
  for (int rank = 0; rank < world.ranks(); ++rank)
    gpus.emplace(all[static_cast<size_t>(rank)], pretended_place(rank, pretended));
  return gpus.size();
}

// A flat job sends over UCX, and no rank maps a peer's new buffer or relays it through scratch. The
// first call is not counted, since it also maps memory to test the links.
bool is_flat(bench::World& world) {
  constexpr int kWords = 1 << 20;
  force(Algorithm::kNodeRing, 0);
  set_network_min_size(0);
  world.renew_measured();
  const auto call_on = [&](const bench::Memory& buffer) {
    MPI_Allreduce(MPI_IN_PLACE, buffer.get(), kWords, MPI_UINT32_T, MPI_BOR, world.measured());
  };
  const bench::Memory first = bench::Gpu::allocate_device(kWords * sizeof(uint32_t));
  const bench::Memory second = bench::Gpu::allocate_device(kWords * sizeof(uint32_t));
  call_on(first);
  const Rise rise({"calls_network", "mappings_opened", "calls_scratch"});
  call_on(second);
  const std::vector<uint64_t> counts = rise.over_ranks(world.control());
  return counts[0] != 0 && counts[1] + counts[2] == 0;
}

}  // namespace

std::string JobShape::describe() const {
  const std::string ranks = std::to_string(conditions.ranks) + " ranks on ";
  if (!over_network()) return ranks + std::to_string(conditions.gpus) + " GPUs";
  return ranks + std::to_string(hosts) + (hosts == 1 ? " node" : " nodes") +
         (conditions.nodes == hosts ? "" : ", in the flat layout");
}

JobShape find_shape(bench::World& world, const bench::Gpu& gpu) {
  const uint64_t pretended_nodes = value_of_parameter("test_nodes");
  const uint64_t pretended_gpus = value_of_parameter("test_gpus");
  std::map<std::pair<size_t, uint64_t>, uint64_t> ranks_by_node;
  JobShape shape;
  for (int rank = 0; rank < world.ranks(); ++rank) {
    const uint64_t so_far =
        ++ranks_by_node[{world.node_of(rank), pretended_place(rank, pretended_nodes)}];
    shape.most_on_a_node = std::max(shape.most_on_a_node, so_far);
  }
  shape.hosts = ranks_by_node.size();
  shape.conditions.ranks = static_cast<uint64_t>(world.ranks());
  if (is_flat(world)) {
    shape.conditions.nodes = shape.conditions.ranks;
  } else if (shape.hosts > 1) {
    shape.conditions.nodes = shape.hosts;
  } else {
    shape.conditions.gpus = count_gpus(world, gpu, pretended_gpus);
  }
  const bench::Hardware hardware = world.survey(&gpu, 0);
  shape.origin = "Measured with " + shape.describe() +
                 (pretended_nodes + pretended_gpus != 0 ? " (pretended)" : "") + ": " +
                 hardware.gpu_name + ", under " + hardware.mpi_name;
  return shape;
}

}  // namespace rondo::tune

#include "tools/bench/nccl.h"

#include <algorithm>
#include <array>
#include <exception>

namespace rondo::bench::nccl {
namespace {

using tools::Named;

struct Call {
  Shape shape;
  size_t block_bytes;
  std::byte* send;  // The same as `receive` for a call in place.
  std::byte* receive;
  DataType type;
  Reduction op;
  Comm comm;
  CUstream stream;

  size_t start_of(int rank) const { return static_cast<size_t>(rank) * block_bytes; }
  // In place, NCCL wants the smaller buffer to be the rank's own block of the larger.
  size_t own_start() const { return shape.in_place ? start_of(shape.rank) : 0; }
};

void allreduce(const Call& c) {
  RONDO_NCCL(AllReduce, (c.send, c.receive, c.shape.block, c.type, c.op, c.comm, c.stream));
}

void reduce(const Call& c) {
  RONDO_NCCL(Reduce,
             (c.send, c.receive, c.shape.block, c.type, c.op, c.shape.root, c.comm, c.stream));
}

void bcast(const Call& c) {
  RONDO_NCCL(Broadcast,
             (c.receive, c.receive, c.shape.block, c.type, c.shape.root, c.comm, c.stream));
}

void allgather(const Call& c) {
  RONDO_NCCL(AllGather,
             (c.send + c.own_start(), c.receive, c.shape.block, c.type, c.comm, c.stream));
}

void reduce_scatter(const Call& c) {
  RONDO_NCCL(ReduceScatter,
             (c.send, c.receive + c.own_start(), c.shape.block, c.type, c.op, c.comm, c.stream));
}

void alltoall(const Call& c) {
  if (library().AlltoAll != nullptr) {
    RONDO_NCCL(AlltoAll, (c.send, c.receive, c.shape.block, c.type, c.comm, c.stream));
    return;
  }
  RONDO_NCCL(GroupStart, ());
  for (int peer = 0; peer < c.shape.ranks; ++peer) {
    RONDO_NCCL(Send, (c.send + c.start_of(peer), c.shape.block, c.type, peer, c.comm, c.stream));
    RONDO_NCCL(Recv, (c.receive + c.start_of(peer), c.shape.block, c.type, peer, c.comm, c.stream));
  }
  RONDO_NCCL(GroupEnd, ());
}

constexpr std::array<Named<void (*)(const Call&)>, 6> kCollectives = {
    {{"allreduce", allreduce},
     {"reduce", reduce},
     {"reduce_scatter_block", reduce_scatter},
     {"bcast", bcast},
     {"allgather", allgather},
     {"alltoall", alltoall}}};
constexpr std::array<Named<DataType>, 9> kTypes = {{{"int8", DataType::kInt8},
                                                    {"uint8", DataType::kUint8},
                                                    {"int32", DataType::kInt32},
                                                    {"uint32", DataType::kUint32},
                                                    {"int64", DataType::kInt64},
                                                    {"uint64", DataType::kUint64},
                                                    {"half", DataType::kHalf},
                                                    {"float", DataType::kFloat},
                                                    {"double", DataType::kDouble}}};
constexpr std::array<Named<Reduction>, 4> kReductions = {{{"sum", Reduction::kSum},
                                                          {"prod", Reduction::kProd},
                                                          {"min", Reduction::kMin},
                                                          {"max", Reduction::kMax}}};

template <class Table>
auto find_in(const Table& table, std::string_view name) {
  return std::find_if(table.begin(), table.end(), [&](auto& each) { return each.name == name; });
}

template <class Table>
auto translate(std::string_view name, const Table& table) {
  const auto found = find_in(table, name);
  if (found != table.end()) return found->value;
  throw UsageError("--nccl: NCCL has no " + std::string(name) + ", only " + tools::names_in(table));
}

Reduction reduction_for(const Collective& collective, const Operator& op) {
  return collective.is(kReduces) ? translate(op.name, kReductions) : Reduction::kSum;
}

}  // namespace

bool has(const Collective& collective) {
  return find_in(kCollectives, collective.name) != kCollectives.end();
}

void check_support(const Options& options) {
  for (const Collective* collective : options.collectives) {
    if (translate(collective->name, kCollectives) == alltoall && options.in_place) {
      throw UsageError("--nccl: NCCL has no alltoall in place");
    }
    for (const auto& [type, op] : options.reductions) {
      translate(type->name, kTypes);
      reduction_for(*collective, *op);
    }
  }
}

Communicator::Communicator(MPI_Comm peers, const Gpu& gpu) : gpu_(gpu) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(peers, &rank);
  MPI_Comm_size(peers, &ranks);
  UniqueId id = {};
  if (rank == 0) RONDO_NCCL(GetUniqueId, (&id));
  MPI_Bcast(id.data(), sizeof id, MPI_CHAR, 0, peers);
  RONDO_NCCL(CommInitRank, (&comm_, ranks, id, rank));
}

// Destroying waits for the peers, which would keep a rank that has failed from ending the job.
Communicator::~Communicator() {
  if (std::uncaught_exceptions() == 0) library().CommDestroy(comm_);
}

std::function<void()> Communicator::bind(const Collective& collective, const Shape& shape,
                                         const Options& options, const Buffers& buffers,
                                         Layout& layout) const {
  const auto enqueue = translate(collective.name, kCollectives);
  const bool in_place = shape.in_place && (!collective.is(kRooted) || shape.rank == shape.root);
  const Call call = {shape,
                     shape.block * options.type->size,
                     buffers.for_mpi(in_place ? Side::kReceive : Side::kSend),
                     buffers.for_mpi(Side::kReceive),
                     translate(options.type->name, kTypes),
                     reduction_for(collective, *options.op),
                     comm_,
                     gpu_.stream()};
  if (enqueue == reduce_scatter) {
    layout.outputs.front().offset = call.own_start() / options.type->size;
  }
  return [this, enqueue, call] {
    enqueue(call);
    gpu_.wait();
  };
}

}  // namespace rondo::bench::nccl

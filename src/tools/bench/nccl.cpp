#include "tools/bench/nccl.h"

#include <algorithm>
#include <array>
#include <exception>
#include <thread>

namespace rondo::bench::nccl {
namespace {

using rondo::nccl::DataType;
using rondo::nccl::Reduction;
using tools::Named;

using Kind = rondo::Collective;

constexpr std::array<Named<Kind>, 6> kCollectives = {
    {{"allreduce", Kind::kAllreduce},
     {"reduce", Kind::kReduce},
     {"reduce_scatter_block", Kind::kReduceScatterBlock},
     {"bcast", Kind::kBcast},
     {"allgather", Kind::kAllgather},
     {"alltoall", Kind::kAlltoall}}};
constexpr std::array<Named<DataType>, 10> kTypes = {{{"int8", DataType::kInt8},
                                                     {"uint8", DataType::kUint8},
                                                     {"int32", DataType::kInt32},
                                                     {"uint32", DataType::kUint32},
                                                     {"int64", DataType::kInt64},
                                                     {"uint64", DataType::kUint64},
                                                     {"half", DataType::kHalf},
                                                     {"bfloat16", DataType::kBfloat16},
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

// It starts by going on the GPU's stream, and finishes with a wait for that.
class StreamCall : public Call {
 public:
  StreamCall(const rondo::nccl::Call& call, rondo::nccl::Comm comm, const Gpu& gpu)
      : call_(call), comm_(comm), gpu_(gpu) {}

  void start() override { enqueue(call_, comm_, gpu_.stream()); }
  void finish() override { gpu_.wait(); }

 private:
  rondo::nccl::Call call_;
  rondo::nccl::Comm comm_;
  const Gpu& gpu_;
};

}  // namespace

bool has(const Collective& collective) {
  return find_in(kCollectives, collective.name) != kCollectives.end();
}

void check_support(const Options& options) {
  for (const Collective* collective : options.collectives) {
    if (translate(collective->name, kCollectives) == Kind::kAlltoall && options.in_place) {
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
  rondo::nccl::UniqueId id = {};
  if (rank == 0) RONDO_NCCL(GetUniqueId, (&id));
  MPI_Bcast(id.data(), sizeof id, MPI_CHAR, 0, peers);
  RONDO_NCCL(CommInitRank, (&comm_, ranks, id, rank));
  while (rondo::nccl::is_in_progress(comm_, "ncclCommInitRank")) std::this_thread::yield();
}

// Destroying waits for the peers, which would keep a rank that has failed from ending the job.
Communicator::~Communicator() {
  if (std::uncaught_exceptions() == 0) library().CommDestroy(comm_);
}

std::unique_ptr<Call> Communicator::bind(const Point& point, const Options& options,
                                         const Buffers& buffers, Layout& layout) const {
  const Collective& collective = *point.collective;
  const Shape& shape = point.shape;
  const bool in_place = shape.in_place && (!collective.is(kRooted) || shape.rank == shape.root);
  rondo::nccl::Call call = {translate(collective.name, kCollectives),
                            buffers.for_mpi(in_place ? Side::kReceive : Side::kSend),
                            buffers.for_mpi(Side::kReceive),
                            shape.block,
                            translate(options.type->name, kTypes),
                            reduction_for(collective, *options.op),
                            shape.root,
                            shape.ranks};
  const size_t own_block = in_place ? static_cast<size_t>(shape.rank) * shape.block : 0;
  if (call.collective == Kind::kAllgather) call.send += own_block * options.type->size;
  if (call.collective == Kind::kReduceScatterBlock) {
    call.receive += own_block * options.type->size;
    layout.outputs.front().offset = own_block;
  }
  return std::make_unique<StreamCall>(call, comm_, gpu_);
}

}  // namespace rondo::bench::nccl

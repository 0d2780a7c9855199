// How the ranks agree that their calls on a stream can be kernels, and set up for them.
#include <cstring>

#include "base/test_switches.h"
#include "cuda/resources.h"
#include "engine/progress.h"
#include "engine/stream/stream_queue.h"

namespace rondo::engine {

class StreamQueue::Opening {
 public:
  Opening(StreamQueue& queue, Communicator& communicator, const Request& request)
      : queue_(queue), communicator_(communicator), request_(request) {}

  // Returns why kernels cannot serve, or nothing.
  std::string run() {
    if (communicator_.fallback != Fallback::kNone) return text_of(communicator_.fallback).cause;
    if (!on_all_ranks([&] { prepare_context(); })) return why_not_;
    {
      const Unlocked unlocked;
      request_.introduce(word_.get());
    }
    if (!on_all_ranks([&] { take_memory(); })) return why_not_;
    const std::vector<Member> members = gather<Member>(
        {{queue_.arena_->description(), queue_.context_->gpu(), request_.neighbors.size()}}, 1);
    const plan::Routes neighbors = routes_between_neighbors(members);
    return on_all_ranks([&] { connect(members, neighbors); }) ? "" : why_not_;
  }

 private:
  struct Member {
    Arena::Description arena;
    cuda::GpuId gpu;
    uint64_t neighbors;
  };

  static void require(bool condition, const char* otherwise) {
    if (!condition) throw std::runtime_error(otherwise);
  }

  void combine(Span<uint64_t> words) {
    communicator_.peers.start_or(words);
    wait_until([&] { return communicator_.peers.test(); }, [] { return true; });
  }

  // Returns whether the step worked on all of them.
  template <class Step>
  bool on_all_ranks(const Step& step) {
    uint64_t failed = 0;
    try {
      step();
    } catch (const std::runtime_error& trouble) {
      why_not_ = trouble.what();
      failed = 1;
    }
    combine({&failed, 1});
    return failed == 0;
  }

  // Returns the records of all ranks, in rows of `row`.
  template <class Record>
  std::vector<Record> gather(const std::vector<Record>& own, size_t row) {
    static_assert(sizeof(Record) % sizeof(uint64_t) == 0);
    std::vector<Record> all(row * static_cast<size_t>(communicator_.size), Record{});
    std::copy(own.begin(), own.end(), all.data() + row * static_cast<size_t>(communicator_.rank));
    std::vector<uint64_t> words(all.size() * sizeof(Record) / sizeof(uint64_t));
    std::memcpy(words.data(), all.data(), words.size() * sizeof(uint64_t));
    combine(words);
    std::memcpy(static_cast<void*>(all.data()), words.data(), words.size() * sizeof(uint64_t));
    return all;
  }

  void prepare_context() {
    require(request_.context != nullptr, "a rank has no CUDA stream");
    require(communicator_.size <= ScriptRoom::kMostRanks, "it has more than 32 ranks");
    require(parameters.device_sync, "coll_rondo_device_sync is 0");
    cuda::Allocation in_context;
    in_context.context = request_.context;
    queue_.context_ = cuda::Context::of(in_context);
    cuda::Context& context = *queue_.context_;
    context.resources().kernels.load_now();
    queue_.launches_early_ = context.resources().kernels.may_launch_scripts_early();
    const cuda::Scope scope(context);
    CUdeviceptr word = 0;
    RONDO_CUDA(cuMemAlloc, &word, sizeof(uint64_t));
    word_ = {context, word, cuda::driver().cuMemFree};
    cuda::zero(context, word, sizeof(uint64_t));
  }

  void take_memory() {
    cuda::Context& context = *queue_.context_;
    require(communicator_.team && communicator_.team->is_whole(),
            "its ranks are not on one node, or cannot share memory");
    require(!context.is_time_sliced(), "its ranks share a GPU without MPS");
    queue_.arena_.emplace(context, communicator_.rank, communicator_.size);
    queue_.watch_.emplace(context, communicator_.rank, communicator_.size,
                          communicator_.peers.name());
  }

  plan::Routes routes_between_neighbors(const std::vector<Member>& members) {
    size_t row = 1;
    for (const Member& member : members) row = std::max<size_t>(row, member.neighbors);
    const std::vector<plan::Routes::Route> all = gather(request_.neighbors, row);
    std::vector<std::vector<plan::Routes::Route>> outgoing;
    for (size_t rank = 0; rank < members.size(); ++rank)
      outgoing.emplace_back(&all[rank * row], &all[rank * row] + members[rank].neighbors);
    return plan::Routes::along(std::move(outgoing), communicator_.rank);
  }

  void connect(const std::vector<Member>& members, const plan::Routes& neighbors) {
    std::vector<std::optional<GpuName>> names;
    std::vector<Arena::Description> arenas;
    for (const Member& member : members) {
      names.emplace_back(GpuName{member.gpu, pretended_gpu(static_cast<int>(names.size()))});
      arenas.push_back(member.arena);
    }
    const Arrangement gpus = communicator_.team->links().arrange(names);
    require(gpus.all_probed && !gpus.topology.has_cuts(), "not all its GPUs reach each other");
    Arena& arena = *queue_.arena_;
    arena.map(arenas);
    const size_t ranks = members.size();
    queue_.plans_.emplace(communicator_.rank,
                          plan::each_rank_apart(gpus.topology, communicator_.size),
                          communicator_.preferences(false),
                          plan::Room{arena.blocks(), std::vector(ranks, arena.slot_bytes()),
                                     std::vector<uint64_t>(ranks, kernels::kPacketAreaBytes)},
                          neighbors);
  }

  StreamQueue& queue_;
  Communicator& communicator_;
  const Request& request_;
  cuda::Owned<CUdeviceptr> word_;
  std::string why_not_ = "another rank could not set up its kernels";
};

std::unique_ptr<StreamQueue> StreamQueue::open(Communicator& communicator, const Request& request,
                                               std::string& why_not) {
  auto queue = std::make_unique<StreamQueue>(communicator, request);
  why_not = Opening(*queue, communicator, request).run();
  return why_not.empty() ? std::move(queue) : nullptr;
}

}  // namespace rondo::engine

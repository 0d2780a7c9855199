#include "cuda/nccl_communicator.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "base/random.h"
#include "cuda/nccl_thread.h"

namespace rondo::cuda {
namespace {

constexpr size_t kProofWords = 256;
constexpr std::chrono::microseconds kNcclNap(200);

// All by which NCCL chooses its algorithm.
uint64_t shape_of(const nccl::Call& call) {
  return digest_of({static_cast<uint64_t>(call.collective), call.count,
                    static_cast<uint64_t>(call.type), static_cast<uint64_t>(call.op)});
}

}  // namespace

// What the threads work on, which may outlive the communicator.
struct NcclCommunicator::Shared {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  int rank = 0;
  int ranks = 0;
  NcclThread caller;
  NcclThread aborter;
  std::atomic<bool> aborted{false};
  std::mutex parent_mutex;  // held for each use of the parent, which the aborter frees
  nccl::Comm parent = nullptr;
  nccl::Comm child = nullptr;

  // Makes a nonblocking call on the parent, and waits for its end.
  template <class Begin>
  void on_parent(const char* function, const Begin& begin) {
    for (bool begun = false;; std::this_thread::sleep_for(kNcclNap)) {
      const std::lock_guard lock(parent_mutex);
      if (aborted) throw std::runtime_error("it was aborted");
      if (!std::exchange(begun, true)) nccl::check(begin(), function);
      if (!nccl::is_in_progress(parent, function)) return;
    }
  }

  void connect(const nccl::UniqueId& id, unsigned most_blocks) {
    nccl::Config config;
    config.blocking = 0;
    config.splits_share_resources = 1;
    if (most_blocks != 0) config.most_blocks = static_cast<int>(most_blocks);
    on_parent("ncclCommInitRankConfig", [&] {
      return nccl::library().CommInitRankConfig(&parent, ranks, id, rank, &config);
    });
    config.blocking = 1;
    on_parent("ncclCommSplit",
              [&] { return nccl::library().CommSplit(parent, 0, rank, &child, &config); });
  }

  // NCCL connects lazily, so a fabric that it cannot use would otherwise fail in the program's
  // call. A Bcast takes its rings, and a small Allreduce its trees.
  void prove(CUdeviceptr memory) {
    std::vector<uint32_t> words(kProofWords, static_cast<uint32_t>(rank + 1));
    const size_t bytes = words.size() * sizeof(uint32_t);
    RONDO_CUDA(cuMemcpyHtoDAsync, memory, words.data(), bytes, stream);
    auto* const data = reinterpret_cast<std::byte*>(memory);
    for (const Collective collective : {Collective::kBcast, Collective::kAllreduce}) {
      nccl::enqueue({collective, data, data, words.size(), nccl::DataType::kUint32}, child, stream);
      while (!stream_is_done()) std::this_thread::sleep_for(kNcclNap);
    }
    RONDO_CUDA(cuMemcpyDtoHAsync, words.data(), memory, bytes, stream);
    RONDO_CUDA(cuStreamSynchronize, stream);
    const auto is_right = [&](uint32_t word) { return word == static_cast<uint32_t>(ranks); };
    if (!std::all_of(words.begin(), words.end(), is_right))
      throw std::runtime_error("a trial gave a wrong result");
  }

  // A kernel whose connection has broken never ends, so NCCL is asked too.
  bool stream_is_done() const {
    const CUresult result = driver().cuStreamQuery(stream);
    if (result != CUDA_ERROR_NOT_READY) check(result, "a kernel");
    nccl::is_in_progress(child, "NCCL");
    return result == CUDA_SUCCESS;
  }

  void abort_both() {
    {
      const std::lock_guard lock(parent_mutex);
      if (parent != nullptr) nccl::library().CommAbort(std::exchange(parent, nullptr));
    }
    while (caller.is_busy()) std::this_thread::sleep_for(kNcclNap);
    if (child != nullptr) nccl::library().CommAbort(std::exchange(child, nullptr));
  }

  // Unlike an abort, this lets data out that is still on its way to a peer.
  void destroy_both() {
    for (nccl::Comm* comm : {&child, &parent}) {
      if (*comm != nullptr) nccl::library().CommDestroy(std::exchange(*comm, nullptr));
    }
  }

  template <class Task>
  static void hand_to(NcclThread& thread, std::shared_ptr<Shared> self, Task task) {
    thread.run([self = std::move(self), task] {
      const Scope scope(self->context);
      task(*self);
    });
  }
};

NcclCommunicator::NcclCommunicator(Context& context, int rank, int ranks)
    : context_(context), shared_(std::make_shared<Shared>()) {
  const Scope scope(context);
  stream_ = context.streams().make(Stream::kIndependent);
  CUdeviceptr memory = 0;
  RONDO_CUDA(cuMemAlloc, &memory, kProofWords * sizeof(uint32_t));
  proof_ = {context, memory, driver().cuMemFree};
  shared_->context = context.handle();
  shared_->stream = stream_.get();
  shared_->rank = rank;
  shared_->ranks = ranks;
}

// NCCL's destruction waits for that of the node's other ranks, which a busy context puts off.
NcclCommunicator::~NcclCommunicator() {
  context_.put_off([context = &context_, shared = shared_] {
    constexpr std::chrono::seconds kPatience(10);
    if (!context->alive()) return;
    if (!shared->aborted && !shared->caller.is_busy())
      Shared::hand_to(shared->caller, shared, [](Shared& self) { self.destroy_both(); });
    const Clock::time_point deadline = Clock::now() + kPatience;
    while ((shared->caller.is_busy() || shared->aborter.is_busy()) && Clock::now() < deadline)
      std::this_thread::sleep_for(kNcclNap);
  });
}

void NcclCommunicator::start(const nccl::UniqueId& id, unsigned most_blocks) {
  Shared::hand_to(shared_->caller, shared_, [id, most_blocks, memory = proof_.get()](Shared& self) {
    self.connect(id, most_blocks);
    self.prove(memory);
  });
}

bool NcclCommunicator::has_run(const nccl::Call& call) const {
  return shapes_run_.count(shape_of(call)) != 0;
}

void NcclCommunicator::prepare() { shared_->caller.rouse(); }

void NcclCommunicator::run(const nccl::Call& call) {
  Shared::hand_to(shared_->caller, shared_,
                  [call](Shared& self) { nccl::enqueue(call, self.child, self.stream); });
  constexpr size_t kMostShapes = 4096;
  if (shapes_run_.size() == kMostShapes) shapes_run_.clear();
  shapes_run_.insert(shape_of(call));
}

bool NcclCommunicator::has_finished() {
  if (shared_->caller.is_busy()) return false;
  const std::string& trouble = shared_->caller.trouble();
  if (!trouble.empty()) throw Error(ErrorKind::kNetwork, trouble);
  const Scope scope(context_);
  try {
    return shared_->stream_is_done();
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw Error(ErrorKind::kNetwork, error.what());
  }
}

bool NcclCommunicator::works() const {
  if (shared_->aborted || shared_->child == nullptr) return false;
  nccl::Result state = 0;
  return nccl::library().CommGetAsyncError(shared_->child, &state) == 0 && state == 0;
}

void NcclCommunicator::abort() {
  if (shared_->aborted.exchange(true)) return;
  Shared::hand_to(shared_->aborter, shared_, [](Shared& self) { self.abort_both(); });
}

bool NcclCommunicator::has_stopped() const {
  const Scope scope(context_);
  return !shared_->caller.is_busy() &&
         driver().cuStreamQuery(stream_.get()) != CUDA_ERROR_NOT_READY;
}

bool NcclCommunicator::is_released() const { return !shared_->aborter.is_busy(); }

}  // namespace rondo::cuda

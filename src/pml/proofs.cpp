#include "pml/proofs.h"

#include <cstring>

#include "base/random.h"
#include "base/test_switches.h"
#include "coll/glue.h"

namespace rondo::pml {
namespace {

// Never destroyed, as MPI_Finalize may run from an exit handler.
auto& own_proofs = *new std::list<std::pair<cuda::ScratchPool::Lease, Proof>>;

}  // namespace

cuda::Region region_of(cuda::Context& context, const cuda::ScratchPool::Lease& lease) {
  cuda::Region region{};
  if (!context.exports().describe(lease.allocation(), cuda::Region::kForGood, region))
    throw NeedsFallback(Fallback::k_ipc, "cuIpcGetMemHandle failed");
  return region;
}

Proof proof_in(cuda::Context& context) {
  for (const auto& [lease, proof] : own_proofs) {
    if (lease.context() == &context) return proof;
  }
  own_proofs.remove_if([](const auto& each) { return !each.first.context()->alive(); });
  const cuda::Scope scope(context);
  const uint64_t pattern = random_token() | 1;
  cuda::ScratchPool::Lease lease =
      context.resources().layouts.lend(sizeof(pattern), sizeof(pattern));
  CUstream stream = context.resources().launcher.stream();
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemcpyHtoDAsync, lease.address(), &pattern, sizeof(pattern),
                          stream);
  RONDO_CUDA_OR_FALL_BACK(memory, cuStreamSynchronize, stream);
  const Proof proof{context.id(), context.gpu(), region_of(context, lease),
                    lease.address() - lease.allocation().base, pattern};
  own_proofs.emplace_back(std::move(lease), proof);
  return proof;
}

void drop_proofs() { own_proofs.clear(); }

void Proofs::start(Trial& trial, const Proof& proof, cuda::Context& context) {
  const cuda::Scope scope(context);
  if (proof.offset + sizeof(proof.pattern) > proof.region.size)
    throw NeedsFallback(Fallback::k_ipc, "a peer's pattern lies outside its memory");
  const cuda::Mapping mapping = context.resources().mappings.open(proof.region);
  const HostChunk& word = trial.word.emplace(&context, sizeof(proof.pattern));
  if (word.kernel_address() == 0) throw NeedsFallback(Fallback::k_memory, "no pinned memory");
  std::memset(word.data(), 0, sizeof(proof.pattern));
  trial.mapping = mapping;
  trial.work = mover.add(context,
                         {{mapping->address(), proof.offset, {}},
                          {word.kernel_address(), 0, {}},
                          sizeof(proof.pattern)},
                         false);
}

bool Proofs::is_proven(uint64_t senders_context, cuda::Context& context) {
  const auto found = proofs_.find(senders_context);
  if (found == proofs_.end()) throw NeedsFallback(Fallback::k_ipc, "a peer sent no pattern");
  const Proof& proof = found->second;
  const int own_rank = rondo_rank_in_job();
  if (proof.gpu == context.gpu() && pretended_gpu(sender_) == pretended_gpu(own_rank)) return true;
  Trial& trial = trials_[{senders_context, context.id()}];
  if (!trial.verdict) {
    if (!trial.work) start(trial, proof, context);
    if (!trial.work->has_ended()) return false;
    trial.verdict = std::memcmp(trial.word->data(), &proof.pattern, sizeof(proof.pattern)) == 0;
    trial.mapping.reset();
    trial.word.reset();
    trial.work.reset();
  }
  if (!*trial.verdict) throw NeedsFallback(Fallback::k_ipc, "no data arrives through a mapping");
  return true;
}

}  // namespace rondo::pml

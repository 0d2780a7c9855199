#include "pml/proofs.h"

#include <cstring>

#include "base/random.h"
#include "base/test_switches.h"
#include "coll/glue.h"

namespace rondo::pml {
namespace {

// These are never destroyed, as MPI_Finalize may run from an exit handler.
auto& own_proofs = *new std::list<std::pair<cuda::ScratchPool::Lease, Proof>>;

// By this process's context: whether each sender was last seen on its GPU.
auto& senders_seen = *new std::map<uint64_t, std::map<int, bool>>;

// Without collectives, nothing else would tell the context whether its GPU is shared.
void note_sender(cuda::Context& context, int sender, bool shares_gpu) {
  std::map<int, bool>& seen = senders_seen[context.id()];
  seen[sender] = shares_gpu;
  int here = 0;
  for (const auto& [process, is_here] : seen) here += is_here ? 1 : 0;
  context.note_other_ranks(here, static_cast<int>(seen.size()) - here);
}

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

void drop_proofs() {
  own_proofs.clear();
  senders_seen.clear();
}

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
  const auto [entry, is_new] = trials_.try_emplace({senders_context, context.id()});
  Trial& trial = entry->second;
  if (is_new) {
    const bool shares_gpu =
        proof.gpu == context.gpu() && pretended_gpu(sender_) == pretended_gpu(rondo_rank_in_job());
    note_sender(context, sender_, shares_gpu);
    if (shares_gpu) trial.verdict = true;
  }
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

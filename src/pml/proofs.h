// Tries the link from a sender's GPU before a message depends on it.
#pragma once

#include <map>

#include "pml/host_memory.h"
#include "pml/mover.h"
#include "pml/notes.h"

namespace rondo::pml {

// The sender's side: a pattern in this context. Throws NeedsFallback.
Proof proof_in(cuda::Context& context);
void drop_proofs();

// Describes a piece of Rondo's own device memory to peers. Throws NeedsFallback.
cuda::Region region_of(cuda::Context& context, const cuda::ScratchPool::Lease& lease);

// The receiver's side, for one sender.
class Proofs {
 public:
  explicit Proofs(int sender) : sender_(sender) {}

  void add(const Proof& proof) { proofs_.insert_or_assign(proof.context, proof); }

  // Whether kernels in `context` are now known to read the memory of the sender's context. False
  // while one is finding out. Throws NeedsFallback if they cannot.
  bool is_proven(uint64_t senders_context, cuda::Context& context);

 private:
  struct Trial {
    std::optional<bool> verdict;
    cuda::Mapping mapping;
    std::optional<HostChunk> word;
    Work work;
  };

  static void start(Trial& trial, const Proof& proof, cuda::Context& context);

  int sender_;
  std::map<uint64_t, Proof> proofs_;
  std::map<std::pair<uint64_t, uint64_t>, Trial> trials_;  // by the sender's context, then ours
};

}  // namespace rondo::pml

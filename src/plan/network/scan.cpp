// Scan and Exscan, pipelined along the ranks in order: each adds its input to the prefix that it
// receives, and passes that on. ranks - 1 steps, and each link carries the message once. The ranks
// of a node need not be consecutive, so the layout is flat.
#include "plan/network/algorithms.h"

namespace rondo::plan {

void plan_scan(Wiring& wiring) {
  const Site& site = wiring.site();
  const int rank = site.rank;
  const bool first = rank == 0;
  const bool last = rank == site.job.nodes.ranks() - 1;
  const bool inclusive = site.job.collective == Collective::kScan;
  const Range message{0, site.own().largest_block};
  const uint64_t size = site.job.chunk_for(
      message.bytes(), chunks_for_steps(static_cast<uint64_t>(site.job.nodes.ranks() - 1)));

  for (uint64_t index = 0; index < divide_up(message.bytes(), size); ++index) {
    const Range chunk = message.chunk(index, size);
    wiring.stage();
    if (!first) wiring.from(wiring.receive(rank - 1, chunk.bytes()));
    if (inclusive || !last) wiring.from(wiring.input(rank, 0, chunk.begin));
    if (inclusive || !first) wiring.to(wiring.output(rank, 0, chunk.begin));
    if (!last) wiring.to(wiring.send(rank + 1, chunk.bytes()));
    wiring.move(chunk.bytes(), inclusive || first || last ? Combine::kAll : Combine::kPrefix);
  }
}

}  // namespace rondo::plan

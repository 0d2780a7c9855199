#include "harness/sum.h"

#include <string>
#include <vector>

#include "harness/job.h"
#include "harness/memory.h"

namespace rondo::test {

void check_sum(const Communicator& communicator, const SumBuffers& buffers, int round) {
  const std::size_t count = buffers.bytes / sizeof(unsigned);
  const auto multiples = [&](unsigned factor) {
    std::vector<unsigned> values(count);
    for (unsigned i = 0; i < count; ++i) values[i] = factor * ((i * 7919U) + round + 1);
    return values;
  };
  const std::string description = "sum of round " + std::to_string(round);
  note_activity(description);
  upload(buffers.send, multiples(communicator.rank() + 1));
  must(MPI_Allreduce(buffers.send, buffers.receive, static_cast<int>(count), MPI_UNSIGNED, MPI_SUM,
                     communicator.handle()));
  const int ranks = communicator.size();
  if (download<unsigned>(buffers.receive, count) != multiples(ranks * (ranks + 1) / 2)) {
    fail("the " + description + " is wrong");
  }
}

}  // namespace rondo::test

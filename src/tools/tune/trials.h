// Times each algorithm and chunk size that a collective could use and, over UCX, staging too.
#pragma once

#include "tools/bench/measurement.h"
#include "tools/tune/options.h"
#include "tools/tune/shape.h"
#include "tuning/winners.h"

namespace rondo::tune {

class Trials {
 public:
  // Throws tools::UsageError if the job cannot run some size.
  Trials(const Options& options, const std::vector<plan::Family>& families, const JobShape& shape,
         bench::World& world, const bench::Gpu& gpu, const bench::Counters& counters);

  // Collective; rank 0 shows the progress. Throws on a wrong result.
  std::vector<tuning::Race> run(plan::Family family);

 private:
  struct Candidate {
    Algorithm algorithm;
    uint64_t chunk_size;
    bool staged = false;  // in place of any algorithm

    std::string label() const;
  };

  std::vector<Candidate> candidates_for(plan::Family family) const;
  void show_progress(plan::Family family, const Candidate& candidate);

  const Options& options_;
  const JobShape& shape_;
  bench::World& world_;
  const bench::Gpu& gpu_;
  const bench::Counters& counters_;
  size_t total_ = 0;
  size_t begun_ = 0;
  uint64_t seed_ = 0;
};

// "ring", or "ring, chunks of 1 MiB".
std::string label_of(Algorithm algorithm, uint64_t chunk_size);

}  // namespace rondo::tune

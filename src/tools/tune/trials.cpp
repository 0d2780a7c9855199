#include "tools/tune/trials.h"

#include <iostream>

#include "base/size_text.h"
#include "tools/tune/overrides.h"

namespace rondo::tune {
namespace {

bool works_in_chunks(Algorithm algorithm) {
  return uses_network(algorithm) ? algorithm != Algorithm::kAggregated
                                 : algorithm == Algorithm::kRing || algorithm == Algorithm::kTree;
}

// kAuto unless all the calls ran on kernels, by one algorithm.
Algorithm algorithm_in(const bench::Activity& activity) {
  for (unsigned i = 1; i < static_cast<unsigned>(Algorithm::kEnd); ++i) {
    const auto algorithm = static_cast<Algorithm>(i);
    const bool any_staged = activity.paths.find("staged") != std::string::npos;
    if (activity.algorithms == name_of(algorithm) && !any_staged) return algorithm;
  }
  return Algorithm::kAuto;
}

}  // namespace

std::string label_of(Algorithm algorithm, uint64_t chunk_size) {
  return name_of(algorithm) + (chunk_size != 0 ? ", chunks of " + bytes_text(chunk_size) : "");
}

Trials::Trials(const Options& options, const std::vector<plan::Family>& families,
               bench::World& world, const bench::Gpu& gpu, const bench::Counters& counters)
    : options_(options), world_(world), gpu_(gpu), counters_(counters) {
  for (const plan::Family family : families) {
    total_ += candidates_for(family).size();
    std::ignore = list_points(options.for_bench(family), world);
  }
}

// The first forces nothing, and so finds the usual algorithm.
std::vector<Trials::Candidate> Trials::candidates_for(plan::Family family) const {
  std::vector<Candidate> candidates = {{Algorithm::kAuto, 0}};
  for (unsigned i = 1; i < static_cast<unsigned>(Algorithm::kEnd); ++i) {
    const auto algorithm = static_cast<Algorithm>(i);
    const bool suits_job = algorithm == Algorithm::kNccl
                               ? nccl_is_enabled()
                               : uses_network(algorithm) == (world_.nodes().size() > 1);
    if (!suits_job || !serves(algorithm, family) || algorithm == Algorithm::kFused) continue;
    candidates.push_back({algorithm, 0});
    for (const uint64_t chunk_size : {128 << 10, 512 << 10, 8 << 20}) {
      if (works_in_chunks(algorithm) && chunk_size < options_.sizes().back()) {
        candidates.push_back({algorithm, chunk_size});
      }
    }
  }
  return candidates;
}

std::vector<tuning::Race> Trials::run(plan::Family family) {
  const bench::Options settings = options_.for_bench(family);
  const std::vector<bench::Point> points = list_points(settings, world_);
  bench::Heap heap(&gpu_, settings.allocator);
  const bench::Buffers buffers(settings, &gpu_, heap, points.back().bytes, world_.rank());
  const bench::Bench bench = {settings, world_, &gpu_, {&buffers, 1}, nullptr, counters_};

  std::vector<tuning::Race> races(points.size());
  for (const Candidate& candidate : candidates_for(family)) {
    show_progress(family, candidate);
    force(candidate.algorithm, candidate.chunk_size);
    world_.renew_measured();
    for (size_t i = 0; i < points.size(); ++i) {
      tuning::Race& race = races[i];
      race.bytes = points[i].size;
      if (candidate.chunk_size >= race.bytes) continue;
      const bench::Measurement measurement = bench.measure(points[i], ++seed_);
      if (measurement.wrong != 0) {
        throw std::runtime_error(std::string(name_of(family)) + " of " + bytes_text(race.bytes) +
                                 " by " + label_of(candidate.algorithm, candidate.chunk_size) +
                                 " gave a wrong result");
      }
      const Algorithm ran = algorithm_in(measurement.activity);
      if (candidate.algorithm == Algorithm::kAuto) {
        race.usual = ran;
      } else if (ran == candidate.algorithm) {
        race.entries.push_back({ran, candidate.chunk_size, measurement.seconds});
      }
    }
  }
  return races;
}

void Trials::show_progress(plan::Family family, const Candidate& candidate) {
  ++begun_;
  if (world_.rank() != 0) return;
  std::cerr << '[' + std::to_string(begun_) + '/' + std::to_string(total_) + "] " +
                   name_of(family) + ": " + label_of(candidate.algorithm, candidate.chunk_size) +
                   '\n';
}

}  // namespace rondo::tune

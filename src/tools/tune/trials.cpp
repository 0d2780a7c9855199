#include "tools/tune/trials.h"

#include <algorithm>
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

std::vector<std::string> fallback_counters() {
  std::vector<std::string> names;
  for (unsigned i = 1; i < static_cast<unsigned>(Fallback::kEnd); ++i)
    names.push_back(std::string("fallback_") + text_of(fallback_of(i)).name);
  return names;
}

// Why no algorithm may be seen to run, from what the calls did when none was forced.
std::string trouble_with(const bench::Activity& activity, const std::vector<uint64_t>& fallbacks) {
  const auto commonest = std::max_element(fallbacks.begin(), fallbacks.end());
  if (*commonest == 0) {
    return "the calls ran by " + activity.algorithms + ", whichever algorithm was asked for";
  }
  const FallbackText& text =
      text_of(fallback_of(static_cast<uint64_t>(commonest - fallbacks.begin()) + 1));
  return std::string("the calls were staged, because ") + text.cause + "; remedy: " + text.remedy;
}

}  // namespace

std::string Trials::Candidate::label() const {
  return staged ? "staged" : label_of(algorithm, chunk_size);
}

std::string label_of(Algorithm algorithm, uint64_t chunk_size) {
  return name_of(algorithm) + (chunk_size != 0 ? ", chunks of " + bytes_text(chunk_size) : "");
}

Trials::Trials(const Options& options, const std::vector<plan::Family>& families,
               const JobShape& shape, bench::World& world, const bench::Gpu& gpu,
               const bench::Counters& counters)
    : options_(options), shape_(shape), world_(world), gpu_(gpu), counters_(counters) {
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
                               ? value_of_parameter("nccl") != 0
                               : uses_network(algorithm) == shape_.over_network();
    if (!suits_job || !serves(algorithm, family) || algorithm == Algorithm::kFused) continue;
    candidates.push_back({algorithm, 0});
    for (const uint64_t chunk_size : {128 << 10, 512 << 10, 8 << 20}) {
      if (works_in_chunks(algorithm) && chunk_size < options_.sizes().back()) {
        candidates.push_back({algorithm, chunk_size});
      }
    }
  }
  if (shape_.over_network()) candidates.push_back({Algorithm::kAuto, 0, true});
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
    set_network_min_size(candidate.staged ? INT64_MAX : 0);
    world_.renew_measured();
    for (size_t i = 0; i < points.size(); ++i) {
      tuning::Race& race = races[i];
      race.bytes = points[i].size;
      if (candidate.chunk_size >= race.bytes) continue;
      const Rise fallbacks(fallback_counters());
      const bench::Measurement measurement = bench.measure(points[i], ++seed_);
      if (measurement.wrong != 0) {
        throw std::runtime_error(std::string(name_of(family)) + " of " + bytes_text(race.bytes) +
                                 " by " + candidate.label() + " gave a wrong result");
      }
      const Algorithm ran = algorithm_in(measurement.activity);
      if (candidate.staged) {
        if (measurement.activity.paths == "staged") race.staged_seconds = measurement.seconds;
      } else if (candidate.algorithm == Algorithm::kAuto) {
        race.usual = ran;
        race.trouble = trouble_with(measurement.activity, fallbacks.over_ranks(world_.control()));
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
                   name_of(family) + ": " + candidate.label() + '\n';
}

}  // namespace rondo::tune

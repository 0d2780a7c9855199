// Finds the addresses in this process of what the ranks' descriptors name, mapping what it must. It
// sees only the survey, and not the call, so that the results can be cached under the survey.
#pragma once

#include "base/test_switches.h"
#include "cuda/mappings.h"
#include "engine/agree/survey.h"
#include "plan/plan.h"

namespace rondo::engine {

// All of it throws NeedsFallback or Error.
class Addresses {
 public:
  // `rank` is this one's in the team. The context's kernels must have been loaded.
  Addresses(const Survey& survey, int rank, cuda::Context& context);

  uint64_t of(int rank, const Location& location);
  // The start of a block of which `bytes` at the operand are used, and its layout if it has one.
  uint64_t of_block(const plan::Operand& operand, uint64_t bytes, std::optional<Layout>& layout);

  // They keep the addresses valid.
  std::vector<cuda::Mapping> mappings;

 private:
  const Survey& survey_;
  int rank_;
  cuda::Resources& resources_;
  const cuda::Scope scope_;
  std::map<const cuda::Region*, uint64_t> bases_;
};

// A plan is made from all ranks' descriptors, and one must not lead it past another's blocks.
inline void require_sound(bool condition) {
  if (!condition) throw Error(ErrorKind::kLibrary, "a peer's message is corrupt");
}

// A plan or script with its addresses, and the mappings that keep those valid. The cached part has
// weak `mappings`, so that the cache keeps no peer's freed memory alive.
template <class Bound>
struct Binding {
  Binding(std::shared_ptr<Bound> fresh, std::vector<cuda::Mapping> held)
      : bound(fresh), mappings(std::move(held)) {
    fresh->mappings.assign(mappings.begin(), mappings.end());
  }

  // Nothing if one of its mappings has since been given up.
  static std::optional<Binding> again(const std::shared_ptr<const Bound>& known) {
    Binding binding(known);
    binding.mappings.reserve(known->mappings.size());
    for (const cuda::Mapping::weak_type& mapping : known->mappings) {
      const cuda::Mapping& held = binding.mappings.emplace_back(mapping.lock());
      if (!held || !held->is_intact()) return std::nullopt;
      held->touch();
    }
    return binding;
  }

  std::shared_ptr<const Bound> bound;
  std::vector<cuda::Mapping> mappings;

 private:
  explicit Binding(std::shared_ptr<const Bound> known) : bound(std::move(known)) {}
};

// Takes what is `known` from the survey or, failing that, has `bind_afresh` make it. What that uses
// must follow from the survey, or be fixed for the communicator.
template <class Bound, class Bind>
Binding<Bound> find_or_bind(std::shared_ptr<const Bound>& known, const Bind& bind_afresh) {
  if (auto binding = known ? Binding<Bound>::again(known) : std::nullopt) {
    check_cache_hit("a plan", [&] { return *bind_afresh().bound == *known; });
    return std::move(*binding);
  }
  counters.plans.add();
  Binding<Bound> binding = bind_afresh();
  if (binding.bound->is_worth_caching()) known = binding.bound;
  return binding;
}

}  // namespace rondo::engine

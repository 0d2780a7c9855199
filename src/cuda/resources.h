// Everything that Rondo holds in one context, shared by all communicators.
#pragma once

#include "cuda/launcher.h"
#include "cuda/mappings.h"
#include "cuda/pinned_pool.h"
#include "cuda/scratch_pool.h"

namespace rondo::cuda {

struct Resources {
  explicit Resources(Context& context)
      : launcher(context), mappings(context), scratch(context), pinned(context) {}

  Launcher launcher;
  Mappings mappings;
  ScratchPool scratch;
  PinnedPool pinned;
};

}  // namespace rondo::cuda

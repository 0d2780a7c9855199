// Everything that Rondo holds in one context, shared by all communicators.
#pragma once

#include "base/parameters.h"
#include "cuda/launcher.h"
#include "cuda/mappings.h"
#include "cuda/pinned_pool.h"
#include "cuda/scratch_pool.h"

namespace rondo::cuda {

struct Resources {
  explicit Resources(Context& context)
      : kernels(context),
        launcher(context, kernels, Stream::kIndependent),
        legacy_launcher(context, kernels, Stream::kAfterLegacy),
        mappings(context),
        scratch(context, parameters.scratch_size),
        layouts(context, INT64_MAX),
        pinned(context) {}

  KernelModule kernels;
  Launcher launcher;
  // Its kernels queue behind the program's work, which spares asking whether that has finished.
  Launcher legacy_launcher;
  bool fetches = true;  // until a kernel has failed to start for a staged call
  Mappings mappings;
  ScratchPool scratch;
  // For the pieces of irregular datatypes, which live as long as their types.
  ScratchPool layouts;
  PinnedPool pinned;
};

}  // namespace rondo::cuda

// Everything that Rondo holds in one context, shared by all communicators.
#pragma once

#include "base/parameters.h"
#include "cuda/bounce_pool.h"
#include "cuda/launcher.h"
#include "cuda/mappings.h"
#include "cuda/scratch_pool.h"

namespace rondo::cuda {

struct Resources {
  explicit Resources(Context& context)
      : kernels(context),
        launcher(context, kernels),
        mappings(context),
        scratch(context, parameters.scratch_size),
        layouts(context, INT64_MAX),
        bounce(context) {}

  KernelModule kernels;
  Launcher launcher;
  Mappings mappings;
  ScratchPool scratch;
  // For the pieces of irregular datatypes, which live as long as their types.
  ScratchPool layouts;
  BouncePool bounce;
};

}  // namespace rondo::cuda

// Everything that Rondo holds in one context, shared by all communicators.
#pragma once

#include "base/parameters.h"
#include "cuda/bounce_pool.h"
#include "cuda/launcher.h"
#include "cuda/mappings.h"
#include "cuda/nccl_pool.h"
#include "cuda/scratch_pool.h"
#include "cuda/script_launcher.h"

namespace rondo::cuda {

struct Resources {
  explicit Resources(Context& context)
      : kernels(context),
        launcher(context, kernels),
        scripts(context, kernels),
        mappings(context),
        scratch(context, parameters.scratch_size >= 4 * kGpuPage
                             ? parameters.scratch_size - kGpuPage
                             : parameters.scratch_size),
        flags(context, kGpuPage, ScratchPool::Contents::kZero),
        layouts(context, INT64_MAX),
        bounce(context) {}

  KernelModule kernels;
  Launcher launcher;
  ScriptLauncher scripts;
  Mappings mappings;
  ScratchPool scratch;
  // For scripts' flags and packets. Its one page is part of the scratch, unless that is tiny.
  ScratchPool flags;
  // For the pieces of irregular datatypes, which live as long as their types.
  ScratchPool layouts;
  BouncePool bounce;
  NcclPool nccl;
};

}  // namespace rondo::cuda

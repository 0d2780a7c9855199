#include "tools/bench/conflicts.h"

#include <string>
#include <vector>

namespace rondo::bench {
namespace {

using Given = std::set<std::string_view>;

struct Exclusion {
  std::string flag;
  std::vector<const char*> others;
};

void check_exclusions(const Given& given) {
  const std::vector<Exclusion> exclusions = {
      {"sizes", {"min-bytes", "max-bytes", "step-factor"}},
      {"transpose", {"collectives", "sizes", "min-bytes", "max-bytes", "step-factor", "in-place"}},
      {"halo", {"collectives", "transpose", "ping-pong", "face", "in-place", "paired", "nccl"}},
      {"ping-pong",
       {"collectives", "transpose", "face", "in-place", "paired", "nccl", "overlap",
        "overlap-kernel", "after-kernel"}},
      {"face",
       {"collectives", "transpose", "sizes", "min-bytes", "max-bytes", "step-factor", "in-place",
        "paired", "nccl"}},
      {"after-kernel", {"overlap"}},
      {"paired", {"overlap", "after-kernel"}},
      {"overlap-kernel", {"overlap", "after-kernel", "paired", "nccl"}},
      {"beside-kernel", {"overlap", "overlap-kernel", "after-kernel", "paired"}},
      {"move-buffers", {"overlap", "overlap-kernel", "after-kernel", "paired", "rotate"}},
      {"host-ranks", {"paired", "nccl"}},
      {"paired-nccl",
       {"paired", "nccl", "transpose", "halo", "ping-pong", "face", "own-operator", "host-ranks",
        "after-kernel", "overlap", "overlap-kernel", "beside-kernel", "move-buffers"}},
      {"nccl", {"paired", "overlap", "transpose", "own-operator"}},
  };
  for (const auto& [flag, others] : exclusions) {
    for (const char* other : others) {
      if (given.count(flag) != 0 && given.count(other) != 0) {
        throw UsageError("--" + flag + " cannot be combined with --" + other);
      }
    }
  }
}

void check_residency(const Options& options, const Given& given) {
  const bool on_host = options.residency == Residency::kHost;
  if (on_host && options.allocators != Options{}.allocators) {
    throw UsageError("--allocator is for GPU memory, and --buffers host uses none");
  }
  for (const std::string flag : {"after-kernel", "overlap-kernel", "beside-kernel"}) {
    if (on_host && given.count(flag) != 0) {
      throw UsageError("--" + flag + " needs a GPU, and --buffers host uses none");
    }
  }
  for (const std::string flag : {"host-ranks", "nccl", "paired-nccl"}) {
    if (options.residency != Residency::kDevice && given.count(flag) != 0) {
      throw UsageError("--" + flag + " needs --buffers device");
    }
  }
  if (options.residency == Residency::kStaged && options.paired) {
    throw UsageError("--paired needs --buffers device or host");
  }
  if (!on_host && options.gpu_in_use) throw UsageError("--gpu-in-use needs --buffers host");
}

void check_stream_forms(const Options& options, const Given& given) {
  const std::string forms = "--forms queued and graph";
  if (options.residency != Residency::kDevice) throw UsageError(forms + " need --buffers device");
  for (const char* flag : {"halo", "ping-pong", "face", "overlap", "overlap-kernel", "after-kernel",
                           "paired", "move-buffers", "host-ranks"}) {
    if (given.count(flag) != 0) throw UsageError(forms + " cannot be combined with --" + flag);
  }
}

void check_forms(const Options& options, const Given& given) {
  if (options.nccl &&
      (options.has_form(Form::kNonblocking) || options.has_form(Form::kPersistent))) {
    throw UsageError("--nccl has only the blocking form, and queued and graph");
  }
  if (options.paired_nccl && options.forms != std::vector{Form::kBlocking})
    throw UsageError("--paired-nccl has only the blocking form");
  if (options.uses_stream()) check_stream_forms(options, given);
  const bool blocks = options.has_form(Form::kBlocking);
  if (blocks && options.measures_overlap()) {
    const std::string flag = options.overlap_kernel ? "--overlap-kernel" : "--overlap";
    throw UsageError(flag + " needs --forms nonblocking or persistent");
  }
  if (!blocks && options.count_collectives(kLocal) == options.collectives.size()) {
    throw UsageError("reduce_local has only the blocking form");
  }
}

}  // namespace

void check_conflicts(const Options& options, const Given& given) {
  check_exclusions(given);
  check_residency(options, given);
  check_forms(options, given);
  if (options.sizes.empty()) throw UsageError("--min-bytes is larger than --max-bytes");
}

}  // namespace rondo::bench

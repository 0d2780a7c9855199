// The command line of rondo-bench.
#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/bench/collectives.h"
#include "tools/bench/data.h"
#include "tools/bench/heap.h"
#include "tools/values.h"

namespace rondo::bench {

enum class Residency { kDevice, kHost, kStaged };

std::string_view name_of(Form form);
std::string_view name_of(Residency residency);
std::string_view name_of(Allocator allocator);

using tools::UsageError;

struct Options {
  enum class Action { kRun, kHelp, kList, kVersion };
  static constexpr int kNoOverlap = -1;

  Action action = Action::kRun;
  std::vector<const Collective*> collectives;
  std::vector<Form> forms;
  std::vector<size_t> sizes;
  std::vector<std::pair<const Type*, const Operator*>> reductions;
  const Type* type = nullptr;  // With op, the one of those that is being measured.
  const Operator* op = nullptr;
  int root = 0;
  bool in_place = false;
  Residency residency = Residency::kDevice;
  std::set<int> host_ranks;  // These have pinned host buffers instead of device buffers.
  std::vector<Allocator> allocators = {Allocator::kMalloc};
  Allocator allocator = Allocator::kMalloc;  // The one of those that is being measured.
  size_t pool_size = size_t{6} << 30;
  std::vector<size_t> offsets = {0};  // In elements; the ranks take them in turn.
  size_t buffer_sets = 1;
  bool after_kernel = false;
  bool nccl = false;
  bool own_operator = false;
  bool paired = false;
  bool paired_nccl = false;
  bool gpu_in_use = false;
  size_t most_iterations = 1000000;
  size_t most_warmups = 50;
  double seconds_per_point = 0.1;
  int overlap_tests = kNoOverlap;
  bool overlap_kernel = false;
  size_t transpose_edge = 0;  // Zero unless the transpose was asked for.
  size_t halo_messages = 0;   // Zero unless the halo exchange was.
  size_t face_edge = 0;       // Zero unless the faces were.
  bool ping_pong = false;
  double kernel_patience = 0;  // Seconds after which a call counts as waiting for the held kernel.
  bool move_buffers = false;
  size_t copy_size = size_t{256} << 20;
  bool wire_limit = true;
  bool csv = false;

  bool measures_overlap() const { return overlap_tests != kNoOverlap || overlap_kernel; }
  bool beside_kernel() const { return kernel_patience > 0; }
  bool has_form(Form form) const { return std::count(forms.begin(), forms.end(), form) != 0; }
  bool loads_nccl() const { return nccl || paired_nccl; }
  bool uses_stream() const { return std::any_of(forms.begin(), forms.end(), is_on_stream); }
  size_t count_collectives(Trait trait) const;
};

Options parse_options(int argc, char** argv);
std::string usage();

}  // namespace rondo::bench

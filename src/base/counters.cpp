#include "base/counters.h"

#include "base/profile.h"

namespace rondo {
namespace {

template <class Enum, class Visit>
void for_each_after_first(const Visit& visit) {
  for (unsigned i = 1; i < static_cast<unsigned>(Enum::kEnd); ++i) visit(static_cast<Enum>(i));
}

std::string row(std::string label, const Counter& count, const char* unit = " calls") {
  constexpr size_t kLabelWidth = 22;
  label.resize(kLabelWidth, ' ');
  return label + std::to_string(count.value()) + unit;
}

void add_messages(Counters& values, int rank, std::vector<std::string>& lines) {
  const auto add = [&](const char* label, const Counter& count) {
    lines.push_back(row(label, count, " messages"));
  };
  const uint64_t messages = values.messages_kernel.value() + values.messages_staged.value() +
                            values.messages_passed.value();
  if (messages == 0) return;
  lines.push_back("sends and receives of rank " + std::to_string(rank) +
                  " on device buffers, by path");
  add("  by kernels", values.messages_kernel);
  if (values.messages_scratch.value() != 0) add("    through scratch", values.messages_scratch);
  add("  through the host", values.messages_staged);
  add("  left to the PML", values.messages_passed);
}

Fallback commonest_fallback(Counters& values) {
  Fallback commonest = Fallback::kNone;
  for_each_after_first<Fallback>([&](Fallback reason) {
    if (values.of(reason).value() > values.of(commonest).value()) commonest = reason;
  });
  return commonest;
}

}  // namespace

Counters counters;

std::vector<CounterInfo> counter_table(Counters& values) {
#define RONDO_COUNTER_ROW(name, help) {#name, help, &values.name},
  std::vector<CounterInfo> table = {RONDO_COUNTERS(RONDO_COUNTER_ROW)};
  for_each_after_first<Algorithm>([&](Algorithm algorithm) {
    const std::string name = name_of(algorithm);
    table.push_back({"algorithm_" + name, "Calls on kernels by " + name, &values.of(algorithm)});
  });
  for_each_after_first<Fallback>([&](Fallback reason) {
    const FallbackText& text = text_of(reason);
    table.push_back({std::string("fallback_") + text.name,
                     std::string("Calls staged because ") + text.cause, &values.of(reason)});
  });
  return table;
}

std::vector<std::string> report(Counters& values, int rank) {
  std::vector<std::string> lines = {"collectives of rank " + std::to_string(rank) + ", by path",
                                    row("  kernel", values.calls_kernel)};
  for_each_after_first<Algorithm>([&](Algorithm algorithm) {
    if (values.of(algorithm).value() == 0) return;
    lines.push_back(row(std::string("    ") + name_of(algorithm), values.of(algorithm)));
  });
  if (values.calls_scratch.value() != 0) {
    lines.push_back(row("    through scratch", values.calls_scratch));
  }
  if (values.calls_device_sync.value() != 0)
    lines.push_back(row("    met on the GPU", values.calls_device_sync));
  if (values.calls_network.value() != 0) lines.push_back(row("    over UCX", values.calls_network));
  if (values.calls_enqueued.value() != 0)
    lines.push_back(row("    on a stream", values.calls_enqueued));
  lines.push_back(row("  staged", values.calls_staged));
  for_each_after_first<Fallback>([&](Fallback reason) {
    if (values.of(reason).value() == 0) return;
    const FallbackText& text = text_of(reason);
    lines.push_back(row(std::string("    ") + text.name, values.of(reason)) + ": " + text.cause +
                    "; " + text.remedy);
  });
  lines.push_back(row("  host", values.calls_host));
  add_messages(values, rank, lines);
  return lines;
}

std::string why_no_kernels(Counters& values, bool uses_cuda) {
  if (values.calls_kernel.value() + values.messages_kernel.value() != 0) return {};
  if (values.calls_staged.value() != 0) {
    const FallbackText& text = text_of(commonest_fallback(values));
    return std::string("every collective on device buffers was staged, most often because ") +
           text.cause + "; remedy: " + text.remedy;
  }
  if (values.messages_staged.value() + values.messages_passed.value() != 0) {
    return "no collective had a device buffer, and kernels move a message only between device "
           "buffers on one node";
  }
  const std::string seen = values.calls_host.value() == 0 ? "no collective was called"
                                                          : "every collective had host buffers";
  if (!uses_cuda) return seen + ", and the program did not use CUDA";
  return seen +
         ", although the program used CUDA; turn on its own option for GPU-aware MPI, and set "
         "pml_rondo_enable=1 if it sends device buffers point to point";
}

}  // namespace rondo

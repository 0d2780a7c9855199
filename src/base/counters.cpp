#include "base/counters.h"

namespace rondo {
namespace {

template <class Enum, class Visit>
void for_each_after_first(const Visit& visit) {
  for (unsigned i = 1; i < static_cast<unsigned>(Enum::kEnd); ++i) visit(static_cast<Enum>(i));
}

std::string row(std::string label, const Counter& calls) {
  constexpr size_t kLabelWidth = 22;
  label.resize(kLabelWidth, ' ');
  return label + std::to_string(calls.value()) + " calls";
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
  lines.push_back(row("  staged", values.calls_staged));
  for_each_after_first<Fallback>([&](Fallback reason) {
    if (values.of(reason).value() == 0) return;
    const FallbackText& text = text_of(reason);
    lines.push_back(row(std::string("    ") + text.name, values.of(reason)) + ": " + text.cause +
                    "; " + text.remedy);
  });
  lines.push_back(row("  host", values.calls_host));
  return lines;
}

}  // namespace rondo

#include "tools/info/rules.h"

#include <sstream>

#include "base/parameters.h"
#include "plan/rules.h"
#include "tools/info/text.h"

namespace rondo::info {
namespace {

std::string limit_text(uint64_t bytes) { return bytes == 0 ? "-" : bytes_text(bytes); }

const char* needs_of(Algorithm algorithm) {
  switch (algorithm) {
    case Algorithm::kFused: return "one GPU";
    case Algorithm::kOneShot: return "every link, and not in place";
    case Algorithm::kTwoShot:
    case Algorithm::kDirect: return "every link";
    case Algorithm::kRing:
    case Algorithm::kTree: return "its own links";
    case Algorithm::kAggregated: return "the nested layout, and several ranks on a node";
    default: return "";
  }
}

Row situational_row(const plan::Rule& rule) {
  if (!rule.interconnect) {
    return {name_of(rule.family), bytes_text(rule.up_to_by_script) + " / (ranks - 1)",
            name_of(rule.algorithm), "every link, and kernels that meet on the GPU"};
  }
  return {name_of(rule.family), "-", name_of(rule.algorithm),
          bytes_text(rule.from) + " or more, and links of " +
              (rule.interconnect == plan::Interconnect::kEven ? "one kind" : "several kinds")};
}

void print_rule_tables(std::ostream& out) {
  out << "Rules inside a node; the first that applies wins\n";
  std::vector<Row> rows = {{"collective", "up to", "algorithm", "needs"}};
  for (const plan::Rule& rule : plan::situational_rules()) rows.push_back(situational_row(rule));
  for (const plan::Rule& rule : plan::built_in_rules()) {
    if (uses_network(rule.algorithm)) continue;
    rows.push_back({name_of(rule.family), limit_text(rule.up_to), name_of(rule.algorithm),
                    needs_of(rule.algorithm)});
  }
  print_table(out, rows);

  out << "\nRules over UCX; calls below " << bytes_text(parameters.network_min_size)
      << " / ranks per node are staged\n";
  rows = {{"collective", "up to", "per node", "algorithm", "needs"}};
  for (const plan::Rule& rule : plan::built_in_rules()) {
    if (!uses_network(rule.algorithm)) continue;
    rows.push_back({name_of(rule.family), limit_text(rule.up_to), limit_text(rule.up_to_per_node),
                    name_of(rule.algorithm), needs_of(rule.algorithm)});
  }
  print_table(out, rows);
}

}  // namespace

void print_rules(std::ostream& out, const tuning::Tuning& tuned) {
  std::stringstream tables;
  print_rule_tables(tables);
  for (std::string line; std::getline(tables, line);)
    out << (line.empty() ? "#" : "# ") << line << '\n';
  out << '\n' << tuning::heading() << tuning::text_of(tuned.rules);
  if (tuned.network_min_size) out << tuning::text_of_staging(*tuned.network_min_size);
  out << "\n# Built in:\n" << tuning::text_of(plan::built_in_rules());
}

}  // namespace rondo::info

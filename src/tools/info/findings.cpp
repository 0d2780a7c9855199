#include "tools/info/findings.h"

#include <algorithm>
#include <sstream>

#include "tools/info/text.h"

namespace rondo::info {
namespace {

struct Finding {
  std::string verdict;
  std::string subject;
  std::string fact;
  std::string remedy;
  std::vector<size_t> ranks;
};

bool read_finding(std::istream& in, Finding& finding) {
  for (std::string* field : {&finding.verdict, &finding.subject, &finding.fact, &finding.remedy}) {
    std::getline(in, *field, '\0');
  }
  return in.good();
}

// Those of one subject stay together.
std::vector<Finding> merge_findings(const std::vector<std::string>& packed_by_rank) {
  std::vector<Finding> merged;
  for (size_t rank = 0; rank < packed_by_rank.size(); ++rank) {
    std::istringstream in(packed_by_rank[rank]);
    for (Finding next; read_finding(in, next);) {
      const auto same_subject = [&](const Finding& other) { return other.subject == next.subject; };
      auto place = std::find_if(merged.begin(), merged.end(), [&](const Finding& other) {
        return same_subject(other) && other.fact == next.fact;
      });
      if (place == merged.end()) {
        const auto last = std::find_if(merged.rbegin(), merged.rend(), same_subject);
        place = merged.insert(last == merged.rend() ? merged.end() : last.base(), next);
      }
      if (place->ranks.empty() || place->ranks.back() != rank) place->ranks.push_back(rank);
    }
  }
  return merged;
}

std::string whereabouts(const std::vector<size_t>& ranks, const std::vector<std::string>& hosts) {
  constexpr size_t kMostNamed = 3;
  if (ranks.size() == hosts.size()) return "";
  Row names;
  for (size_t i = 0; i < std::min(ranks.size(), kMostNamed); ++i) {
    names.push_back("rank " + std::to_string(ranks[i]) + " on " + hosts[ranks[i]]);
  }
  if (ranks.size() > kMostNamed)
    names.push_back(std::to_string(ranks.size() - kMostNamed) + " more");
  return " (" + joined(names, ", ") + ")";
}

}  // namespace

void Findings::add(const char* verdict, const char* subject, const std::string& fact,
                   const std::string& remedy) {
  for (const char* field : {verdict, subject, fact.c_str(), remedy.c_str()}) {
    packed_.append(field).push_back('\0');
  }
}

bool print_findings(std::ostream& out, const std::vector<std::string>& packed_by_rank,
                    const std::vector<std::string>& hosts) {
  std::vector<Row> rows;
  uint64_t failures = 0;
  uint64_t warnings = 0;
  for (const Finding& finding : merge_findings(packed_by_rank)) {
    rows.push_back(
        {finding.verdict, finding.subject, finding.fact + whereabouts(finding.ranks, hosts)});
    if (!finding.remedy.empty()) rows.push_back({"", "", "remedy: " + finding.remedy});
    if (finding.verdict == "FAILED") ++failures;
    if (finding.verdict == "warning") ++warnings;
  }
  print_table(out, rows);
  out << count_text(failures, "failure") << ", " << count_text(warnings, "warning") << std::endl;
  return failures == 0;
}

}  // namespace rondo::info

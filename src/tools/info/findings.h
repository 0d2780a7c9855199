// What rondo-info --check has found on one rank, and its report on all.
#pragma once

#include <ostream>
#include <string>
#include <vector>

namespace rondo::info {

class Findings {
 public:
  void pass(const char* subject, const std::string& fact) { add("ok", subject, fact, ""); }
  // Could not be examined in this job.
  void skip(const char* subject, const std::string& why) { add("skipped", subject, why, ""); }
  // Rondo works, but a program may be slower or may not use it.
  void warn(const char* subject, const std::string& fact, const std::string& remedy) {
    add("warning", subject, fact, remedy);
  }
  void fail(const char* subject, const std::string& fact, const std::string& remedy) {
    add("FAILED", subject, fact, remedy);
  }

  // For print_findings().
  const std::string& packed() const { return packed_; }

 private:
  void add(const char* verdict, const char* subject, const std::string& fact,
           const std::string& remedy);

  std::string packed_;
};

// Prints each finding once, and says where unless all ranks had it. Returns whether none failed.
bool print_findings(std::ostream& out, const std::vector<std::string>& packed_by_rank,
                    const std::vector<std::string>& hosts);

}  // namespace rondo::info

// Turns measurements into rows of a table or of CSV. Each row is flushed, so that a reader has
// every finished row even if the next call hangs or crashes.
#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/measurement.h"

namespace rondo::bench {

class Report {
 public:
  Report(std::ostream& out, const Options& options, Hardware hardware, bool has_counters);

  // A table has one for each allocator, type and operator, and CSV one in all.
  void print_heading(const Point& first);
  void print_row(const Point& point, const Measurement& measurement);

 private:
  struct Field {
    std::string_view name;
    int width;  // In the table: negative to align left, zero to leave it out.
    std::string text;
  };

  std::vector<Field> fields(const Point& point, const Measurement& measurement) const;
  void print(const std::vector<Field>& row) const;

  std::ostream& out_;
  const Options& options_;
  Hardware hardware_;
  bool has_counters_;
  bool has_heading_ = false;
  double contiguous_seconds_ = 0;  // Subarrays are compared with the contiguous row before them.
};

}  // namespace rondo::bench

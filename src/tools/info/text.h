// The pieces from which rondo-info's output is made.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "base/size_text.h"

namespace rondo::info {

using Row = std::vector<std::string>;

// Indents the rows and aligns their columns.
void print_table(std::ostream& out, const std::vector<Row>& rows);

// "12.5"
std::string decimal_text(double number);

// "1 node", "2 nodes"
std::string count_text(uint64_t count, const std::string& noun);

// "12.4" for 12040
std::string cuda_version_text(int version);

std::string joined(const std::vector<std::string>& items, const std::string& separator);

}  // namespace rondo::info

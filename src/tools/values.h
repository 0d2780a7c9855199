// Parsers for the values of options. Each throws UsageError, saying what it expected.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace rondo::tools {

struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class T>
struct Named {
  std::string_view name;
  T value;
};

std::vector<std::string_view> split_at_commas(std::string_view text);
int parse_integer(std::string_view text, int least, int most);
// `what` is its name in the message: "a number of seconds".
double parse_positive(const std::string& text, int most, const std::string& what);

// A positive number of bytes, with an optional binary suffix: 8, 64K, 256M, 2G.
size_t parse_size(std::string_view text);

template <class Table>
std::string names_in(const Table& table) {
  std::string names;
  for (const auto& entry : table) names.append(names.empty() ? "" : ", ").append(entry.name);
  return names;
}

template <class Table>
const auto& parse_name(std::string_view text, const Table& table) {
  for (const auto& entry : table) {
    if (entry.name == text) return entry;
  }
  throw UsageError("'" + std::string(text) + "' is not one of " + names_in(table));
}

}  // namespace rondo::tools

#include "tools/values.h"

#include <charconv>
#include <cstdlib>

#include "base/size_text.h"

namespace rondo::tools {
namespace {

[[noreturn]] void reject(std::string_view text, const std::string& expected) {
  throw UsageError("'" + std::string(text) + "' is not " + expected);
}

template <class T>
bool read_whole_number(std::string_view text, T& number) {
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end;
}

}  // namespace

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> items;
  for (size_t comma = text.find(','); comma != std::string_view::npos; comma = text.find(',')) {
    items.push_back(text.substr(0, comma));
    text.remove_prefix(comma + 1);
  }
  items.push_back(text);
  return items;
}

int parse_integer(std::string_view text, int least, int most) {
  int number = 0;
  if (!read_whole_number(text, number) || number < least || number > most) {
    reject(text, "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return number;
}

double parse_positive(const std::string& text, int most, const std::string& what) {
  char* stop = nullptr;
  const double number = std::strtod(text.c_str(), &stop);
  const bool in_range = number > 0 && number <= most;
  if (*stop != '\0' || !in_range) reject(text, what + " above 0 and up to " + std::to_string(most));
  return number;
}

size_t parse_size(std::string_view text) {
  if (const auto size = read_size(text)) return *size;
  reject(text, "a size from 1 to 1024G, such as 8, 64K or 256M");
}

}  // namespace rondo::tools

#include "tools/values.h"

#include <cctype>
#include <charconv>
#include <cstdlib>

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
  constexpr size_t kLargest = size_t{1024} << 30;
  constexpr std::string_view kSuffixes = "KMG";
  const int last = text.empty() ? 0 : std::toupper(static_cast<unsigned char>(text.back()));
  const size_t suffix = kSuffixes.find(static_cast<char>(last));
  const size_t shift = suffix == std::string_view::npos ? 0 : 10 * (suffix + 1);
  const std::string_view digits = text.substr(0, text.size() - (shift == 0 ? 0 : 1));

  size_t number = 0;
  if (!read_whole_number(digits, number) || number == 0 || number > (kLargest >> shift)) {
    reject(text, "a size from 1 to 1024G, such as 8, 64K or 256M");
  }
  return number << shift;
}

}  // namespace rondo::tools

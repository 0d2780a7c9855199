// Numbers of bytes, as people write and read them. All units are powers of 1024.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rondo {

constexpr uint64_t kLargestSize = uint64_t{1024} << 30;

// In the largest unit that holds the number exactly: "48 KiB", "1025 B".
inline std::string bytes_text(uint64_t bytes) {
  static constexpr const char* kUnits[] = {" B", " KiB", " MiB", " GiB"};
  size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < std::size(kUnits); ++unit) bytes /= 1024;
  return std::to_string(bytes) + kUnits[unit];
}

inline std::string_view without_outer_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// "8", "64k", "64 KB" or " 64 KiB ", from 1 to kLargestSize.
inline std::optional<uint64_t> read_size(std::string_view text) {
  text = without_outer_blanks(text);
  uint64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || number == 0) return std::nullopt;

  std::string unit(without_outer_blanks({stop, static_cast<size_t>(end - stop)}));
  for (char& letter : unit) letter = static_cast<char>(std::toupper(letter & 0xff));
  const size_t prefix = unit.empty() ? std::string::npos : std::string_view("KMG").find(unit[0]);
  const size_t shift = prefix == std::string::npos ? 0 : 10 * (prefix + 1);
  if (shift != 0) unit.erase(0, 1);
  const bool is_known = unit.empty() || unit == "B" || (shift != 0 && unit == "IB");
  if (!is_known || number > (kLargestSize >> shift)) return std::nullopt;
  return number << shift;
}

}  // namespace rondo

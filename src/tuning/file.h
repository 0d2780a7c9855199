// Tuning files: rules in TOML. docs/tuning.md has the format.
#pragma once

#include <vector>

#include "plan/rules.h"

namespace rondo::tuning {

constexpr int kVersion = 1;
constexpr size_t kMostBytes = 256 << 10;

// "FILE:LINE: cause"
struct BadFile : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Tuning {
  std::vector<plan::Rule> rules;
  // In place of the default of coll_rondo_network_min_size.
  std::optional<uint64_t> network_min_size;
};

// These throw BadFile. `name` is only for its message.
std::string read_text(const std::string& path);
Tuning parse_whole(const std::string& text, const std::string& name);
inline Tuning load_whole(const std::string& path) { return parse_whole(read_text(path), path); }
// Only the rules.
inline std::vector<plan::Rule> parse(const std::string& text, const std::string& name) {
  return parse_whole(text, name).rules;
}
inline std::vector<plan::Rule> load(const std::string& path) { return load_whole(path).rules; }

// A file is its heading, and then any number of texts of rules and at most one of staging.
std::string heading();
std::string text_of(Span<const plan::Rule> rules);
std::string text_of_staging(uint64_t network_min_size);

}  // namespace rondo::tuning

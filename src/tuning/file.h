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

// These throw BadFile. `name` is only for its message.
std::string read_text(const std::string& path);
std::vector<plan::Rule> parse(const std::string& text, const std::string& name);
inline std::vector<plan::Rule> load(const std::string& path) {
  return parse(read_text(path), path);
}

// A file is its heading, and then any number of texts of rules.
std::string heading();
std::string text_of(Span<const plan::Rule> rules);

}  // namespace rondo::tuning

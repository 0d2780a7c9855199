// toml++ asserts, or under NDEBUG assumes, things that some malformed files break. Without either
// it reports those files like any other.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#define TOML_MAX_NESTED_VALUES 4
#define TOML_ENABLE_FORMATTERS 0
#include <strings.h>
#include <toml++/toml.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/size_text.h"
#include "tuning/fields.h"
#include "tuning/file.h"

namespace rondo::tuning {
namespace {

// This also bounds the nesting of dotted keys, on which the parser recurses.
constexpr size_t kLongestLine = 1024;

struct Fault {
  size_t line;
  std::string cause;
};

[[noreturn]] void reject(const toml::node& node, const std::string& cause) {
  throw Fault{node.source().begin.line, cause};
}

// Control characters must not reach a terminal.
std::string shown(std::string_view text) {
  std::string result(text);
  std::replace_if(
      result.begin(), result.end(), [](unsigned char c) { return c < ' '; }, '?');
  return '"' + result + '"';
}

// Returns the enumerator below `end` that the rule names under `key`, among those `offered`.
template <class Enum, class Offered>
Enum named(const toml::table& rule, const std::string& key, size_t end, const Offered& offered) {
  const toml::node* const node = rule.get(key);
  const std::string text = node != nullptr ? node->value_or(std::string()) : "";
  std::string valid;
  for (size_t index = 0; index < end; ++index) {
    const auto candidate = static_cast<Enum>(index);
    if (!offered(candidate)) continue;
    const std::string name = name_of(candidate);
    if (text.size() == name.size() && strcasecmp(text.c_str(), name.c_str()) == 0) return candidate;
    valid += (valid.empty() ? "" : ", ") + shown(name);
  }
  if (node == nullptr) reject(rule, "the rule has no " + key + "; valid values: " + valid);
  reject(*node, key + " is " + (node->is_string() ? shown(text) : "not text") +
                    "; valid values: " + valid);
}

uint64_t number_of(const toml::node& node, const Field& field) {
  std::optional<uint64_t> number;
  if (node.is_integer()) number = node.value<uint64_t>();
  if (field.is_size && node.is_string()) number = read_size(node.ref<std::string>());
  if (number && *number >= field.least && *number <= kLargestSize) return *number;
  const std::string wanted = field.is_size ? "a size from " + bytes_text(field.least) +
                                                 " to 1024 GiB, such as 4096 or \"64 KiB\""
                                           : "a whole number above 0";
  const std::string found =
      node.is_string() ? ", not the text " + shown(node.ref<std::string>()) : "";
  reject(node, field.name + (" must be " + wanted + found));
}

void check_keys(const toml::table& table, const std::vector<std::string_view>& known) {
  for (const auto& [key, node] : table) {
    if (std::find(known.begin(), known.end(), key.str()) != known.end()) continue;
    std::string valid;
    for (const std::string_view name : known) valid.append(valid.empty() ? "" : ", ").append(name);
    reject(node, "unknown key " + shown(key.str()) + "; valid keys here: " + valid);
  }
}

plan::Rule rule_of(const toml::table& table) {
  std::vector<std::string_view> keys = {"collective", "algorithm"};
  for (const Field& field : kFields) keys.emplace_back(field.name);
  check_keys(table, keys);

  plan::Rule rule;
  rule.family = named<plan::Family>(table, "collective", std::size(plan::kFamilyNames),
                                    [](plan::Family) { return true; });
  rule.algorithm =
      named<Algorithm>(table, "algorithm", static_cast<size_t>(Algorithm::kEnd),
                       [&](Algorithm algorithm) { return serves(algorithm, rule.family); });
  const bool over_network = uses_network(rule.algorithm);
  for (const Field& field : kFields) {
    const toml::node* const node = table.get(field.name);
    if (node == nullptr) continue;
    if (rule.algorithm == Algorithm::kNccl) {
      if (field.value == &plan::Rule::chunk_size)
        reject(*node, "chunk_size does not apply to nccl, which chooses its own");
    } else if (field.scope == (over_network ? Scope::kInsideNode : Scope::kOverNetwork)) {
      reject(*node,
             std::string(field.name) + " does not apply to " + name_of(rule.algorithm) +
                 (over_network ? ", which runs between nodes" : ", which runs inside a node"));
    }
    rule.*field.value = number_of(*node, field);
  }
  if (rule.gpus != 0 && rule.nodes > 1) {
    reject(*table.get("gpus"), "gpus counts only inside a node, so the rule fits no call");
  }
  if (rule.up_to != 0 && rule.from > rule.up_to) {
    reject(*table.get("from"), "from is larger than up_to, so the rule fits no call");
  }
  return rule;
}

// It comes first, since a later version may have other keys.
void check_version(const toml::table& file) {
  const toml::node* const version = file.get("version");
  const std::string line = "version = " + std::to_string(kVersion);
  if (version == nullptr) throw Fault{1, "there is no version; put " + line + " before any rule"};
  if (version->value_exact<int64_t>() == kVersion) return;
  if (!version->is_integer()) reject(*version, "version must be a whole number, with no quotes");
  reject(*version, "this release of Rondo reads only files with " + line);
}

std::vector<plan::Rule> rules_of(const toml::table& file) {
  const toml::node* const list = file.get("rule");
  if (list == nullptr) return {};
  const std::string advice = "begin each rule with [[rule]], in double brackets";
  if (!list->is_array()) reject(*list, advice);
  std::vector<plan::Rule> rules;
  for (const toml::node& node : *list->as_array()) {
    if (!node.is_table()) reject(node, advice);
    rules.push_back(rule_of(*node.as_table()));
  }
  return rules;
}

std::optional<uint64_t> network_min_size_of(const toml::table& file) {
  constexpr Field kSize = {"network_min_size", nullptr, true, 0, Scope::kAnywhere};
  const toml::node* const staging = file.get("staging");
  if (staging == nullptr) return std::nullopt;
  if (!staging->is_table()) reject(*staging, "write [staging] once, in single brackets");
  check_keys(*staging->as_table(), {kSize.name});
  const toml::node* const size = staging->as_table()->get(kSize.name);
  if (size == nullptr) reject(*staging, std::string("[staging] has no ") + kSize.name);
  return number_of(*size, kSize);
}

Tuning tuning_of(const toml::table& file) {
  check_version(file);
  check_keys(file, {"version", "rule", "staging"});
  return {rules_of(file), network_min_size_of(file)};
}

void check_lines(const std::string& text) {
  std::istringstream lines(text);
  size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.size() <= kLongestLine) continue;
    throw Fault{number, "the line is longer than " + std::to_string(kLongestLine) + " bytes"};
  }
}

void check_size(uint64_t bytes, const std::string& name) {
  if (bytes <= kMostBytes) return;
  throw BadFile(name + ": a tuning file may hold at most " + bytes_text(kMostBytes));
}

}  // namespace

std::string read_text(const std::string& path) {
  std::error_code error;
  const uint64_t bytes = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) throw BadFile(path + ": it is not a regular file");
  if (error) throw BadFile(path + ": " + error.message());
  check_size(bytes, path);
  std::string text(bytes, '\0');
  if (!std::ifstream(path).read(text.data(), static_cast<std::streamsize>(bytes))) {
    throw BadFile(path + ": " + std::generic_category().message(errno));
  }
  return text;
}

Tuning parse_whole(const std::string& text, const std::string& name) {
  const auto at_line = [&](size_t line, const std::string& cause) {
    return BadFile(name + ':' + std::to_string(line) + ": " + cause);
  };
  check_size(text.size(), name);
  try {
    check_lines(text);
    return tuning_of(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw at_line(error.source().begin.line, "not valid TOML: " + std::string(error.description()));
  } catch (const Fault& fault) {
    throw at_line(fault.line, fault.cause);
  }
}

}  // namespace rondo::tuning

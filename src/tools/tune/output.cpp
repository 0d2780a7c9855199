#include "tools/tune/output.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iomanip>

#include "base/size_text.h"
#include "tools/tune/trials.h"
#include "tuning/file.h"

namespace rondo::tune {
namespace {

namespace fs = std::filesystem;

std::string present_text(const std::string& path) {
  return fs::exists(path) ? tuning::read_text(path) : "";
}

std::string heading_if_empty(const std::string& text) {
  return text.empty() ? tuning::heading() : "";
}

void check_writable(const std::string& path) {
  const fs::path target = fs::exists(path) ? fs::path(path) : fs::absolute(path).parent_path();
  if (access(target.c_str(), W_OK) == 0) return;
  throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

}  // namespace

void print_winners(std::ostream& out, plan::Family family, const std::vector<tuning::Race>& races) {
  out << name_of(family) << '\n' << std::fixed << std::setprecision(1);
  for (const tuning::Race& race : races) {
    const tuning::Entry* const winner = race.winner();
    const tuning::Entry* const incumbent = race.incumbent();
    out << std::setw(10) << bytes_text(race.bytes);
    if (winner == nullptr) {
      out << "  not tuned: " << race.trouble << '\n';
      continue;
    }
    out << std::setw(12) << winner->seconds * 1e6 << " us  "
        << label_of(winner->algorithm, winner->chunk_size);
    if (incumbent != nullptr && incumbent != winner) {
      out << "  (" << name_of(incumbent->algorithm) << ": " << incumbent->seconds * 1e6 << " us)";
    }
    if (race.staged_seconds != 0) out << "  (staged: " << race.staged_seconds * 1e6 << " us)";
    out << '\n';
  }
  out.flush();
}

std::string obstacle_to_adding(const std::string& path, const plan::Rule& job,
                               const std::vector<plan::Family>& families) {
  try {
    check_writable(path);
    std::string text = present_text(path);
    text += heading_if_empty(text);
    for (const plan::Rule& rule : tuning::parse(text, path)) {
      const bool same_job =
          rule.ranks == job.ranks && rule.gpus == job.gpus && rule.nodes == job.nodes;
      if (same_job && std::count(families.begin(), families.end(), rule.family) != 0) {
        return path + " already has rules for " + name_of(rule.family) +
               " in a job of this shape; delete them, or name another file with --output";
      }
    }
    // TOML lets nothing be added to an array that is written inline.
    tuning::parse(text + '\n' + tuning::text_of({plan::built_in_rules().data(), 1}), path);
    return {};
  } catch (const std::exception& error) {
    return error.what();
  }
}

std::optional<uint64_t> network_min_size_in(const std::string& path) {
  const std::string text = present_text(path);
  return tuning::parse_whole(text + heading_if_empty(text), path).network_min_size;
}

void add_to_file(const std::string& path, const std::string& comment, const std::string& text) {
  const std::string before = present_text(path);
  const std::string added = heading_if_empty(before) + "\n# " + comment + '\n' + text;
  tuning::parse(before + added, path);
  std::ofstream file(path, std::ios::app);
  file << added;
  file.close();
  if (file) return;
  const int cause = errno;
  std::error_code ignored;
  fs::resize_file(path, before.size(), ignored);
  throw std::system_error(cause, std::generic_category(), "cannot write " + path);
}

}  // namespace rondo::tune

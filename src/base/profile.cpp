#include "base/profile.h"

#include <iomanip>
#include <set>
#include <sstream>

#include "base/size_text.h"

namespace rondo {
namespace {

double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

std::string with_decimals(double number, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << number;
  return text.str();
}

std::string milliseconds_text(Clock::duration time) {
  return with_decimals(milliseconds(time), 3) + " ms";
}

// "FloatComplex" becomes "float_complex".
std::string snake_case(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    if (std::isupper(letter) != 0 && !text.empty()) text += '_';
    text += static_cast<char>(std::tolower(letter));
  }
  return text;
}

template <class... Cells>
std::string table_line(const std::string& collective, const std::string& path,
                       const Cells&... cells) {
  std::ostringstream text;
  text << "  " << std::left << std::setw(25) << collective << std::right << std::fixed
       << std::setprecision(3);
  ((text << ' ' << std::setw(11) << cells), ...);
  text << "  " << path;
  return text.str();
}

// The rows that have this in common share a line of the table.
auto line_of(const Profile::Key& key) {
  return std::tie(key.kind.collective, key.kind.form, key.up_to, key.kind.path);
}

std::string table_line(const Profile::Key& key, const Profile::Totals& totals) {
  const Times& times = totals.times;
  return table_line(name_of(key.kind.collective, key.kind.form), key.kind.path,
                    bytes_text(key.up_to), totals.calls, totals.bytes,
                    milliseconds(times.without_set_up()), milliseconds(times.peers),
                    milliseconds(times.stream), milliseconds(times.transfer));
}

std::string detail_line(const CallKind& kind, const Profile::Totals& totals) {
  const std::string op = kind.operator_name();
  std::string line = "      type " + kind.datatype() + (op.empty() ? "" : ", operator " + op);
  if (kind.scratch != ScratchReason::kNone)
    line += std::string(", scratch for ") + text_of(kind.scratch).name;
  line += ": " + std::to_string(totals.calls) + " calls";
  if (const Clock::duration time = totals.times.without_set_up(); time.count() != 0)
    line += " in " + milliseconds_text(time);
  if (totals.times.set_up.count() != 0)
    line += ", and " + milliseconds_text(totals.times.set_up) + " of set-up";
  return line;
}

}  // namespace

Profile& profile = *new Profile;

const FallbackText& text_of(ScratchReason reason) {
  static constexpr FallbackText kTexts[] = {{"none", "", ""},
#define RONDO_SCRATCH_ROW(name, cause, remedy) {#name, cause, remedy},
                                            RONDO_SCRATCH_REASONS(RONDO_SCRATCH_ROW)};
  return kTexts[static_cast<size_t>(reason)];
}

std::string name_of(Collective collective, Form form) {
  return (form == Form::kNonblocking ? "i" : "") + std::string(traits_of(collective).name) +
         (form == Form::kPersistent ? "_init" : "");
}

std::string CallKind::datatype() const {
  if (reduction.op == Operator::kCopy) return derived_type ? "derived" : "contiguous";
  return reduction.element < Element::kUnsupported ? snake_case(name_of(reduction.element))
                                                   : "other";
}

std::string CallKind::operator_name() const {
  return reduction.op == Operator::kCopy ? "" : snake_case(name_of(reduction.op));
}

void Profile::Totals::add(const Totals& other) {
  calls += other.calls;
  bytes += other.bytes;
  times.peers += other.times.peers;
  times.stream += other.times.stream;
  times.transfer += other.times.transfer;
  times.set_up += other.times.set_up;
}

bool Profile::Key::operator<(const Key& other) const {
  const auto order = [](const Key& key) {
    return std::tuple_cat(line_of(key), std::tie(key.kind.reduction.element, key.kind.reduction.op,
                                                 key.kind.derived_type, key.kind.scratch));
  };
  return order(*this) < order(other);
}

void Profile::add(const CallKind& kind, uint64_t bytes, const Times& times) {
  if (!is_on()) return;
  uint64_t bound = bytes == 0 ? 0 : 1;
  while (bound < bytes && bound < kLargestSize) bound *= 2;
  rows_[{kind, bound}].add({1, bytes, times});
}

void Profile::call_begins(Clock::time_point now) {
  if (calls_under_way_++ == 0) busy_since_ = now;
}

void Profile::call_ends(Clock::time_point now) {
  if (--calls_under_way_ == 0) time_in_calls_ += now - busy_since_;
}

std::vector<std::string> Profile::report() const {
  if (rows_.empty()) return {};
  std::vector<std::string> lines = {"its calls on device buffers, with total times in ms",
                                    table_line("collective", "path", "up to", "calls", "bytes",
                                               "time", "late ranks", "own stream", "transfer")};
  std::set<ScratchReason> reasons;
  Totals all;
  for (auto row = rows_.begin(); row != rows_.end();) {
    const Key& first = row->first;
    const size_t heading = lines.size();
    lines.emplace_back();
    Totals sum;
    for (; row != rows_.end() && line_of(row->first) == line_of(first); ++row) {
      sum.add(row->second);
      reasons.insert(row->first.kind.scratch);
      lines.push_back(detail_line(row->first.kind, row->second));
    }
    lines[heading] = table_line(first, sum);
    all.add(sum);
  }
  reasons.erase(ScratchReason::kNone);
  for (const ScratchReason reason : reasons) {
    const auto [name, cause, remedy] = text_of(reason);
    lines.push_back(std::string("scratch for ") + name + ": " + cause + "; remedy: " + remedy);
  }
  const double wall = milliseconds(wall_time());
  lines.push_back("these calls were under way for " + milliseconds_text(time_in_calls_) + ", " +
                  with_decimals(100 * milliseconds(time_in_calls_) / wall, 1) + "% of the " +
                  with_decimals(wall / 1000, 3) + " s since MPI started; set-up took " +
                  milliseconds_text(all.times.set_up));
  return lines;
}

}  // namespace rondo

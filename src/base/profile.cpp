#include "base/profile.h"

#include <iomanip>
#include <sstream>

#include "base/size_text.h"

namespace rondo {
namespace {

double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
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

}  // namespace

Profile& profile = *new Profile;

std::string name_of(Collective collective, Form form) {
  return (form == Form::kNonblocking ? "i" : "") + std::string(traits_of(collective).name) +
         (form == Form::kPersistent ? "_init" : "");
}

void Profile::add(Collective collective, Form form, uint64_t bytes, const std::string& path,
                  const Times& times) {
  uint64_t bound = bytes == 0 ? 0 : 1;
  while (bound < bytes && bound < kLargestSize) bound *= 2;
  Totals& totals = rows_[{collective, form, bound, path}];
  ++totals.calls;
  totals.bytes += bytes;
  totals.times.peers += times.peers;
  totals.times.stream += times.stream;
  totals.times.transfer += times.transfer;
}

std::vector<std::string> Profile::report() const {
  if (rows_.empty()) return {};
  std::vector<std::string> lines = {"its calls on device buffers, with total times in ms",
                                    table_line("collective", "path", "up to", "calls", "bytes",
                                               "time", "late ranks", "own stream", "transfer")};
  for (const auto& [key, totals] : rows_) {
    const auto& [collective, form, bound, path] = key;
    const auto& [peers, stream, transfer] = totals.times;
    lines.push_back(table_line(name_of(collective, form), path, bytes_text(bound), totals.calls,
                               totals.bytes, milliseconds(peers + stream + transfer),
                               milliseconds(peers), milliseconds(stream), milliseconds(transfer)));
  }
  return lines;
}

}  // namespace rondo

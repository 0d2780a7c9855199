#include "tools/bench/report.h"

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <sstream>
#include <utility>

namespace rondo::bench {
namespace {

constexpr double kMicroseconds = 1e6;
constexpr double kGigabyte = 1e9;
constexpr double kPercent = 100;

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

// Empty where either figure is not known.
std::string ratio(double numerator, double denominator, int decimals) {
  return numerator > 0 && denominator > 0 ? fixed(numerator / denominator, decimals) : "";
}

std::string csv_field(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::ostringstream quoted;
  quoted << std::quoted(text, '"', '"');
  return quoted.str();
}

template <class Numbers>
std::string with_spaces(const Numbers& numbers) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : " ") + std::to_string(number);
  return text;
}

double bus_factor(BusFactor factor, int ranks) {
  const double others = (ranks - 1.0) / ranks;
  if (factor == BusFactor::kOne) return 1;
  return factor == BusFactor::kOthers ? others : 2 * others;
}

}  // namespace

Report::Report(std::ostream& out, const Options& options, Hardware hardware, bool has_counters)
    : out_(out), options_(options), hardware_(std::move(hardware)), has_counters_(has_counters) {}

std::vector<Report::Field> Report::fields(const Point& point,
                                          const Measurement& measurement) const {
  const Collective& collective = *point.collective;
  const Activity& activity = measurement.activity;
  const double seconds = measurement.seconds;
  const auto bytes = static_cast<double>(point.bytes);
  const double bus_bytes = bytes * bus_factor(collective.bus_factor, point.shape.ranks);
  // What the GPUs could have read and written in that time by copying.
  const double capacity =
      seconds * hardware_.copy_rate * (collective.is(kLocal) ? 1 : hardware_.gpus);
  const double all_capacity = capacity * static_cast<double>(measurement.calls);
  // What their links to the host could have carried; a host rank uses at most one.
  const auto host_ranks = static_cast<int>(options_.host_ranks.size());
  const double pcie_capacity = seconds * hardware_.pcie_rate * std::min(host_ranks, hardware_.gpus);
  const double contiguous_seconds = collective.is(kSubarrays) ? contiguous_seconds_ : 0;

  const int on_gpu = hardware_.gpus > 0 ? 1 : 0;
  const int counted = has_counters_ ? 1 : 0;
  const int overlaps = options_.measures_overlap() ? 1 : 0;
  const int has_subarrays = point.shape.edge != 0 ? 1 : 0;
  const int wired = options_.wire_limit && hardware_.nodes > 1 ? 1 : 0;
  const int path_width = options_.uses_stream() || collective.is(kPointToPoint) ? 15 : 6;
  const WireLimit& wire = measurement.wire;
  return {
      {"collective", -20, std::string(collective.name)},
      {"form", -11, std::string(name_of(point.form))},
      {"buffers", 0, std::string(name_of(options_.residency))},
      {"allocator", 0,
       options_.residency != Residency::kHost ? std::string(name_of(options_.allocator)) : ""},
      {"ranks", 0, std::to_string(point.shape.ranks)},
      {"nodes", 0, std::to_string(hardware_.nodes)},
      {"size", options_.halo_messages != 0 ? 10 : 0, std::to_string(point.size)},
      {"bytes", 10, std::to_string(point.bytes)},
      {"count", 9, std::to_string(point.shape.block)},
      {"type", 0, std::string(options_.type->name)},
      {"op", 0, collective.is(kReduces) ? std::string(options_.op->name) : ""},
      {"root", 0, collective.is(kRooted) ? std::to_string(point.shape.root) : ""},
      {"in_place", 0, point.shape.in_place ? "1" : "0"},
      {"calls", 7, std::to_string(measurement.calls)},
      {"time_us", 11, fixed(seconds * kMicroseconds, 3)},
      {"algbw_gbs", 9, ratio(bytes, seconds * kGigabyte, 3)},
      {"busbw_gbs", 9, ratio(bus_bytes, seconds * kGigabyte, 3)},
      {"wrong", 6, std::to_string(measurement.wrong)},
      {"x_floor", 8 * on_gpu, ratio(seconds, hardware_.launch_floor, 2)},
      {"least_bytes", 0, std::to_string(measurement.least_bytes)},
      {"copy_pct", 8 * on_gpu,
       ratio(kPercent * static_cast<double>(measurement.least_bytes), capacity, 1)},
      {"plan_pct", 8 * on_gpu * counted,
       ratio(kPercent * static_cast<double>(activity.bytes_moved), all_capacity, 1)},
      {"wire_bytes", 0, wire.bytes > 0 ? std::to_string(wire.bytes) : ""},
      {"wire_us", 11 * wired, ratio(wire.seconds * kMicroseconds, 1, 3)},
      {"wire_pct", 8 * wired, ratio(kPercent * wire.seconds, seconds, 1)},
      {"overlap_pct", 11 * overlaps,
       measurement.overlap ? fixed(kPercent * *measurement.overlap, 1) : ""},
      {"contiguous_pct", 14 * has_subarrays, ratio(kPercent * contiguous_seconds, seconds, 1)},
      {"path", -path_width * counted, activity.paths},
      {"algorithm", -9 * on_gpu * counted, activity.algorithms},
      {"floor_us", 0, ratio(hardware_.launch_floor * kMicroseconds, 1, 3)},
      {"copy_gbs", 0, ratio(hardware_.copy_rate, kGigabyte, 1)},
      {"gpus", 0, std::to_string(hardware_.gpus)},
      {"gpu", 0, hardware_.gpu_name},
      {"mpi", 0, hardware_.mpi_name},
      {"first_us", 0, fixed(measurement.first_seconds * kMicroseconds, 3)},
      {"rotate", 0, std::to_string(options_.buffer_sets)},
      {"after_kernel", 0, options_.after_kernel ? "1" : "0"},
      {"offsets", 0, with_spaces(options_.offsets)},
      {"alone_us", options_.paired || options_.paired_nccl ? 11 : 0,
       ratio(measurement.alone_seconds * kMicroseconds, 1, 3)},
      {"gpu_in_use", 0, options_.gpu_in_use ? "1" : "0"},
      {"library", 0, options_.nccl ? "nccl" : "mpi"},
      {"nccl_version", 0, options_.loads_nccl() ? nccl::library().version : ""},
      {"host_ranks", 0, with_spaces(options_.host_ranks)},
      {"pcie_bytes", 0, host_ranks > 0 ? std::to_string(measurement.pcie_bytes) : ""},
      {"pcie_gbs", host_ranks > 0 ? 8 : 0, ratio(hardware_.pcie_rate, kGigabyte, 3)},
      {"pcie_pct", host_ranks > 0 ? 8 : 0,
       ratio(kPercent * static_cast<double>(measurement.pcie_bytes), pcie_capacity, 1)},
      {"kernel_us", options_.overlap_kernel ? 11 : 0,
       ratio(measurement.kernel_seconds * kMicroseconds, 1, 3)},
      {"messages", 0, options_.halo_messages != 0 ? std::to_string(options_.halo_messages) : ""},
      {"waited", options_.beside_kernel() ? 6 : 0,
       options_.beside_kernel() ? std::to_string(measurement.waited) : ""},
      {"move_buffers", 0, options_.move_buffers ? "1" : "0"},
      {"own_operator", 0, options_.own_operator ? "1" : "0"},
  };
}

void Report::print(const std::vector<Field>& row) const {
  std::ostringstream line;
  for (const Field& field : row) {
    const bool is_first = &field == row.data();
    if (options_.csv) {
      line << (is_first ? "" : ",") << csv_field(field.text);
    } else if (field.width != 0) {
      line << (is_first ? "" : " ") << (field.width < 0 ? std::left : std::right)
           << std::setw(std::abs(field.width)) << (field.text.empty() ? "-" : field.text);
    }
  }
  out_ << line.str() << '\n' << std::flush;
}

void Report::print_heading(const Point& first) {
  if (std::exchange(has_heading_, true) && options_.csv) return;
  if (!options_.csv) {
    out_ << "# " << (options_.nccl ? "NCCL " + nccl::library().version + " under " : "")
         << hardware_.mpi_name << (has_counters_ ? " with" : " without") << " Rondo, "
         << first.shape.ranks << " ranks"
         << (hardware_.nodes > 1 ? " on " + std::to_string(hardware_.nodes) + " nodes, " : ", ")
         << name_of(options_.residency) << " buffers"
         << (options_.allocator != Allocator::kMalloc
                 ? " (" + std::string(name_of(options_.allocator)) + "), "
                 : ", ")
         << options_.type->name << ' ' << options_.op->name
         << (options_.own_operator ? " by the program's operator" : "") << ", root "
         << options_.root
         << (options_.offsets != Options{}.offsets ? ", offsets " + with_spaces(options_.offsets)
                                                   : "")
         << (options_.host_ranks.empty() ? "" : ", host ranks " + with_spaces(options_.host_ranks))
         << (options_.buffer_sets > 1 ? ", rotating" : "")
         << (options_.after_kernel ? ", after a kernel" : "")
         << (options_.overlap_kernel ? ", beside a kernel" : "")
         << (options_.beside_kernel() ? ", while a kernel is held" : "")
         << (options_.move_buffers ? ", moving" : "")
         << (options_.halo_messages != 0
                 ? ", " + std::to_string(options_.halo_messages) + " messages"
                 : "")
         << (options_.gpu_in_use ? ", with the GPU in use" : "")
         << (options_.in_place ? ", in place\n" : "\n");
    if (hardware_.gpus > 0) {
      out_ << "# " << hardware_.gpus << " x " << hardware_.gpu_name << ", launch floor "
           << fixed(hardware_.launch_floor * kMicroseconds, 2) << " us, copy rate "
           << fixed(hardware_.copy_rate / kGigabyte, 1) << " GB/s\n";
    }
  }
  std::vector<Field> names = fields(first, {});
  for (Field& field : names) field.text = field.name;
  print(names);
}

void Report::print_row(const Point& point, const Measurement& measurement) {
  print(fields(point, measurement));
  if (!point.collective->is(kSubarrays)) contiguous_seconds_ = measurement.seconds;
}

}  // namespace rondo::bench

#include "topo/sysfs.h"

#include <algorithm>
#include <fstream>
#include <locale>

namespace rondo::topo {
namespace {

constexpr double kBitsPerByte = 8;

std::string port_folder(const std::string& nic, int port) {
  return "infiniband/" + nic + "/ports/" + std::to_string(port) + "/";
}

// What the line code of each generation leaves for data.
double payload_share(double gigatransfers) {
  if (gigatransfers < 8) return 8.0 / 10;
  return gigatransfers < 64 ? 128.0 / 130 : 242.0 / 256;
}

}  // namespace

template <class Value>
Value SysfsDevice::first_word_of(const std::string& file) const {
  Value value{};
  if (folder_.empty()) return value;
  std::ifstream in(folder_ + file);
  in.imbue(std::locale::classic());
  in >> value;
  return value;
}

double SysfsDevice::pcie_rate(const SysfsDevice& bridge) const {
  const double gigatransfers = std::min(first_word_of<double>("max_link_speed"),
                                        bridge.first_word_of<double>("max_link_speed"));
  const auto lanes = first_word_of<double>("current_link_width");
  return gigatransfers * payload_share(gigatransfers) * lanes / kBitsPerByte;
}

// The file reads "400 Gb/sec (4X NDR)".
double SysfsDevice::port_rate(const std::string& nic, int port) const {
  return first_word_of<double>(port_folder(nic, port) + "rate") / kBitsPerByte;
}

std::string SysfsDevice::link_layer(const std::string& nic, int port) const {
  return first_word_of<std::string>(port_folder(nic, port) + "link_layer");
}

}  // namespace rondo::topo

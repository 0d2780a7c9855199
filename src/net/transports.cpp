#include "net/transports.h"

#include <algorithm>
#include <cstdio>
#include <sstream>

namespace rondo::net {
namespace {

bool is_rdma(const std::string& transport) {
  const std::string family = transport.substr(0, transport.find('_'));
  const auto families = {"rc", "dc", "ud", "srd", "ugni"};
  return std::find(families.begin(), families.end(), family) != families.end();
}

}  // namespace

// A line reads "#  resource 2  :  md 1  dev 1  flags -- rc_mlx5/mlx5_0:1". The flag 'a' marks a
// transport that only sets up connections for others.
Transports::Transports(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    unsigned domain = 0;
    char flag = 0;
    char transport[32] = "";
    char device[64] = "";
    // NOLINTNEXTLINE(cert-err34-c): the number has two digits
    const int fields =
        sscanf(line.c_str(), "# resource %*u : md %2u dev %*u flags %c%*s %31[^/]/%63s", &domain,
               &flag, transport, device);
    if (fields != 4 || flag == 'a' || domain >= 64) continue;
    if (is_rdma(transport)) entries_.push_back({Kind::kRdma, device, domain});
    if (transport == std::string("tcp")) entries_.push_back({Kind::kTcp, device, domain});
  }
}

std::vector<std::string> Transports::devices(Kind kind) const {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (entry.kind == kind && std::count(names.begin(), names.end(), entry.device) == 0)
      names.push_back(entry.device);
  }
  return names;
}

bool Transports::rdma_is_within(uint64_t domains) const {
  const auto is_left_out = [&](const Entry& entry) {
    return entry.kind == Kind::kRdma && (domains >> entry.domain & 1) == 0;
  };
  return !rdma_ports().empty() && std::none_of(entries_.begin(), entries_.end(), is_left_out);
}

}  // namespace rondo::net

// The transports and devices that a UCX context has.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rondo::net {

class Transports {
 public:
  Transports() = default;
  // From what ucp_context_print_info() writes, which is UCX's only way to tell. What is not
  // understood counts as absent.
  explicit Transports(const std::string& text);

  // Those that lead to other nodes, each once.
  std::vector<std::string> rdma_ports() const { return devices(Kind::kRdma); }
  std::vector<std::string> tcp_interfaces() const { return devices(Kind::kTcp); }
  bool has_only_tcp() const { return rdma_ports().empty() && !tcp_interfaces().empty(); }
  bool leave_the_node() const { return !entries_.empty(); }

  // Whether there are RDMA ports, and these memory domains, a bit for each, include all of theirs.
  bool rdma_is_within(uint64_t domains) const;

 private:
  enum class Kind : uint8_t { kRdma, kTcp };
  struct Entry {
    Kind kind;
    std::string device;
    unsigned domain;
  };

  std::vector<std::string> devices(Kind kind) const;

  std::vector<Entry> entries_;
};

}  // namespace rondo::net

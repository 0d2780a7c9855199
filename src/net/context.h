// A UCX context with the site's settings and, where those leave it open, Rondo's choice of ports.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "net/transports.h"

struct ucp_context;

namespace rondo::net {

class Context {
 public:
  // Who chose the network devices.
  enum class Chooser : uint8_t { kSite, kRondo, kUcx };

  // `ports` are separated by commas; UCX chooses if there are none, or if it cannot use them.
  // `peers` is how many there may be. Throws NeedsFallback.
  Context(const std::string& ports, size_t peers);

  ucp_context* handle() const { return handle_.get(); }
  const Transports& transports() const { return transports_; }
  // Whether UCX can copy it, which says nothing of the NICs.
  bool supports_cuda() const { return supports_cuda_; }
  Chooser chooser() const { return chooser_; }
  // The devices, and why those.
  std::string describe_devices() const;

 private:
  void open(const std::string& ports, size_t peers);

  std::unique_ptr<ucp_context, void (*)(ucp_context*)> handle_;
  Transports transports_;
  bool supports_cuda_ = false;
  Chooser chooser_ = Chooser::kUcx;
  std::string refused_ports_;
};

}  // namespace rondo::net

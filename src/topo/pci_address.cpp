#include "topo/pci_address.h"

#include <charconv>
#include <cstdio>

namespace rondo::topo {

std::optional<PciAddress> PciAddress::parse(const std::string& text) {
  const char* next = text.c_str();
  const char* const end = next + text.size();
  const auto read = [&](auto& field, char separator) {
    const auto [stop, error] = std::from_chars(next, end, field, 16);
    next = stop + 1;
    return error == std::errc() && *stop == separator;
  };
  PciAddress address = {};
  uint8_t function = 0;
  const bool valid = read(address.domain, ':') && read(address.bus, ':') &&
                     read(address.device, '.') && read(function, '\0');
  return valid ? std::optional(address) : std::nullopt;
}

std::string to_string(PciAddress address) {
  char text[sizeof "0000:00:00.0"];
  snprintf(text, sizeof text, "%04x:%02x:%02x.0", address.domain, address.bus, address.device);
  return text;
}

}  // namespace rondo::topo

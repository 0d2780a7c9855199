// Where a card is plugged in. All functions of a card have the same address.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rondo::topo {

struct PciAddress {
  uint16_t domain;
  uint8_t bus;
  uint8_t device;

  // Reads "0000:3B:00.0", as cuDeviceGetPCIBusId writes it. Empty if the text is anything else.
  static std::optional<PciAddress> parse(const std::string& text);

  constexpr uint32_t packed() const { return uint32_t{domain} << 16 | uint32_t{bus} << 8 | device; }
};

constexpr bool operator==(PciAddress a, PciAddress b) { return a.packed() == b.packed(); }
constexpr bool operator!=(PciAddress a, PciAddress b) { return !(a == b); }

// "0000:3b:00.0", as lspci and lstopo write it.
std::string to_string(PciAddress address);

}  // namespace rondo::topo

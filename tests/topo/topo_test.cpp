// The machines have their GPUs on buses 0x10, 0x20, ... 0x80, like the simulated driver. Tests
// number them 0 to 7 in that order. 'lstopo -i FILE' draws a machine.
#include <gtest/gtest.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>

#include "topo/islands.h"
#include "topo/machine.h"

namespace rondo::topo {
namespace {

using Numbers = std::vector<int>;
using Names = std::vector<std::string>;

const Numbers kEight = {0, 1, 2, 3, 4, 5, 6, 7};

Machine machine_named(const std::string& name) { return Machine(RONDO_MACHINES + name + ".xml"); }

PciAddress address_of(int gpu) { return {0, static_cast<uint8_t>(0x10 * (gpu + 1)), 0}; }

template <class Query>
auto for_each_gpu(Query query) {
  std::vector<decltype(query(PciAddress()))> answers;
  for (const int gpu : kEight) answers.push_back(query(address_of(gpu)));
  return answers;
}

std::vector<uint64_t> positions_on(const Machine& machine) {
  return for_each_gpu([&](PciAddress gpu) { return machine.position_of(gpu); });
}

Names nics_on(const Machine& machine) {
  return for_each_gpu([&](PciAddress gpu) { return machine.nic_for(gpu); });
}

Numbers numa_nodes_on(const Machine& machine) {
  return for_each_gpu([&](PciAddress gpu) {
    return static_cast<int>(machine.location_of(gpu).numa_node.value_or(-1));
  });
}

// The GPUs of each group reach each other. As the driver has it, none is its own peer.
Reach linked(size_t gpus, const std::vector<Numbers>& groups) {
  Reach reach(gpus, std::vector<bool>(gpus));
  for (const Numbers& group : groups) {
    for (const int a : group) {
      for (const int b : group) reach[a][b] = a != b;
    }
  }
  return reach;
}

bool is_ring(const Numbers& order, const Reach& reach) {
  if (std::set(order.begin(), order.end()).size() != reach.size()) return false;
  for (size_t i = 0; i < order.size(); ++i) {
    if (!reach[order[(i + 1) % order.size()]][order[i]]) return false;
  }
  return order.size() == reach.size();
}

TEST(PciAddress, ReadsWhatTheDriverWrites) {
  EXPECT_EQ(PciAddress::parse("0000:3B:00.0"), (PciAddress{0, 0x3b, 0}));
  EXPECT_EQ(PciAddress::parse("0000A1F9:e2:1f.0"), (PciAddress{0xa1f9, 0xe2, 0x1f}));
  EXPECT_EQ(to_string({0xa1f9, 0xe2, 3}), "a1f9:e2:03.0");
  for (const char* text : {"", "3B:00.0", "0000:3B:00", "0000:3B:00.", "0000:13B:00.0",
                           "10000:3B:00.0", "0000:3G:00.0", "0000:-3:00.0", "0000:3B:00.0 "}) {
    EXPECT_FALSE(PciAddress::parse(text)) << text;
  }
}

// Four NUMA nodes, each with a PCIe switch that holds two GPUs and two NICs. A ninth NIC and the
// NVSwitches, which are NVIDIA's too, have host bridges of their own.
TEST(Machine, NvSwitch) {
  const Machine machine = machine_named("nvswitch");
  const Reach reach = linked(8, {kEight});
  EXPECT_EQ(islands_of(reach), Numbers(8, 0));
  EXPECT_EQ(ring_order(positions_on(machine), reach), (Numbers{2, 3, 0, 1, 6, 7, 4, 5}));
  EXPECT_EQ(numa_nodes_on(machine), (Numbers{1, 1, 0, 0, 3, 3, 2, 2}));
  EXPECT_EQ(nics_on(machine), (Names{"mlx5_0:1", "mlx5_1:1", "mlx5_2:1", "mlx5_3:1", "mlx5_4:1",
                                     "mlx5_5:1", "mlx5_6:1", "mlx5_7:1"}));
  EXPECT_EQ(machine.nic_for({0, 0xc3, 0}), "");
}

// Socket 0 has GPUs 0 and 1 on a switch and 4 and 5 on root ports; socket 1 has 2 and 3 on one
// switch and 6 and 7 on another. A ring in address order would cross between them four times.
TEST(Machine, TwoSocketsOrder) {
  const Machine machine = machine_named("two_sockets");
  const Numbers by_socket = {0, 1, 4, 5, 2, 3, 6, 7};
  EXPECT_EQ(ring_order(positions_on(machine), linked(8, {kEight})), by_socket);
  EXPECT_EQ(ring_order(positions_on(machine), linked(8, {{0, 1}, {2, 3}, {6, 7}})), by_socket);
  EXPECT_EQ(numa_nodes_on(machine), (Numbers{0, 0, 1, 1, 0, 0, 1, 1}));
  EXPECT_EQ(machine.location_of(address_of(1)).pcie_switch, (PciAddress{0, 0x0d, 0}));
  EXPECT_EQ(machine.location_of(address_of(2)).pcie_switch, (PciAddress{0, 0x2d, 0}));
  EXPECT_FALSE(machine.location_of(address_of(4)).pcie_switch);
}

// Socket 0 has one NIC, whose first port is down. On socket 1 mlx5_0, next to GPUs 2 and 3, is not
// up; mlx5_1 and mlx5_2 are one card and mlx5_3 is another.
TEST(Machine, TwoSocketsNics) {
  const Machine machine = machine_named("two_sockets");
  EXPECT_EQ(nics_on(machine), (Names{"mlx4_0:2", "mlx4_0:2", "mlx5_1:1", "mlx5_3:1", "mlx4_0:2",
                                     "mlx4_0:2", "mlx5_2:1", "mlx5_3:1"}));
  Names down;
  for (const Nic& nic : machine.nics()) {
    if (!nic.up) down.push_back(nic.name);
  }
  EXPECT_EQ(down, (Names{"mlx4_0:1", "mlx5_0:1"}));
}

// Even GPUs are on socket 0 and odd ones on socket 1, with both NICs, whose state is not told.
// GPU 7 shares a host bridge with mlx5_0.
TEST(Machine, TwoIslands) {
  const Machine machine = machine_named("two_islands");
  const Reach by_socket = linked(8, {{0, 2, 4, 6}, {1, 3, 5, 7}});
  EXPECT_EQ(islands_of(by_socket), (Numbers{0, 1, 0, 1, 0, 1, 0, 1}));
  EXPECT_EQ(ring_order(positions_on(machine), by_socket), (Numbers{0, 2, 4, 6, 1, 3, 5, 7}));
  const Reach across_sockets = linked(8, {{0, 1, 2, 3}, {4, 5, 6, 7}});
  EXPECT_EQ(ring_order(positions_on(machine), across_sockets), (Numbers{0, 2, 1, 3, 4, 6, 5, 7}));

  const Names nics = nics_on(machine);
  EXPECT_EQ(nics[7], "mlx5_0:1");
  EXPECT_EQ(std::count(nics.begin(), nics.end(), "mlx5_0:1"), 4);
  EXPECT_EQ(std::count(nics.begin(), nics.end(), "mlx5_1:1"), 4);
}

// Socket 0 has GPUs 0 and 1, an Ethernet card, a slow InfiniBand one, and a fast one on a subnet of
// its own. Socket 1 has GPUs 2 and 3 and four fast InfiniBand cards.
TEST(Machine, PassesOverNearPortsThatAreSlowOrOnAnotherFabric) {
  using Fitness = Nic::Fitness;
  const Machine machine = machine_named("mixed_fabrics");
  std::vector<Fitness> found;
  for (const Nic& nic : machine.nics()) found.push_back(nic.fitness);
  EXPECT_EQ(found, (std::vector{Fitness::kOtherFabric, Fitness::kSlow, Fitness::kOtherFabric,
                                Fitness::kFit, Fitness::kFit, Fitness::kFit, Fitness::kFit}));
  EXPECT_EQ(nics_on(machine),
            (Names{"mlx5_3:1", "mlx5_4:1", "mlx5_5:1", "mlx5_6:1", "", "", "", ""}));
  EXPECT_EQ(machine.ports_for(address_of(0)).at(0).rate, 64);
  EXPECT_EQ(machine.pcie_rate_of(address_of(1)), 32);
  EXPECT_EQ(machine.pcie_rate_of(address_of(4)), 0);
}

TEST(Machine, ANodesOnlyRankTakesAllEquallyNearPorts) {
  const Machine machine = machine_named("nvswitch");
  EXPECT_EQ(names_of(machine.ports_for(address_of(2))), "mlx5_2:1");
  EXPECT_EQ(names_of(machine.ports_for(address_of(2), true)), "mlx5_2:1,mlx5_3:1");
}

TEST(Machine, DirectPathsStayInsideAPcieSwitchOrACoherentSocket) {
  const Machine machine = machine_named("two_sockets");
  EXPECT_TRUE(machine.has_direct_path(address_of(0), "mlx4_0:2", false));
  EXPECT_FALSE(machine.has_direct_path(address_of(4), "mlx4_0:2", false));
  EXPECT_FALSE(machine.has_direct_path(address_of(6), "mlx5_0:1", false));
  EXPECT_TRUE(machine.has_direct_path(address_of(4), "mlx4_0:2", true));
  EXPECT_FALSE(machine.has_direct_path(address_of(4), "mlx5_1:1", true));
  EXPECT_FALSE(machine.has_direct_path(address_of(0), "no_such_port", true));
}

// The machine with mixed fabrics, with files such as Linux writes.
class WithSysfs : public testing::Test {
 protected:
  ~WithSysfs() override { std::filesystem::remove_all(root_); }

  void write(const std::string& device, const std::string& file, const std::string& text) const {
    const std::filesystem::path path = root_ + "/bus/pci/devices/0000:" + device + "/" + file;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }

  // One for each of mlx5_0 to mlx5_6.
  void write_ports(const std::string& file, const Names& texts) const {
    const Names buses = {"22", "24", "26", "42", "44", "46", "48"};
    for (size_t nic = 0; nic < buses.size(); ++nic) {
      write(buses[nic] + ":00.0", "infiniband/mlx5_" + std::to_string(nic) + "/ports/1/" + file,
            texts.at(nic));
    }
  }

  void write_gigabits(const Numbers& rates) const {
    Names texts;
    for (const int rate : rates) texts.push_back(std::to_string(rate) + " Gb/sec (4X NDR)");
    write_ports("rate", texts);
  }

  Machine machine() const { return Machine(RONDO_MACHINES "mixed_fabrics.xml", root_); }

  const std::string root_ = testing::TempDir() + "sysfs-" + std::to_string(getpid());
};

TEST_F(WithSysfs, APortsRateIsItsOwnOrItsCardsIfThatIsLower) {
  write_gigabits({25, 400, 400, 400, 100, 100, 100});
  const Machine found = machine();
  EXPECT_EQ(found.nics()[0].rate, 3.125);
  EXPECT_EQ(found.nics()[1].rate, 16);
  EXPECT_EQ(found.nics()[3].rate, 50);
  EXPECT_EQ(nics_on(found),
            (Names{"mlx5_3:1", "mlx5_3:1", "mlx5_3:1", "mlx5_3:1", "", "", "", ""}));
}

// Ethernet has 3 + 4 x 50 GB/s, against InfiniBand's 50 on one subnet and 12.5 on the other.
TEST_F(WithSysfs, TheFabricWithMostBandwidthMayBeEthernet) {
  write_gigabits({25, 100, 400, 400, 400, 400, 400});
  write_ports("link_layer", {"Ethernet", "InfiniBand", "InfiniBand", "Ethernet", "Ethernet",
                             "Ethernet", "Ethernet"});
  const Machine found = machine();
  EXPECT_EQ(found.nics()[0].fitness, Nic::Fitness::kSlow);
  EXPECT_EQ(found.nics()[2].fitness, Nic::Fitness::kOtherFabric);
  EXPECT_EQ(found.ports_for(address_of(0)).at(0).fabric.link_layer, LinkLayer::kEthernet);
}

// Socket 0's GPUs now have mlx5_1, which leaves socket 1's four ports to its two GPUs.
TEST_F(WithSysfs, GpusShareOutThePortsThatAreLeftOver) {
  write_gigabits({25, 100, 100, 100, 100, 100, 100});
  const Machine found = machine();
  const Names ports = for_each_gpu([&](PciAddress gpu) { return names_of(found.ports_for(gpu)); });
  EXPECT_EQ(ports, (Names{"mlx5_1:1", "mlx5_1:1", "mlx5_3:1,mlx5_5:1", "mlx5_4:1,mlx5_6:1", "", "",
                          "", ""}));
}

// hwloc saw GPU 0 idle, at 4 GB/s. It is of PCIe 5 in a slot of PCIe 4, which carries 31.5 GB/s.
TEST_F(WithSysfs, AGpusRateIsThatOfItsLinkUnderLoad) {
  write("10:00.0", "max_link_speed", "32.0 GT/s PCIe");
  write("10:00.0", "current_link_width", "16");
  write("0f:01.0", "max_link_speed", "16.0 GT/s PCIe");
  EXPECT_NEAR(machine().pcie_rate_of(address_of(0)), 31.5, 0.05);
}

TEST(Machine, IsNeutralWithoutInformation) {
  for (const std::string name : {"no_pci", "no_such_file"}) {
    const Machine machine = machine_named(name);
    EXPECT_EQ(machine.loaded(), name == "no_pci");
    EXPECT_EQ(ring_order(positions_on(machine), linked(8, {kEight})), kEight);
    EXPECT_EQ(nics_on(machine), Names(8));
    EXPECT_EQ(numa_nodes_on(machine), Numbers(8, -1));
    EXPECT_TRUE(machine.nics().empty());
  }
}

TEST(Machine, UnknownGpusSortLast) {
  const Machine machine = machine_named("nvswitch");
  EXPECT_LT(machine.position_of(address_of(5)), machine.position_of({0, 0, 1}));
  EXPECT_LT(machine.position_of({0, 0xff, 0}), machine.position_of({1, 0, 0}));
}

TEST(Machine, HereFollowsTheEnvironment) {
  setenv("HWLOC_XMLFILE", RONDO_MACHINES "nvswitch.xml", 1);
  EXPECT_EQ(Machine::here().nic_for(address_of(5)), "mlx5_5:1");
  unsetenv("HWLOC_XMLFILE");
}

TEST(Machine, DiscoversTheRealOne) { EXPECT_TRUE(Machine("").loaded()); }

TEST(Machine, PlacesPages) {
  const auto bytes = static_cast<size_t>(getpagesize());
  void* page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int policy = 0;
  unsigned long nodes[64] = {};
  const auto ask = [&] {
    return syscall(SYS_get_mempolicy, &policy, nodes, 8 * sizeof nodes, page, MPOL_F_ADDR) == 0;
  };
  if (!ask()) GTEST_SKIP() << "this process may not use memory policies";
  // hwloc binds memory only if told that the file describes this system.
  setenv("HWLOC_THISSYSTEM", "1", 1);
  const Machine machine = machine_named("one_numa_node");
  unsetenv("HWLOC_THISSYSTEM");

  machine.place_near(address_of(1), page, bytes);
  ASSERT_TRUE(ask());
  EXPECT_EQ(policy, MPOL_DEFAULT);
  machine.place_near(address_of(0), page, bytes);
  ASSERT_TRUE(ask());
  EXPECT_NE(policy, MPOL_BIND);
  EXPECT_EQ(nodes[0], 1U);
  munmap(page, bytes);
}

TEST(Islands, NeedLinksBothWays) {
  Reach reach = linked(3, {{0, 1, 2}});
  reach[1][0] = reach[1][2] = false;
  EXPECT_EQ(islands_of(reach), (Numbers{0, 1, 0}));
}

// Two squares with their diagonals, joined corner to corner. GPU 0's first peer is across.
TEST(Islands, CubeMesh) {
  const Reach reach = linked(8, {{0, 2, 4, 6}, {1, 3, 5, 7}, {0, 1}, {2, 3}, {4, 5}, {6, 7}});
  EXPECT_EQ(islands_of(reach), (Numbers{0, 1, 0, 1, 0, 1, 0, 1}));
  EXPECT_EQ(ring_order({0, 1, 2, 3, 4, 5, 6, 7}, reach), (Numbers{0, 2, 4, 6, 7, 3, 5, 1}));
}

TEST(Ring, HandlesFewGpus) {
  EXPECT_EQ(ring_order({}, {}), Numbers());
  EXPECT_EQ(ring_order({7}, linked(1, {})), Numbers{0});
  EXPECT_EQ(ring_order({7, 3}, linked(2, {{0, 1}})), (Numbers{1, 0}));
}

// One link joins two islands, so there is no ring, and a full search would never end.
TEST(Ring, GivesUp) {
  Numbers all(32);
  std::iota(all.begin(), all.end(), 0);
  const Reach reach =
      linked(32, {{all.begin(), all.begin() + 16}, {all.begin() + 16, all.end()}, {3, 20}});
  EXPECT_EQ(ring_order({all.begin(), all.end()}, reach), all);
}

// Every pattern of one-way links among four GPUs, against a search of all orders.
TEST(Ring, IsFoundWheneverThereIsOne) {
  for (unsigned pattern = 0; pattern < 1U << 12; ++pattern) {
    Reach reach = linked(4, {});
    for (unsigned link = 0; link < 12; ++link) {
      reach[link / 3][(link / 3 + link % 3 + 1) % 4] = (pattern >> link & 1) != 0;
    }
    bool exists = false;
    Numbers order = {0, 1, 2, 3};
    do {
      exists = exists || is_ring(order, reach);
    } while (std::next_permutation(order.begin() + 1, order.end()));
    ASSERT_EQ(is_ring(ring_order({2, 0, 3, 1}, reach), reach), exists) << pattern;

    const Numbers islands = islands_of(reach);
    for (size_t a = 0; a < 4; ++a) {
      for (size_t b = 0; b < 4; ++b) {
        ASSERT_TRUE(a == b || islands[a] != islands[b] || reach[a][b]) << pattern;
      }
    }
  }
}

}  // namespace
}  // namespace rondo::topo

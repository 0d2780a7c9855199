// What Rondo asks of UCX, and how far it relies on it. The real UCX runs on the loopback interface;
// RDMA ports appear only in text such as UCX prints.
#include "net/fabric.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

#include "base/error.h"
#include "net/worker.h"

namespace rondo::net {
namespace {

using Devices = std::vector<std::string>;

const std::string kTcpLines =
    "#     component 1  :  tcp\n"
    "#            md 1  :  component 1  tcp \n"
    "#      resource 0  :  md 0  dev 0  flags -- self/memory\n"
    "#      resource 1  :  md 1  dev 1  flags -- tcp/eth0\n"
    "#      resource 2  :  md 2  dev 2  flags -- cuda_copy/cuda\n"
    "#      resource 3  :  md 3  dev 3  flags a- ud_verbs/mlx5_9:1\n";
const Transports kTcp(kTcpLines);
const Transports kRdma(kTcpLines +
                       "#      resource 9  :  md 4  dev 4  flags -- rc_verbs/mlx5_0:1\n"
                       "#      resource 10 :  md 4  dev 4  flags -- dc_mlx5/mlx5_0:1\n"
                       "#      resource 11 :  md 12 dev 5  flags -- rc_mlx5/mlx5_1:1\n");

TEST(Transports, TellRdmaFromTcp) {
  EXPECT_TRUE(kTcp.has_only_tcp());
  EXPECT_EQ(kTcp.tcp_interfaces(), Devices{"eth0"});
  EXPECT_FALSE(kRdma.has_only_tcp());
  EXPECT_EQ(kRdma.rdma_ports(), (Devices{"mlx5_0:1", "mlx5_1:1"}));
  EXPECT_FALSE(Transports("another format").leave_the_node());
}

TEST(Transports, MemoryIsDirectOnlyIfEveryPortHasIt) {
  EXPECT_TRUE(kRdma.rdma_is_within(0x1014));
  EXPECT_FALSE(kRdma.rdma_is_within(0x0014));
  EXPECT_FALSE(kRdma.rdma_is_within(0x0004));
  EXPECT_FALSE(kTcp.rdma_is_within(UINT64_MAX));
}

GpuDirectFacts ideal_facts(const Transports& transports) {
  return {-1, true, transports, [](const std::string&) { return true; }, [] { return true; }};
}

TEST(GpuDirect, NeedsEveryLinkOfTheChain) {
  EXPECT_TRUE(choose_gpudirect(ideal_facts(kRdma)).from_gpu);
  EXPECT_FALSE(choose_gpudirect(ideal_facts(kTcp)).from_gpu);
  using Flaw = void (*)(GpuDirectFacts&);
  const std::map<std::string, Flaw> flaws = {
      {"coll_rondo_gpudirect is 0", [](GpuDirectFacts& facts) { facts.setting = 0; }},
      {"UCX does not take CUDA memory",
       [](GpuDirectFacts& facts) { facts.ucx_takes_cuda = false; }},
      {"mlx5_1:1 is not on the GPU's PCIe switch",
       [](GpuDirectFacts& facts) {
         facts.has_direct_path = [](const std::string& port) { return port == "mlx5_0:1"; };
       }},
      {"the NICs do not register GPU memory",
       [](GpuDirectFacts& facts) { facts.nics_register = [] { return false; }; }},
      {"the NICs do not register GPU memory (Bad address)", [](GpuDirectFacts& facts) {
         facts.nics_register = []() -> bool {
           throw NeedsFallback(Fallback::k_network, "Bad address");
         };
       }}};
  for (const auto& [reason, spoil] : flaws) {
    GpuDirectFacts facts = ideal_facts(kRdma);
    spoil(facts);
    const GpuDirectChoice choice = choose_gpudirect(facts);
    EXPECT_FALSE(choice.from_gpu) << reason;
    EXPECT_EQ(choice.reason, reason);
  }
}

TEST(GpuDirect, CanBeForcedWhereUcxTakesCudaMemory) {
  GpuDirectFacts facts = ideal_facts(kTcp);
  facts.setting = 1;
  EXPECT_TRUE(choose_gpudirect(facts).from_gpu);
  facts.ucx_takes_cuda = false;
  EXPECT_FALSE(choose_gpudirect(facts).from_gpu);
}

// UCX reads its files once in a process, so each test has its own, with no setting of the caller's.
template <class Body>
void in_new_process(const std::string& ucx_conf, const Body& body) {
  const std::string folder = testing::TempDir() + "ucx-" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  std::ofstream(folder + "/ucx.conf") << "UCX_TLS=tcp,self,sysv\n" << ucx_conf;
  clearenv();
  setenv("UCX_CONFIG_DIR", folder.c_str(), 1);
  setenv("UCX_MODULES", "^cuda,cuda_gdrcopy", 1);
  const std::string outcome = body();
  std::filesystem::remove_all(folder);
  std::cerr << outcome;
  std::_Exit(0);
}

std::string devices_given(const std::string& ports) { return Context(ports, 1).describe_devices(); }

#define EXPECT_OUTCOME(ucx_conf, expression, pattern)                            \
  EXPECT_EXIT(in_new_process(ucx_conf, [&] { return std::string(expression); }), \
              testing::ExitedWithCode(0), pattern)

TEST(UcxContext, TakesRondosPorts) {
  EXPECT_OUTCOME("", devices_given("lo"), "^TCP on lo, as chosen for the GPU$");
}

TEST(UcxContext, PrefersTheDevicesInTheSitesFile) {
  EXPECT_OUTCOME("UCX_NET_DEVICES=lo\n", devices_given("mlx5_0:1"),
                 "^TCP on lo, as UCX_NET_DEVICES is set$");
}

TEST(UcxContext, DoesWithoutPortsThatItCannotUse) {
  EXPECT_OUTCOME("", devices_given("mlx5_0:1"), "^TCP on .*lo.*, as UCX cannot use mlx5_0:1$");
  // With no other transport, the first attempt fails outright.
  EXPECT_OUTCOME("UCX_TLS=tcp\n", devices_given("mlx5_0:1"), "^TCP on .*, as UCX cannot use");
}

std::string objection_given(const Transports& transports,
                            const std::map<std::string, int>& settings) {
  return objection_to_tcp(transports, [&](const char* name) {
    const auto found = settings.find(name);
    return found != settings.end() ? std::optional(found->second) : std::nullopt;
  });
}

TEST(Tcp, YieldsOnlyToAComponentThatCarriesMessages) {
  const std::pair<std::string, int> cm{"pml_cm_free_list_inc", 64};
  const std::pair<std::string, int> ob1{"pml_ob1_free_list_inc", 64};
  EXPECT_EQ(objection_given(kTcp, {cm, {"mtl_psm2_priority", 40}}),
            "UCX has only TCP, where Open MPI has mtl/psm2");
  EXPECT_EQ(objection_given(kTcp, {ob1, {"btl_ofi_mode", 2}}),
            "UCX has only TCP, where Open MPI has btl/ofi");
  EXPECT_EQ(objection_given(kTcp, {ob1, {"btl_ofi_mode", 0}}), "");
  EXPECT_EQ(objection_given(kTcp, {{"btl_usnic_exclusivity", 1024}}), "");
  EXPECT_EQ(objection_given(kRdma, {cm, {"mtl_ofi_priority", 25}}), "");
}

}  // namespace
}  // namespace rondo::net

// The model of the links, on cases worked by hand, and the product's plans in it.
#include <gtest/gtest.h>

#include "model/bound.h"
#include "model/estimate.h"

namespace rondo::model {
namespace {

TEST(Timeline, GivesWhatOneTaskCannotUseToTheOthers) {
  // The first is held to 2 a microsecond by its other link, which leaves 8 for the second. That
  // ends at 10, and the first at 20. The third waits for the second, idles until 15, and then
  // has 8.
  Timeline timeline({10, 2});
  timeline.add();
  timeline.load(0, 40);
  timeline.load(1, 40);
  const Timeline::TaskId second = timeline.add();
  timeline.load(0, 80);
  timeline.order(second, timeline.add(5));
  timeline.load(0, 140);
  // By 20 it has moved 40, and then has the link to itself.
  EXPECT_NEAR(timeline.run(), 30, 1e-3);
  EXPECT_EQ(timeline.bytes(), (std::vector<double>{260, 40}));
}

TEST(Timeline, RefusesTasksThatWaitForEachOther) {
  Timeline timeline({1});
  const Timeline::TaskId first = timeline.add();
  const Timeline::TaskId second = timeline.add();
  timeline.order(first, second);
  timeline.order(second, first);
  EXPECT_THROW(timeline.run(), std::logic_error);
}

constexpr uint64_t kMessage = uint64_t{256} << 20;

// In microseconds, for the whole message.
constexpr double time_at(double gigabytes_per_second) {
  return kMessage / (gigabytes_per_second * 1e3);
}

const Machine& machine_named(const std::string& name) {
  const std::vector<Machine>& all = built_in_machines();
  return *std::find_if(all.begin(), all.end(),
                       [&](const Machine& each) { return each.name == name; });
}

Call call_of(Collective collective, int nodes = 1, Algorithm forced = Algorithm::kAuto) {
  Call call{collective, kMessage, nodes};
  call.preferences.forced = forced;
  return call;
}

Estimate estimate_on(const Machine& machine, const Call& call) {
  return estimate_of(schedule_of(call, machine), machine, call.nodes);
}

TEST(Bounds, AreThoseWorkedByHand) {
  const auto bound_on = [](const char* name, Collective collective, int nodes) {
    return bound_of(call_of(collective, nodes), machine_named(name)).time;
  };
  EXPECT_NEAR(bound_on("nvswitch8", Collective::kAllreduce, 1), 2 * 7 / 8.0 * time_at(450), 0.1);
  EXPECT_NEAR(bound_on("mesh4", Collective::kBcast, 1), time_at(300), 0.1);
  // Each of four GPUs sends half of its buffer to the other socket.
  EXPECT_NEAR(bound_on("pcie8", Collective::kAlltoall, 1), 2 * time_at(25), 0.1);
  // Half of the result comes into a pair over two PCIe links.
  EXPECT_NEAR(bound_on("islands4", Collective::kAllgather, 1), time_at(50) / 2, 0.1);
  EXPECT_NEAR(bound_on("nvswitch8", Collective::kAllreduce, 16), 2 * 15 / 16.0 * time_at(400), 0.1);
  EXPECT_NEAR(bound_on("mesh4", Collective::kReduce, 2), time_at(100), 0.1);
}

TEST(Model, ShowsThatABcastWhichAllPullFromTheRootIsSlow) {
  Machine machine = machine_named("nvswitch8");
  Call call = call_of(Collective::kBcast);
  const plan::Rule direct{plan::Family::kOther, Algorithm::kDirect};
  call.preferences.tuned = {&direct, 1};
  const Estimate estimate = estimate_on(machine, call);
  EXPECT_NEAR(estimate.time, 7 * time_at(450), 1);
  EXPECT_EQ(estimate.busiest, "NVLink out of GPU 0");
}

TEST(Model, ShowsThatAnAlltoallWhichReadsOnePeerAtATimeIsSlow) {
  const Machine& machine = machine_named("mesh4");
  Schedule schedule = schedule_of(call_of(Collective::kAlltoall), machine);
  EXPECT_NEAR(estimate_of(schedule, machine, 1).time, time_at(100) / 4, 10);
  for (plan::Plan& plan : schedule.plans) plan.interleaves = false;
  // Three blocks, one after the other, each over one link.
  EXPECT_NEAR(estimate_of(schedule, machine, 1).time, 3 * time_at(100) / 4, 10);
}

TEST(Model, ShowsThatTwoShotSendsFourMessagesBetweenSockets) {
  const Estimate estimate =
      estimate_on(machine_named("pcie8"), call_of(Collective::kAllreduce, 1, Algorithm::kTwoShot));
  EXPECT_NEAR(estimate.time, 4 * time_at(25), 1);
  EXPECT_EQ(estimate.busiest_bytes, 4.0 * kMessage);
}

double efficiency_on(const Machine& machine, const Call& call) {
  return bound_of(call, machine).time / estimate_on(machine, call).time;
}

class OnEachMachine : public testing::TestWithParam<int> {};

TEST_P(OnEachMachine, LargeCallsComeNearTheBoundAndNeverBeatIt) {
  for (const Machine& machine : built_in_machines()) {
    for (const Collective collective :
         {Collective::kAllreduce, Collective::kReduce, Collective::kBcast, Collective::kAllgather,
          Collective::kReduceScatterBlock, Collective::kAlltoall}) {
      for (const bool mappable : {true, false}) {
        Call call = call_of(collective, GetParam());
        call.mappable = mappable;
        const double efficiency = efficiency_on(machine, call);
        EXPECT_TRUE(efficiency >= 0.85 && efficiency < 1.001)
            << efficiency << " for " << traits_of(collective).name << " on " << machine.name
            << (mappable ? "" : ", unmappable");
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Nodes, OnEachMachine, testing::Values(1, 2, 16));

TEST(Model, FindsEveryNicInUseWhereRanksHaveNoIpc) {
  const Machine& machine = machine_named("nvswitch8");
  Call call = call_of(Collective::kAllreduce, 2);
  call.flat = true;
  // A ring of 16 ranks leaves each node once, with 2 x 15/16 of the message, spread over 8 NICs.
  EXPECT_NEAR(estimate_on(machine, call).busiest_time, 2 * 15 / 16.0 * time_at(400), 1);
}

}  // namespace
}  // namespace rondo::model

// What is particular to calls over UCX. Each suite needs a job of a particular kind.

#include <gtest/gtest.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <set>

#include "harness/check.h"

namespace rondo::test {
namespace {

// 1 MiB, which is the default of coll_rondo_network_min_size.
constexpr int kLargeCount = 1 << 18;

long total_of_all_ranks(long value) {
  must(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD));
  return value;
}

long count_nodes(const Communicator& communicator) {
  bool leads = true;
  for (int lower = 0; lower < communicator.rank(); ++lower) {
    leads = leads && !communicator.share_a_node(lower, communicator.rank());
  }
  return total_of_all_ranks(leads ? 1 : 0);
}

Meter check_over_ucx(const Call& call, const Communicator& communicator) {
  Meter meter = check_data(call, communicator);
  expect_kernel_calls(meter, 1);
  expect_count(meter, "calls_network", 1);
  return meter;
}

// For a job on several nodes with default settings, of which this is the first test.
TEST(Nodes, SmallAndHostCallsLeaveUcxAlone) {
  const Communicator communicator = Communicator::everyone();
  const Meter meter;
  Call on_host("Allreduce", Form::kBlocking, kLargeCount);
  on_host.choices = {all_in(Memory::kHost)};
  check_data(on_host, communicator);
  expect_count(meter, "teams", 0);
  expect_count(check_data(Call("Bcast"), communicator), "fallback_nodes", 1);
  for (const Form form : kForms) {
    const Meter small = check_data(Call("Allreduce", form), communicator);
    expect_count(small, "fallback_nodes", 1);
    expect_count(small, "asks", 0);
  }
  for (const char* counter : {"endpoints", "registrations"}) expect_count(meter, counter, 0);
}

// The small calls share a key with the large ones until the ranks know that they span nodes. Rank 0
// repeats its arguments and the others do not, so only it passes them on from memory.
TEST(Nodes, SmallHostCallsKeepInStepWhenTheNodesAreFound) {
  const Communicator communicator = Communicator::everyone();
  std::vector<int> numbers(8192);
  const auto broadcast = [&](int times) {
    MPI_Datatype type = MPI_INT;
    if (world_rank() != 0) must(MPI_Type_dup(MPI_INT, &type));
    for (int i = 0; i < times; ++i) {
      must(MPI_Bcast(numbers.data(), static_cast<int>(numbers.size()), type, 0,
                     communicator.handle()));
    }
    if (world_rank() != 0) must(MPI_Type_free(&type));
  };
  broadcast(18);
  check_over_ucx(Call("Allreduce", Form::kBlocking, kLargeCount), communicator);
  broadcast(5);
  for (int i = 0; i < 16; ++i)
    check_data(Call("Bcast", Form::kBlocking, kLargeCount), communicator);
  check_over_ucx(Call("Bcast", Form::kBlocking, kLargeCount), communicator);
}

TEST(Nodes, ALargeAllreduceSendsNoMoreThanItMust) {
  const Communicator communicator = Communicator::everyone();
  const Meter meter = check_over_ucx(Call("Allreduce", Form::kBlocking, kLargeCount), communicator);
  const long bytes = total_of_all_ranks(meter["bytes_sent"]);
  EXPECT_EQ(bytes, 2 * (count_nodes(communicator) - 1) * kLargeCount * 4);
  const long direct = setting("RONDO_TEST_GPUDIRECT", 0) != 0 ? bytes : 0;
  EXPECT_EQ(total_of_all_ranks(meter["bytes_sent_gpudirect"]), direct);
}

TEST(Nodes, EndpointsAndRegistrationsServeLaterCallsAndCommunicators) {
  const Call call("Allreduce", Form::kBlocking, kLargeCount);
  check_over_ucx(call, Communicator::everyone());
  const Meter meter = check_over_ucx(call, Communicator::everyone());
  for (const char* counter : {"endpoints", "registrations"}) expect_count(meter, counter, 0);
}

TEST(Nodes, EveryCollectiveOfManyChunks) {
  const Communicator plain = Communicator::everyone();
  const Communicator graph = irregular_graph();
  for (Call call : all_calls()) {
    if (call.collective->route == Route::kLocal || call.form == Form::kNonblocking) continue;
    call.count = 140001;
    check_over_ucx(call, suitable(*call.collective, plain, graph));
  }
}

// For a job with several ranks on each node, which work together.
TEST(Nodes, MemoryThatCannotBeMappedIsRelayedAndCrossesTheNetworkNoMoreOften) {
  const Communicator communicator = Communicator::everyone();
  const long nodes = count_nodes(communicator);
  const auto of_stream_ordered = [](const char* name, Form form, int count) {
    Call call(name, form, count);
    call.choices = {all_in(Memory::kAsync)};
    return call;
  };
  for (const Form form : kForms) {
    const Meter meter =
        check_over_ucx(of_stream_ordered("Allreduce", form, kLargeCount), communicator);
    EXPECT_EQ(total_of_all_ranks(meter["bytes_sent"]), 2 * (nodes - 1) * kLargeCount * 4);
  }
  for (const char* name : {"Bcast", "Reduce", "Allgatherv", "Reduce_scatter"}) {
    const Meter meter =
        check_over_ucx(of_stream_ordered(name, Form::kBlocking, kLargeCount + 1), communicator);
    EXPECT_GT(total_of_all_ranks(meter["calls_scratch"]), 0) << name;
  }
}

// For a job on two nodes, each with two pairs of GPUs that NVLink joins.
TEST(NodesOfIslands, EachIslandCountsAsANode) {
  const Meter meter =
      check_over_ucx(Call("Allreduce", Form::kBlocking, kLargeCount), Communicator::everyone());
  EXPECT_EQ(total_of_all_ranks(meter["bytes_sent"]), 2L * (4 - 1) * kLargeCount * 4);
}

// For a job on one node whose ranks cannot map each other's memory, or share any.
TEST(NoIpc, LargeCallsRunOnKernelsOverUcx) {
  const Communicator communicator = Communicator::everyone();
  for (const Form form : kForms) {
    for (const char* name : {"Allreduce", "Bcast", "Alltoallv", "Reduce_scatter", "Exscan"}) {
      check_over_ucx(Call(name, form, 140001), communicator);
    }
  }
}

// For a job on several nodes, in which UCX fails on some rank.
TEST(NoUcx, AllRanksStage) {
  const Communicator communicator = Communicator::everyone();
  for (const Form form : kForms) {
    const Meter meter = check_data(Call("Allreduce", form, kLargeCount), communicator);
    expect_count(meter, "fallback_network", 1);
  }
}

std::set<int> tcp_connections() {
  std::set<int> connections;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    sockaddr_storage peer{};
    socklen_t length = sizeof(peer);
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &length) == 0 &&
        peer.ss_family == AF_INET) {
      connections.insert(descriptor);
    }
  }
  return connections;
}

long tcp_segments_sent() {
  long segments = 0;
  for (const int connection : tcp_connections()) {
    tcp_info info{};
    socklen_t length = sizeof(info);
    getsockopt(connection, IPPROTO_TCP, TCP_INFO, &info, &length);
    segments += info.tcpi_data_segs_out;
  }
  return segments;
}

// For a job with one rank on each of two nodes, which coll/han finds that it cannot serve. It must
// not have to find that again, with an Allreduce, at every call.
TEST(OneRankPerNode, SmallHostCallsAddFewMessages) {
  constexpr int kCalls = 200;
  const Communicator communicator = Communicator::everyone();
  std::array<int, 2> numbers{};
  const long before = tcp_segments_sent();
  for (int call = 0; call < kCalls; ++call) {
    must(MPI_Allgather(&call, 1, MPI_INT, numbers.data(), 1, MPI_INT, communicator.handle()));
  }
  EXPECT_NEAR(tcp_segments_sent() - before, kCalls, kCalls / 4.0);
}

// For a job on several nodes over TCP, of which this is the only test. One rank shuts its own
// connections: those that were not there before Rondo first used UCX.
TEST(BrokenLink, GivesAnErrorAndLaterCallsAreStaged) {
  const Communicator communicator = Communicator::everyone();
  Call on_host("Alltoall");
  on_host.choices = {all_in(Memory::kHost)};
  check_data(on_host, communicator);
  must(MPI_Barrier(MPI_COMM_WORLD));
  const std::set<int> of_open_mpi = tcp_connections();

  Trial trial(Call("Allreduce", Form::kPersistent, kLargeCount), communicator);
  EXPECT_EQ(trial.attempt(), MPI_SUCCESS);
  trial.verify();
  must(MPI_Barrier(MPI_COMM_WORLD));
  for (const int connection : tcp_connections()) {
    if (world_rank() == 0 && of_open_mpi.count(connection) == 0) shutdown(connection, SHUT_RDWR);
  }
  EXPECT_NE(trial.attempt(), MPI_SUCCESS);
  const Meter meter = check_data(Call("Allreduce", Form::kBlocking, kLargeCount), communicator);
  expect_count(meter, "fallback_network", 1);
}

// The script expects this job to fail, and not by its time limit.
TEST(DeadPeer, EndsTheCall) {
  Trial trial(Call("Allreduce", Form::kPersistent, kLargeCount), Communicator::everyone());
  EXPECT_EQ(trial.attempt(), MPI_SUCCESS);
  if (world_rank() == world_size() - 1) (void)raise(SIGKILL);
  EXPECT_NE(trial.attempt(), MPI_SUCCESS);
}

}  // namespace
}  // namespace rondo::test

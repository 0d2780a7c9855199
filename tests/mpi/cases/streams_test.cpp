// Calls on a stream. Many are queued before any is waited for, so that ranks run ahead of each
// other.

#include <gtest/gtest.h>

#include <deque>
#include <thread>

#include "harness/check.h"
#include "harness/on_stream.h"
#include "harness/own_work.h"
#include "model/random.h"

namespace rondo::test {
namespace {

using Trials = std::deque<Trial>;

// Every collective that has an _enqueue form, from each allocator in turn.
std::vector<Call> queued_calls(bool with_topology, int count) {
  constexpr std::array kMemories{Memory::kAsync, Memory::kDevice, Memory::kVirtual, Memory::kExact,
                                 Memory::kManaged};
  std::vector<Call> calls;
  for (Call call : all_calls()) {
    const Collective& collective = *call.collective;
    if (call.form != Form::kBlocking || collective.route == Route::kLocal ||
        collective.needs_topology() != with_topology) {
      continue;
    }
    // With uneven counts it may be one that has to wait: see the test of those.
    if (collective.name == "Reduce_scatter" && call.in_place) continue;
    call.form = Form::kQueued;
    call.count = count;
    const std::size_t turn = calls.size();
    call.choices = {all_in(kMemories[turn % kMemories.size()]),
                    all_in(kMemories[(turn + 1) % kMemories.size()])};
    calls.push_back(call);
  }
  return calls;
}

Trials trials_of(const std::vector<Call>& calls, const OnStream& on) {
  Trials trials;
  for (const Call& call : calls) trials.emplace_back(call, on.communicator());
  return trials;
}

void enqueue_all(Trials& trials) {
  const bool has_rondo = !counter_names().empty();
  const std::optional<Meter> meter = has_rondo ? std::optional(Meter()) : std::nullopt;
  for (Trial& trial : trials) trial.start();
  if (!meter) return;
  expect_count(*meter, "calls_enqueued",
               expects_kernels_on_streams() ? static_cast<long>(trials.size()) : 0);
}

void run_twice(const std::vector<Call>& calls, const Communicator& parent) {
  const OnStream on(parent);
  Trials trials = trials_of(calls, on);
  for (int round = 0; round < 2; ++round) {
    enqueue_all(trials);
    on.wait();
    for (Trial& trial : trials) {
      trial.verify();
      trial.next_round();
    }
  }
}

std::vector<Call> with_derived_types(const std::vector<Call>& calls) {
  std::vector<Call> derived;
  for (Call call : calls) {
    if (call.collective->reduces()) continue;
    use_derived_shapes(call, static_cast<int>(derived.size()));
    derived.push_back(call);
  }
  return derived;
}

TEST(Streams, EveryCollective) {
  run_twice(queued_calls(false, 37), Communicator::everyone());
  run_twice(queued_calls(true, 37), ring());
  run_twice(queued_calls(true, 37), irregular_graph());
}

TEST(Streams, DerivedTypes) {
  run_twice(with_derived_types(queued_calls(false, 3)), Communicator::everyone());
  run_twice(with_derived_types(queued_calls(true, 3)), ring());
}

// Among small calls, with blocks that take many turns through the slots.
TEST(LongStreams, LargeCalls) {
  std::vector<Call> calls = queued_calls(false, on_simulator() ? 150'001 : 1'500'001);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    calls[i].choices = {all_in(i % 2 == 0 ? Memory::kAsync : Memory::kDevice)};
    if (i % 3 == static_cast<std::size_t>(world_size()) % 3) calls[i].count = 5;
  }
  run_twice(calls, Communicator::everyone());
}

TEST(LongStreams, MoreNeighborsThanOneLaunchTakes) {
  std::vector<Edge> edges;
  for (int from = 0; from < world_size(); ++from) {
    for (int edge = 0; edge < (from == 0 ? 26 : 13); ++edge)
      edges.push_back({from, (from + edge) % world_size()});
  }
  const Communicator graph = Communicator::distributed_graph(world_size(), edges);
  run_twice(with_derived_types(queued_calls(true, 3)), graph);
  run_twice(queued_calls(true, 20'001), graph);
}

// Small calls of every kind follow each other, while each rank is late now and then.
TEST(LongStreams, InRandomOrder) {
  const OnStream on(Communicator::everyone());
  std::vector<Call> calls;
  for (const Call& call : queued_calls(false, 700)) {
    if (!call.in_place) calls.push_back(call);
  }
  Trials trials = trials_of(calls, on);
  Random shared(job_seed());
  for (long round = setting("RONDO_TEST_ROUNDS", 6); round > 0; --round) {
    std::set<Trial*> started;
    for (int call = 0; call < 25; ++call) {
      Trial& trial = trials[shared.below(static_cast<int>(trials.size()))];
      if (shared.below(10 * world_size()) == world_rank())
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
      trial.start();
      started.insert(&trial);
    }
    on.wait();
    for (const Trial* trial : started) trial->verify();
    for (Trial& trial : trials) trial.next_round();
  }
}

TEST(Streams, HostBuffersOnSomeRanks) {
  std::vector<Call> calls = queued_calls(false, 37);
  for (Call& call : calls)
    call.choices = {all_in(Memory::kHost), all_in(Memory::kAsync), all_in(Memory::kPinned)};
  run_twice(calls, Communicator::everyone());
}

TEST(Streams, CallsThatNoKernelServes) {
  const OnStream on(Communicator::everyone());
  Call shifted("Reduce_scatter", Form::kQueued);
  shifted.in_place = true;
  shifted.silent_rank = 0;
  Call wide("Allreduce", Form::kQueued);
  wide.element = &element_named("MPI_LONG_DOUBLE");
  for (Trial& trial : trials_of({shifted, Call("Allreduce", Form::kQueued), wide}, on)) {
    trial.start();
    on.wait();
    trial.verify();
  }
}

// The input is written by a kernel that is queued before the call, and the result is read by one
// that is queued after it.
TEST(Streams, TakeEffectInOrder) {
  const OwnKernel copy("copy_word", StreamKind::kNonBlocking);
  const OnStream on(Communicator::everyone(), copy.stream());
  const Allocation words(4 * sizeof(int), Memory::kAsync);
  upload(words.data(), std::vector{world_rank() + 1, -1, -1, -1});
  const auto at = [&](int word) { return words.data() + (word * sizeof(int)); };
  simcuda::CopyWord before{reinterpret_cast<uint64_t>(at(1)), reinterpret_cast<uint64_t>(at(0))};
  simcuda::CopyWord after{reinterpret_cast<uint64_t>(at(3)), reinterpret_cast<uint64_t>(at(2))};
  copy.launch(&before);
  must(MPIX_Allreduce_enqueue(at(1), at(2), 1, MPI_INT, MPI_SUM, on.handle()));
  must(MPIX_Barrier_enqueue(on.handle()));
  copy.launch(&after);
  on.wait();
  EXPECT_EQ(download<int>(at(3), 1)[0], world_size() * (world_size() + 1) / 2);
}

TEST(Streams, RefuseBadArguments) {
  const OnStream on(Communicator::everyone());
  const Allocation memory(64, Memory::kExact);
  void* const data = memory.data();
  MPI_Comm comm = on.handle();
  EXPECT_EQ(MPIX_Allreduce_enqueue(MPI_IN_PLACE, data, -1, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT);
  EXPECT_EQ(MPIX_Allreduce_enqueue(MPI_IN_PLACE, data, 1, MPI_INT, MPI_OP_NULL, comm), MPI_ERR_OP);
  EXPECT_EQ(MPIX_Allreduce_enqueue(data, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
  EXPECT_EQ(MPIX_Bcast_enqueue(data, 1, MPI_DATATYPE_NULL, 0, comm), MPI_ERR_TYPE);
  EXPECT_EQ(MPIX_Bcast_enqueue(data, 1, MPI_INT, world_size(), comm), MPI_ERR_ROOT);
  EXPECT_EQ(MPIX_Allgatherv_enqueue(data, 0, MPI_INT, data, nullptr, nullptr, MPI_INT, comm),
            MPI_ERR_COUNT);
  EXPECT_EQ(MPIX_Neighbor_alltoall_enqueue(data, 1, MPI_INT, data, 1, MPI_INT, comm),
            MPI_ERR_TOPOLOGY);

  must(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  EXPECT_EQ(MPIX_Barrier_enqueue(MPI_COMM_WORLD), MPI_ERR_COMM);
  MPI_Info info = MPI_INFO_NULL;
  MPIX_Stream stream = MPIX_STREAM_NULL;
  must(MPI_Info_create(&info));
  for (const auto& [key, value] : {std::pair("type", "hipStream_t"),
                                   {"type", "cudaStream_t"},
                                   {"value", "0x7f00aa00bb00cc"}}) {
    must(MPI_Info_set(info, key, value));
    EXPECT_EQ(MPIX_Stream_create(info, &stream), MPI_ERR_INFO_VALUE) << value;
  }
  must(MPI_Info_free(&info));
  must(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL));
}

TEST(Streams, ADuplicateKeepsTheStream) {
  const OnStream on(Communicator::everyone());
  MPI_Comm copy = MPI_COMM_NULL;
  must(MPI_Comm_dup(on.handle(), &copy));
  std::array<MPIX_Stream, 2> streams{};
  must(MPIX_Comm_get_stream(on.handle(), 0, streams.data()));
  must(MPIX_Comm_get_stream(copy, 0, &streams[1]));
  EXPECT_TRUE(streams[0] != MPIX_STREAM_NULL && streams[0] == streams[1]);
  Trial trial(Call("Alltoall", Form::kQueued), Communicator(copy, on.communicator().group()));
  trial.start();
  on.wait();
  trial.verify();
}

// Each rank queues its calls only once the rank before it has returned from them, and behind a
// kernel that runs until all have.
TEST(KernelsOnStreams, WaitForNeitherTheGpuNorAPeer) {
  HeldKernel held(StreamKind::kNonBlocking);
  const OnStream on(Communicator::everyone(), held.stream());
  Trials trials = trials_of(with_derived_types(queued_calls(false, 3)), on);
  trials.emplace_back(Call("Allreduce", Form::kQueued), on.communicator());
  held.start(std::chrono::seconds(30));
  for (int rank = 0; rank < world_size(); ++rank) {
    if (rank == world_rank()) enqueue_all(trials);
    must(MPI_Barrier(MPI_COMM_WORLD));
  }
  for (Trial& trial : trials) trial.free_types();
  held.expect_still_running();
  for (const Trial& trial : trials) trial.verify();
}

// The last rank comes once the others' kernels are waiting, and has a kernel of its own to run
// first.
TEST(KernelsOnStreams, LeaveRoomForALatePeersOwnKernel) {
  if (on_simulator()) GTEST_SKIP() << "the simulated GPU has no multiprocessors to run out of";
  const OwnKernel own("copy_word", StreamKind::kNonBlocking);
  const OnStream on(Communicator::everyone(), own.stream());
  const Allocation word(sizeof(int), Memory::kExact);
  const auto address = reinterpret_cast<std::uintptr_t>(word.data());
  simcuda::CopyWord parameter{address, address};
  // Its first launch may wait for the whole GPU.
  own.launch_on_whole_multiprocessor(&parameter);
  on.wait();
  Trials trials = trials_of({Call("Allreduce", Form::kQueued, 1 << 20)}, on);
  must(MPI_Barrier(MPI_COMM_WORLD));
  if (world_rank() == world_size() - 1) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    own.launch_on_whole_multiprocessor(&parameter);
  }
  enqueue_all(trials);
  on.wait();
  trials.front().verify();
}

// Calls that are not in the graph come between its replays, and its types are gone.
TEST(KernelsOnStreams, AreReplayedInGraphs) {
  const OnStream on(ring());
  std::vector<Call> calls = queued_calls(false, 37);
  for (const Call& call : with_derived_types(queued_calls(true, 3))) calls.push_back(call);
  calls.emplace_back("Allreduce", Form::kQueued, 200'000);
  Trials trials = trials_of(calls, on);
  cudaGraphExec_t graph = on.capture([&] { enqueue_all(trials); });
  for (Trial& trial : trials) trial.free_types();
  Trials others = trials_of(with_derived_types(queued_calls(false, 2)), on);
  for (std::size_t replay = 0; replay < 3; ++replay) {
    must(cudaGraphLaunch(graph, on.stream()));
    for (std::size_t other = 0; other < replay * 5; ++other) others[other].start();
    on.wait();
    for (Trial& trial : trials) {
      trial.verify();
      trial.next_round();
    }
    for (std::size_t other = 0; other < replay * 5; ++other) others[other].verify();
    for (Trial& trial : others) trial.next_round();
  }
  must(cudaGraphExecDestroy(graph));
}

TEST(KernelsOnStreams, TakeMemoryThatTheGraphAllocates) {
  if (on_simulator()) GTEST_SKIP() << "the simulated driver's graphs hold only kernels";
  const OnStream on(Communicator::everyone());
  const Allocation word(sizeof(int), Memory::kExact);
  cudaGraphExec_t graph = on.capture([&] {
    void* own = nullptr;
    must(cudaMallocAsync(&own, sizeof(int), on.stream()));
    must(MPIX_Allreduce_enqueue(word.data(), own, 1, MPI_INT, MPI_MAX, on.handle()));
    must(MPIX_Allreduce_enqueue(own, word.data(), 1, MPI_INT, MPI_SUM, on.handle()));
    must(cudaFreeAsync(own, on.stream()));
  });
  for (int replay = 1; replay < 3; ++replay) {
    upload(word.data(), std::vector{replay + world_rank()});
    must(cudaGraphLaunch(graph, on.stream()));
    on.wait();
    EXPECT_EQ(download<int>(word.data(), 1)[0], world_size() * (replay + world_size() - 1));
  }
  must(cudaGraphExecDestroy(graph));
}

TEST(KernelsOnStreams, TwoCommunicatorsShareAStream) {
  const OnStream all(Communicator::everyone());
  const Communicator pair = Communicator::of({world_size() - 1, 0});
  const Communicator alone = Communicator::first(1);
  for (const Communicator* some : {&pair, &alone}) {
    std::optional<OnStream> on;
    Trials trials;
    if (*some) on.emplace(*some, all.stream());
    for (Call call : queued_calls(false, 9)) {
      trials.emplace_back(call, all.communicator());
      call.root = 0;
      if (on) trials.emplace_back(call, on->communicator());
    }
    for (Trial& trial : trials) trial.start();
    all.wait();
    for (const Trial& trial : trials) trial.verify();
  }
}

TEST(Streams, RefuseToCaptureWhatWouldWait) {
  const OwnKernel copy("copy_word", StreamKind::kNonBlocking);
  const OnStream on(Communicator::everyone(), copy.stream());
  const Allocation memory(64, Memory::kExact);
  simcuda::CopyWord words{reinterpret_cast<uint64_t>(memory.data()),
                          reinterpret_cast<uint64_t>(memory.data())};
  int on_host = 0;
  must(cudaGraphExecDestroy(on.capture([&] {
    copy.launch(&words);
    EXPECT_EQ(MPIX_Allreduce_enqueue(MPI_IN_PLACE, memory.data(), 1,
                                     expects_kernels_on_streams() ? MPI_LONG_DOUBLE : MPI_INT,
                                     MPI_SUM, on.handle()),
              MPI_ERR_UNSUPPORTED_OPERATION);
    EXPECT_EQ(MPIX_Bcast_enqueue(&on_host, 1, MPI_INT, 0, on.handle()),
              expects_kernels_on_streams() ? MPI_ERR_BUFFER : MPI_ERR_UNSUPPORTED_OPERATION);
  })));
}

// Its script looks for the hang report. The others wait in CUDA, and make no MPI call.
TEST(LateOnAStream, OneRank) {
  const OnStream on(Communicator::everyone());
  Trial trial(Call("Allreduce", Form::kQueued), on.communicator());
  if (world_rank() == 1)
    std::this_thread::sleep_for(std::chrono::seconds(setting("RONDO_TEST_LATENESS", 3)));
  trial.start();
  on.wait();
  trial.verify();
}

}  // namespace
}  // namespace rondo::test

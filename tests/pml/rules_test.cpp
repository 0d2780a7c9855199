// The rules of MPI that a random exchange does not reach.
#include <gtest/gtest.h>
#include <mpi.h>
// It needs mpi.h first.
#include <mpi-ext.h>

#include <deque>
#include <thread>

#include "harness/job.h"
#include "harness/meter.h"
#include "harness/signal.h"
#include "parcel.h"

namespace rondo::test {
namespace {

std::uint64_t name_from(int rank, int index = 0) { return 1 + rank + (index * world_size()); }

long messages_counted(const Meter& meter) {
  return meter["messages_kernel"] + meter["messages_staged"] + meter["messages_passed"];
}

TEST(MessageRules, ASmallSendReturnsBeforeItsReceiveIsPosted) {
  for (const Memory memory : {Memory::kDevice, Memory::kAsync}) {
    Parcel out({kKiB, memory}, name_from(world_rank()));
    const Parcel in({kKiB, memory});
    out.send(next_rank(), 0);
    out.fill(0);
    must(MPI_Barrier(MPI_COMM_WORLD));
    in.receive(previous_rank(), 0);
    EXPECT_TRUE(in.holds(name_from(previous_rank())));
  }
}

TEST(MessageRules, ASynchronousSendWaitsForItsReceive) {
  for (const Memory memory : {Memory::kDevice, Memory::kHost}) {
    const Parcel out({64}, name_from(world_rank()));
    const Parcel in({64, memory});
    MPI_Request request = MPI_REQUEST_NULL;
    must(MPI_Issend(out.data(), out.count(), out.type(), next_rank(), 0, MPI_COMM_WORLD, &request));
    int done = 0;
    for (const double start = MPI_Wtime(); done == 0 && MPI_Wtime() - start < 0.01;)
      must(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    EXPECT_EQ(done, 0);
    must(MPI_Barrier(MPI_COMM_WORLD));
    in.receive(previous_rank(), 0);
    must(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_TRUE(in.holds(name_from(previous_rank())));
  }
}

TEST(MessageRules, ACancelledReceiveLeavesTheMessageToTheNext) {
  const Parcel out({kKiB}, name_from(world_rank()));
  const Parcel spared({kKiB});
  const Parcel in({kKiB});
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  int is_cancelled = 0;
  spared.irecv(previous_rank(), 0, &request);
  must(MPI_Cancel(&request));
  must(MPI_Wait(&request, &status));
  must(MPI_Test_cancelled(&status, &is_cancelled));
  EXPECT_EQ(is_cancelled, 1);
  must(MPI_Barrier(MPI_COMM_WORLD));

  // This one has been matched, so it is too late.
  MPI_Request send = MPI_REQUEST_NULL;
  out.isend(next_rank(), 0, &send);
  must(MPI_Probe(previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  in.irecv(previous_rank(), 0, &request);
  must(MPI_Cancel(&request));
  must(MPI_Wait(&request, &status));
  must(MPI_Wait(&send, MPI_STATUS_IGNORE));
  must(MPI_Test_cancelled(&status, &is_cancelled));
  EXPECT_EQ(is_cancelled, 0);
  EXPECT_TRUE(in.holds(name_from(previous_rank())));
  EXPECT_TRUE(spared.holds(0, 0));
}

TEST(MessageRules, AFreedReceiveStillGetsItsMessage) {
  const Parcel out({kKiB}, name_from(world_rank()));
  const Parcel in({kKiB, Memory::kHost});
  MPI_Request request = MPI_REQUEST_NULL;
  in.irecv(previous_rank(), 0, &request);
  must(MPI_Request_free(&request));
  out.send(next_rank(), 0);
  for (int tries = 0; tries < 10000 && on_any_rank(!in.holds(name_from(previous_rank())));) ++tries;
  EXPECT_TRUE(in.holds(name_from(previous_rank())));
}

TEST(MessageRules, SendrecvReplace) {
  const Shape* const vector = &shape_named("vector");
  for (const ParcelSpec& spec : {ParcelSpec{8}, ParcelSpec{300 * kKiB, Memory::kAsync},
                                 ParcelSpec{50 * kShapedUnitBytes, Memory::kDevice, vector}}) {
    const Parcel parcel(spec, name_from(world_rank()));
    const Meter meter;
    MPI_Status status;
    must(MPI_Sendrecv_replace(parcel.data(), parcel.count(), parcel.type(), next_rank(), 1,
                              MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &status));
    EXPECT_EQ(messages_counted(meter), 2) << meter.summary();
    EXPECT_EQ(status.MPI_SOURCE, previous_rank());
    EXPECT_TRUE(parcel.holds(name_from(previous_rank())));
#if OMPI_MAJOR_VERSION >= 5
    MPI_Request request = MPI_REQUEST_NULL;
    must(MPI_Isendrecv_replace(parcel.data(), parcel.count(), parcel.type(), previous_rank(), 2,
                               next_rank(), 2, MPI_COMM_WORLD, &request));
    must(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_TRUE(parcel.holds(name_from(world_rank())));
#endif
    must(MPI_Barrier(MPI_COMM_WORLD));
  }
}

// While a device message is pending, Rondo looks more closely at every buffer.
TEST(MessageRules, SendrecvReplaceOnTheHostBesideADeviceMessage) {
  const Parcel pending({kKiB});
  const Parcel parcel({kMiB, Memory::kPinned}, name_from(world_rank()));
  MPI_Request request = MPI_REQUEST_NULL;
  pending.irecv(previous_rank(), 0, &request);
  const Meter meter;
  must(MPI_Sendrecv_replace(parcel.data(), parcel.count(), parcel.type(), next_rank(), 1,
                            previous_rank(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  EXPECT_TRUE(parcel.holds(name_from(previous_rank())));
  EXPECT_EQ(messages_counted(meter), 0) << meter.summary();
  must(MPI_Cancel(&request));
  must(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

TEST(MessageRules, SendrecvWithSelfAndNullRanks) {
  const Parcel out({100 * kKiB, Memory::kAsync}, 7);
  const Parcel in({100 * kKiB, Memory::kAsync});
  const auto exchange = [&](int peer, MPI_Comm comm) {
    MPI_Status status;
    must(MPI_Sendrecv(out.data(), out.count(), out.type(), peer, 0, in.data(), in.count(),
                      in.type(), peer, 0, comm, &status));
    return status;
  };
  EXPECT_EQ(exchange(MPI_PROC_NULL, MPI_COMM_WORLD).MPI_SOURCE, MPI_PROC_NULL);
  EXPECT_TRUE(in.holds(0, 0));
  const Meter meter;
  EXPECT_EQ(bytes_in(exchange(0, MPI_COMM_SELF)), 100 * kKiB);
  EXPECT_TRUE(in.holds(7));
  EXPECT_EQ(meter["messages_kernel"] - meter["messages_scratch"], 2) << meter.summary();
}

// With its CUDA support on, Open MPI 5.0.7 pops it if it is shown memory that belongs to no
// context.
TEST(MessageRules, EmptyMessagesLeaveTheContextCurrent) {
  for (const Memory memory : {Memory::kAsync, Memory::kVirtual}) {
    const Parcel empty({0, memory, &shape_named("vector")});
    CUcontext before = current_context();
    const auto start = [&](auto function, int peer, auto... last) {
      must(function(empty.data(), 0, empty.type(), peer, 0, MPI_COMM_WORLD, last...));
    };
    std::array<MPI_Request, 4> requests{};
    start(MPI_Irecv, previous_rank(), requests.data());
    start(MPI_Recv_init, previous_rank(), &requests[1]);
    start(MPI_Isend, next_rank(), &requests[2]);
    start(MPI_Send_init, next_rank(), &requests[3]);
    for (const int persistent : {1, 3}) must(MPI_Start(&requests[persistent]));
    start(MPI_Send, next_rank());
    start(MPI_Recv, previous_rank(), MPI_STATUS_IGNORE);
    must(MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE));
    for (const int persistent : {1, 3}) must(MPI_Request_free(&requests[persistent]));
    EXPECT_EQ(current_context(), before);
  }
}

TEST(MessageRules, PersistentRequestsCarryEachStartsData) {
  Parcel out({100 * kKiB});
  const Parcel in({100 * kKiB});
  std::array<MPI_Request, 2> requests{};
  must(MPI_Recv_init(in.data(), in.count(), in.type(), previous_rank(), 0, MPI_COMM_WORLD,
                     requests.data()));
  must(MPI_Send_init(out.data(), out.count(), out.type(), next_rank(), 0, MPI_COMM_WORLD,
                     &requests[1]));
  const Meter meter;
  for (int start = 0; start < 10; ++start) {
    out.fill(name_from(world_rank(), start));
    must(MPI_Startall(2, requests.data()));
    must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
    EXPECT_TRUE(in.holds(name_from(previous_rank(), start)));
  }
  EXPECT_EQ(messages_counted(meter), 20) << meter.summary();
  for (MPI_Request& request : requests) must(MPI_Request_free(&request));
}

TEST(MessageRules, AnIntercommunicatorThatIsFreedMeanwhile) {
  const int side = world_rank() == 0 ? 0 : 1;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm bridge = MPI_COMM_NULL;
  must(MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half));
  must(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &bridge));
  const int peers = side == 0 ? world_size() - 1 : 1;
  const Parcel out({300 * kKiB}, name_from(world_rank()));
  std::deque<Parcel> in;
  std::vector<MPI_Request> requests(2 * static_cast<std::size_t>(peers));
  for (int peer = 0; peer < peers; ++peer) {
    in.emplace_back(ParcelSpec{300 * kKiB}).irecv(peer, 0, &requests[peer], bridge);
    out.isend(peer, 0, &requests[peers + peer], bridge);
  }
  must(MPI_Comm_free(&bridge));
  must(MPI_Waitall(2 * peers, requests.data(), MPI_STATUSES_IGNORE));
  for (int peer = 0; peer < peers; ++peer)
    EXPECT_TRUE(in[peer].holds(name_from(side == 0 ? peer + 1 : 0)));
  must(MPI_Comm_free(&half));
}

TEST(MessageRules, ATypeOfAbsoluteAddressesOnTheHostAndTheDevice) {
  const Parcel first({40, Memory::kHost}, name_from(world_rank()));
  const Parcel second({80}, name_from(world_rank(), 1));
  const Parcel first_in({40});
  const Parcel second_in({80, Memory::kHost});
  const auto both = [](const Parcel& a, const Parcel& b) {
    const std::array lengths{a.count(), b.count()};
    std::array<MPI_Aint, 2> places{};
    must(MPI_Get_address(a.data(), places.data()));
    must(MPI_Get_address(b.data(), &places[1]));
    MPI_Datatype type = MPI_DATATYPE_NULL;
    must(MPI_Type_create_hindexed(2, lengths.data(), places.data(), MPI_BYTE, &type));
    must(MPI_Type_commit(&type));
    return type;
  };
  std::array types{both(first, second), both(first_in, second_in)};
  must(MPI_Sendrecv(MPI_BOTTOM, 1, types[0], next_rank(), 0, MPI_BOTTOM, 1, types[1],
                    previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  EXPECT_TRUE(first_in.holds(name_from(previous_rank())));
  EXPECT_TRUE(second_in.holds(name_from(previous_rank(), 1)));
  for (MPI_Datatype& type : types) must(MPI_Type_free(&type));
}

// Far more than a channel holds, to a rank that makes no MPI call until all have been sent. It
// begins with the last.
TEST(MessageRules, AFloodKeepsItsOrder) {
  constexpr int kMessages = 3000;
  const Allocation words(kMessages * sizeof(int));
  auto* const word = reinterpret_cast<int*>(words.data());
  std::vector<int> numbers(kMessages);
  for (int i = 0; i < kMessages; ++i) numbers[i] = i % 3 == 0 ? 0 : i;
  upload(word, world_rank() == 0 ? numbers : std::vector<int>(kMessages));
  std::vector<MPI_Request> requests(kMessages, MPI_REQUEST_NULL);
  const auto tag_of = [&](int i) { return i == kMessages - 1 ? 1 : 0; };
  Signal sent;
  if (world_rank() == 0) {
    for (int i = 0; i < kMessages; ++i) {
      must(MPI_Isend(word + i, i % 3 == 0 ? 0 : 1, MPI_INT, 1, tag_of(i), MPI_COMM_WORLD,
                     &requests[i]));
    }
    sent.raise();
  } else if (world_rank() == 1) {
    EXPECT_TRUE(sent.await(1));
    must(MPI_Recv(word + kMessages - 1, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    for (int i = 0; i < kMessages - 1; ++i)
      must(MPI_Irecv(word + i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]));
  }
  must(MPI_Waitall(kMessages, requests.data(), MPI_STATUSES_IGNORE));
  EXPECT_TRUE(world_rank() > 1 || download<int>(word, kMessages) == numbers);
}

TEST(MessageRules, ABufferThatIsTooShortIsAnError) {
  MPI_Comm comm = MPI_COMM_NULL;
  must(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  must(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
  const Allocation small(kKiB, Memory::kExact);
  const int too_many = 1 << 30;
  EXPECT_EQ(error_class_of(MPI_Send(small.data(), too_many, MPI_BYTE, next_rank(), 0, comm)),
            MPI_ERR_BUFFER);

  // A receive may name more than its message needs. On a GPU, a small allocation has neighbours
  // that hide an overrun.
  for (const long bytes : {kKiB, 8 * kKiB}) {
    const Parcel out({bytes}, name_from(world_rank()));
    MPI_Request request = MPI_REQUEST_NULL;
    out.isend(next_rank(), 0, &request, comm);
    if (bytes != kKiB && !on_simulator()) {
      Parcel({bytes}).receive(previous_rank(), 0, comm);
    } else {
      const int error =
          MPI_Recv(small.data(), too_many, MPI_BYTE, previous_rank(), 0, comm, MPI_STATUS_IGNORE);
      EXPECT_EQ(error_class_of(error), bytes == kKiB ? MPI_SUCCESS : MPI_ERR_BUFFER);
    }
    must(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_EQ(small.read(small.data(), kKiB), contents_of(name_from(previous_rank()), kKiB));
  }
  must(MPI_Comm_free(&comm));
}

TEST(MessageRules, OpenMpiSaysThatItSupportsCuda) { EXPECT_EQ(MPIX_Query_cuda_support(), 1); }

// Each message tells its own size, so it can be checked whichever thread gets it.
TEST(MessageThreads, ShareOneEnvelope) {
  constexpr int kThreads = 3;
  const long rounds = setting("RONDO_TEST_ROUNDS", 40);
  const Meter meter;
  std::atomic<long> received{0};
  const auto size_of = [](int thread, long round) {
    return (thread + round) % 4 * (round + 1) * 40;
  };
  const auto work = [&](int thread) {
    select_gpu();
    for (long round = 0; round < rounds; ++round) {
      const long bytes = size_of(thread, round);
      const Parcel out({bytes, round % 3 == 0 ? Memory::kHost : Memory::kDevice}, bytes + 1);
      const Parcel in({rounds * 120, round % 5 == 0 ? Memory::kHost : Memory::kDevice});
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Status status;
      out.isend(next_rank(), 0, &request);
      if (round % 2 == 0) {
        status = in.receive(MPI_ANY_SOURCE, 0);
      } else {
        MPI_Message message = MPI_MESSAGE_NULL;
        must(MPI_Mprobe(previous_rank(), MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status));
        must(MPI_Mrecv(in.data(), in.count(), in.type(), &message, MPI_STATUS_IGNORE));
      }
      must(MPI_Wait(&request, MPI_STATUS_IGNORE));
      EXPECT_TRUE(in.holds(bytes_in(status) + 1, bytes_in(status)));
      received += bytes_in(status) - bytes;
    }
    empty_pool();
  };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(received, 0);
  EXPECT_GT(meter["messages_kernel"], 0);
}

}  // namespace
}  // namespace rondo::test

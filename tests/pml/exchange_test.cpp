// Random exchanges against the model, one after another, with allocations, datatypes, communicators
// and contexts coming and going between them.
#include <gtest/gtest.h>

#include <deque>
#include <thread>

#include "exchange_model.h"
#include "harness/job.h"
#include "harness/meter.h"

namespace rondo::test {
namespace {

using ExchangeCommunicators = std::array<MPI_Comm, ModelExchange::kCommunicators>;

// This rank's part of one exchange. `timing` differs between the ranks.
class ExchangeRun {
 public:
  ExchangeRun(const ModelExchange& exchange, const ExchangeCommunicators& communicators,
              Random& timing)
      : communicators_(communicators), timing_(timing) {
    for (const ModelSend& send : exchange.sends) {
      if (send.source == world_rank()) sends_.push_back({send, Parcel(send.buffer, send.name)});
    }
    for (const ModelReceive& receive : exchange.receives[world_rank()])
      receives_.push_back({receive, Parcel(receive.buffer)});
  }

  void run() {
    auto next = receives_.begin();
    for (Sending& send : sends_) {
      while (next != receives_.end() && next->model.call < ReceiveCall::kRecv && !timing_.one_in(4))
        post(*next++);
      start(send);
    }
    for (; next != receives_.end(); ++next) post(*next);
    dawdle();
    for (const int index : timing_.permutation(receives_.size() + sends_.size())) {
      const auto at = static_cast<std::size_t>(index);
      at < sends_.size() ? finish(sends_[at]) : finish(receives_[at - sends_.size()]);
    }
    // The buffers of freed requests are in use until here.
    must(MPI_Barrier(MPI_COMM_WORLD));
  }

  // The sends and receives here that move data to or from a device.
  [[nodiscard]] long device_messages() const {
    long total = 0;
    for (const Sending& send : sends_)
      total += is_on_device(send.model.buffer.memory) && send.model.buffer.bytes != 0;
    for (const Receiving& receive : receives_) {
      total += is_on_device(receive.model.buffer.memory) && receive.model.buffer.bytes != 0 &&
               receive.model.gets.buffer.bytes != 0;
    }
    return total;
  }

 private:
  struct Sending {
    ModelSend model;
    Parcel parcel;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct Receiving {
    ModelReceive model;
    Parcel parcel;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status = {};
    int error = MPI_SUCCESS;
  };

  // Long enough for the progress thread to take over.
  void dawdle() {
    if (timing_.one_in(10)) std::this_thread::sleep_for(std::chrono::microseconds(700));
  }

  void start(Sending& send) {
    const ModelSend& model = send.model;
    Parcel& parcel = send.parcel;
    const auto call = [&](auto function, auto... request) {
      must(function(parcel.data(), parcel.count(), parcel.type(), model.destination, model.tag,
                    communicators_[model.communicator], request...));
    };
    switch (model.call) {
      case SendCall::kIssend: call(MPI_Issend, &send.request); break;
      case SendCall::kIbsend: call(MPI_Ibsend, &send.request); break;
      case SendCall::kBsend: call(MPI_Bsend); break;
      case SendCall::kPersistent:
        call(MPI_Send_init, &send.request);
        must(MPI_Start(&send.request));
        break;
      default: call(MPI_Isend, &send.request);
    }
    if (model.call == SendCall::kFreed) must(MPI_Request_free(&send.request));
    if (model.call == SendCall::kBsend) parcel.fill(0);
    // Open MPI's UCX component cannot outlive a type.
    if (is_on_device(model.buffer.memory)) parcel.free_type();
    dawdle();
  }

  void post(Receiving& receive) {
    const ModelReceive& model = receive.model;
    const Parcel& parcel = receive.parcel;
    MPI_Comm comm = communicators_[model.gets.communicator];
    const auto call = [&](auto function, auto last) {
      return function(parcel.data(), parcel.count(), parcel.type(), model.source, model.tag, comm,
                      last);
    };
    MPI_Message message = MPI_MESSAGE_NULL;
    if (model.call > ReceiveCall::kRecv) probe(model, comm, &message);
    switch (model.call) {
      case ReceiveCall::kPersistent:
        must(call(MPI_Recv_init, &receive.request));
        must(MPI_Start(&receive.request));
        break;
      case ReceiveCall::kRecv:
      case ReceiveCall::kProbe: receive.error = call(MPI_Recv, &receive.status); break;
      case ReceiveCall::kMprobe:
        must(MPI_Imrecv(parcel.data(), parcel.count(), parcel.type(), &message, &receive.request));
        break;
      case ReceiveCall::kImprobe:
        receive.error =
            MPI_Mrecv(parcel.data(), parcel.count(), parcel.type(), &message, &receive.status);
        break;
      default: must(call(MPI_Irecv, &receive.request));
    }
    receive.parcel.free_type();
    dawdle();
  }

  static void probe(const ModelReceive& model, MPI_Comm comm, MPI_Message* message) {
    MPI_Status status;
    for (int found = 0; found == 0;) {
      found = 1;
      switch (model.call) {
        case ReceiveCall::kProbe: must(MPI_Probe(model.source, model.tag, comm, &status)); break;
        case ReceiveCall::kIprobe:
          must(MPI_Iprobe(model.source, model.tag, comm, &found, &status));
          break;
        case ReceiveCall::kMprobe:
          must(MPI_Mprobe(model.source, model.tag, comm, message, &status));
          break;
        default: must(MPI_Improbe(model.source, model.tag, comm, &found, message, &status));
      }
    }
    check_status(status, model.gets, true);
  }

  static void check_status(const MPI_Status& status, const ModelSend& sent, bool has_size) {
    EXPECT_EQ(status.MPI_SOURCE, sent.source);
    EXPECT_EQ(status.MPI_TAG, sent.tag);
    EXPECT_TRUE(!has_size || bytes_in(status) == sent.buffer.bytes)
        << bytes_in(status) << " bytes in place of " << sent.buffer.bytes;
  }

  int complete(MPI_Request& request, MPI_Status* status) {
    int error = MPI_SUCCESS;
    if (timing_.one_in(2)) {
      error = MPI_Wait(&request, status);
    } else {
      for (int done = 0; done == 0 && error == MPI_SUCCESS;)
        error = MPI_Test(&request, &done, status);
    }
    if (request != MPI_REQUEST_NULL) must(MPI_Request_free(&request));
    return error;
  }

  // The buffer is overwritten at once, which the receiver would see had the send ended too soon.
  void finish(Sending& send) {
    if (send.request == MPI_REQUEST_NULL) return;
    must(complete(send.request, MPI_STATUS_IGNORE), "a send");
    EXPECT_TRUE(send.parcel.holds(send.model.name));
    send.parcel.fill(0);
  }

  void finish(Receiving& receive) {
    const ModelReceive& model = receive.model;
    if (receive.request != MPI_REQUEST_NULL)
      receive.error = complete(receive.request, &receive.status);
    EXPECT_EQ(error_class_of(receive.error), model.is_truncated() ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    check_status(receive.status, model.gets, !model.is_truncated());
    EXPECT_TRUE(model.is_truncated()
                    ? receive.parcel.has_intact_guards()
                    : receive.parcel.holds(model.gets.name, model.gets.buffer.bytes))
        << model.gets.buffer.bytes << " bytes from memory "
        << static_cast<int>(model.gets.buffer.memory) << " of rank " << model.gets.source
        << " into " << model.buffer.bytes << " of memory " << static_cast<int>(model.buffer.memory);
  }

  const ExchangeCommunicators& communicators_;
  Random& timing_;
  std::deque<Sending> sends_;
  std::deque<Receiving> receives_;
};

MPI_Comm forgiving_duplicate() {
  MPI_Comm comm = MPI_COMM_NULL;
  must(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  must(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
  return comm;
}

void sum_on_device() {
  const std::shared_ptr<Allocation> word = borrow(sizeof(int), Memory::kDevice);
  upload(word->data(), std::vector{1});
  must(MPI_Allreduce(MPI_IN_PLACE, word->data(), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
  EXPECT_EQ(download<int>(word->data(), 1)[0], world_size());
}

// RONDO_TEST_PATHS lists the counters that must move, and RONDO_TEST_NO_PATHS those that must not.
void check_exchange_paths(const Meter& meter) {
  for (const std::string path : {"kernel", "scratch", "staged", "passed"}) {
    const bool was_taken = on_any_rank(meter["messages_" + path] != 0);
    const char* const forbidding = was_taken ? "RONDO_TEST_NO_PATHS" : "RONDO_TEST_PATHS";
    EXPECT_EQ(variable(forbidding).find(path), std::string::npos)
        << path << ": " << meter.summary();
  }
}

TEST(Exchanges, FollowTheModel) {
  Random random(job_seed());
  Random timing(mix(job_seed(), world_rank() + 1));
  std::vector<char> buffered(32 * kMiB);
  must(MPI_Buffer_attach(buffered.data(), static_cast<int>(buffered.size())));
  ExchangeCommunicators communicators{forgiving_duplicate(), forgiving_duplicate()};
  const Meter meter;
  long device_messages = 0;
  for (long round = 0; round < setting("RONDO_TEST_ROUNDS", 25); ++round) {
    note_activity("exchange " + std::to_string(round));
    {
      ExchangeRun run(draw_exchange(random, world_size()), communicators, timing);
      run.run();
      device_messages += run.device_messages();
    }
    if (random.one_in(4)) {
      must(MPI_Comm_free(&communicators[1]));
      communicators[1] = forgiving_duplicate();
    }
    if (random.one_in(6)) sum_on_device();
    if (timing.one_in(8)) empty_pool();
    // UCX's CUDA support does not survive a reset.
    if (timing.one_in(30) && on_simulator() && variable("RONDO_TEST_CUDA_AWARE") != "yes") {
      reset_device();
      must(cudaFree(nullptr));
    }
  }
  for (MPI_Comm& comm : communicators) must(MPI_Comm_free(&comm));
  void* detached = nullptr;
  int size = 0;
  must(MPI_Buffer_detach(&detached, &size));
  // A freed request may end after its receive.
  const auto counted = [&] {
    return meter["messages_kernel"] + meter["messages_staged"] + meter["messages_passed"];
  };
  for (int tries = 0; tries < 100 && on_any_rank(counted() < device_messages);) ++tries;
  EXPECT_EQ(counted(), device_messages) << meter.summary();
  check_exchange_paths(meter);
}

}  // namespace
}  // namespace rondo::test

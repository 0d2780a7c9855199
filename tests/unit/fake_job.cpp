#include "fake_job.h"

namespace rondo::engine::fake {
namespace {

class FakeCall;

// An exchange is over once every rank has started it.
class FakePeers final : public Peers {
 public:
  FakePeers(const std::vector<std::unique_ptr<Job::Rank>>& ranks) : ranks_(ranks) {}

  void start_or(Span<uint64_t> words) override {
    words_ = words;
    given_.emplace_back(words.begin(), words.end());
  }
  bool test() override;
  void start_swap(Span<const int>, Span<const uint64_t>, uint64_t*, size_t) override {}
  void signal(int, Signal) override {}
  int take_signal(Signal) override { return -1; }
  std::string name() const override { return "a fake"; }
  int mpi_rank(int rank) const override { return rank; }
  bool has_rondo(int) const override { return true; }

 private:
  const std::vector<std::unique_ptr<Job::Rank>>& ranks_;
  std::vector<std::vector<uint64_t>> given_;
  Span<uint64_t> words_;
};

}  // namespace

struct Job::Rank {
  Rank(const std::vector<std::unique_ptr<Rank>>& all, int rank, int ranks)
      : peers(all), communicator(peers, rank, ranks) {}

  FakePeers peers;
  Communicator communicator;
  std::vector<std::unique_ptr<FakeCall>> calls;
  std::deque<int> due;  // calls and starts that the program has yet to make
  std::vector<int> active;
  std::vector<int> library_calls;
  int set_ups = 0;
};

namespace {

bool FakePeers::test() {
  if (words_.empty()) return true;
  for (const auto& rank : ranks_) {
    if (rank->peers.given_.size() < given_.size()) return false;
  }
  for (const auto& rank : ranks_) {
    const std::vector<uint64_t>& theirs = rank->peers.given_[given_.size() - 1];
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= theirs.at(i);
  }
  words_ = {};
  return true;
}

class FakeCall final : public Previous {
 public:
  FakeCall(Job::Rank& its_rank, Form its_form) : rank(its_rank), form(its_form) {}

  Call describe_in_full() override { return operation->state().call; }
  void prepare(const Images&) override {
    if (form == Form::kPersistent) rank.library_calls.push_back(outcome.serial);
  }
  void start() override {
    if (form != Form::kPersistent) rank.library_calls.push_back(outcome.serial);
  }
  bool test() override { return true; }
  void complete(ErrorKind) override {}

  Job::Rank& rank;
  Form form;
  Outcome outcome;
  std::optional<Operation> operation;
};

FakeCall& fake_of(const CallState& state) { return static_cast<FakeCall&>(state.previous); }

// Like a real plan, it takes a while, and ends only after those of the node's launchers.
class FakeExecutor final : public Executor {
 public:
  FakeExecutor(CallState& state, const char* path)
      : state_(state), outcome_(fake_of(state).outcome), path_(path) {}

  void start() override {
    outcome_.path = path_;
    outcome_.is_running = true;
    ++outcome_.runs;
    polls_ = 0;
  }

  bool advance(Caller) override {
    if (++polls_ < kPollsPerRun) return false;
    if (outcome_.part.mishap == Mishap::kKernelFails) throw Error(ErrorKind::kDevice, "on cue");
    outcome_.is_running = false;
    Slot& slot = *state_.slot;
    slot.raise(plan::kFinished);
    for (int rank = 0; rank < slot.team().size(); ++rank) {
      if (!slot.has_reached(rank, plan::kFinished)) return false;
    }
    return true;
  }

  void abandon(const std::exception&) override { outcome_.is_running = false; }

 private:
  static constexpr int kPollsPerRun = 4;

  CallState& state_;
  Outcome& outcome_;
  const char* path_;
  int polls_ = 0;
};

class FakeSetUp final : public SetUp {
 public:
  explicit FakeSetUp(Job::Rank& rank) : rank_(rank) {}
  bool advance() override { return ++rank_.set_ups != 0; }

 private:
  Job::Rank& rank_;
};

class KernelBackend final : public Backend {
 public:
  explicit KernelBackend(std::string name) : name_(std::move(name)) {}

  bool stays_on_node() const override { return name_ == "node"; }

  Fallback rule_out(const Situation& situation) const override {
    const bool is_whole = situation.state.slot->team().is_whole();
    if (name_ == "flat") return Fallback::kNone;
    if (stays_on_node() != is_whole) return Fallback::k_nodes;
    return situation.state.communicator.cluster->calls_without_ipc != 0 ? Fallback::k_ipc
                                                                        : Fallback::kNone;
  }

  Proposal propose(const Situation& situation) const override {
    FakeCall& call = fake_of(situation.state);
    const Mishap mishap = call.outcome.part.mishap;
    const bool maps = name_ != "flat";
    if (mishap == Mishap::kNoMemory) throw NeedsFallback(Fallback::k_memory, "");
    if (mishap == Mishap::kPlanFails) throw Error(ErrorKind::kMismatch, "on cue");
    if (mishap == Mishap::kNoIpc && maps) throw NeedsFallback(Fallback::k_ipc, "");
    if (mishap == Mishap::kUnmappable && maps && !call.outcome.only_scratch)
      throw cuda::Unmappable("");
    const Path path{stays_on_node() ? Algorithm::kFused : Algorithm::kPairwise};
    // Only some ranks have strangers among their peers.
    if (!stays_on_node() && call.rank.set_ups == 0 && call.rank.communicator.rank % 2 == 0)
      return {path, nullptr, std::make_unique<FakeSetUp>(call.rank)};
    return {path, std::make_unique<FakeExecutor>(situation.state, name_.c_str())};
  }

 private:
  std::string name_;
};

class LibraryExecutor final : public Executor {
 public:
  explicit LibraryExecutor(FakeCall& call) : call_(call) {}
  void start() override { ++call_.outcome.runs; }
  bool advance(Caller caller) override {
    if (caller == Caller::kProgram) call_.start();
    return caller == Caller::kProgram;
  }
  void abandon(const std::exception&) override {}

 private:
  FakeCall& call_;
};

class LibraryBackend final : public Backend {
 public:
  Fallback rule_out(const Situation&) const override { return Fallback::kNone; }
  Proposal propose(const Situation& situation) const override {
    FakeCall& call = fake_of(situation.state);
    call.outcome.path = "library";
    call.prepare({});
    return {{Algorithm::kAuto, situation.fallback}, std::make_unique<LibraryExecutor>(call)};
  }
};

// The call's one block carries the test's cue, since this is given nothing else.
Residency locate(const Call& call) {
  if (call.inputs[0].tag != 0) throw Error(ErrorKind::kBuffer, "on cue");
  return Residency(call.on_host ? Presence::kHost : Presence::kDevice);
}

// All ranks of a node share a GPU, so its first rank is the only launcher.
Offer offer(CallState& state, const OfferTerms& terms) {
  fake_of(state).outcome.only_scratch = terms.only_scratch;
  Header header;
  header.signature = state.call.signature;
  header.presence = state.residency.presence();
  header.remembers_device = terms.remembers_device;
  header.error = state.error;
  return {serialise(header), {}, {}};
}

const Backends& fake_backends() {
  static const KernelBackend node("node");
  static const KernelBackend nested("nested");
  static const KernelBackend flat("flat");
  static const LibraryBackend to_library;
  static const Backend* const list[] = {&node, &nested, &flat, &to_library};
  static const Backends backends{locate, offer, {list, std::size(list)}};
  return backends;
}

}  // namespace

Job::Job(int ranks, int nodes, unsigned seed) : nodes_(nodes), random_(seed) {
  parameters.test_nodes = nodes;
  for (int rank = 0; rank < ranks; ++rank)
    ranks_.push_back(std::make_unique<Rank>(ranks_, rank, ranks));
}

Job::~Job() { parameters.test_nodes = 0; }

int Job::add(const std::vector<Part>& parts, Form form) {
  const auto serial = static_cast<int>(ranks_[0]->calls.size());
  for (size_t index = 0; index < ranks_.size(); ++index) {
    Rank& rank = *ranks_[index];
    Outcome& outcome = rank.calls.emplace_back(std::make_unique<FakeCall>(rank, form))->outcome;
    outcome.part = parts[index];
    outcome.serial = serial;
    rank.due.push_back(serial);
  }
  return serial;
}

void Job::restart(int serial) {
  for (const auto& rank : ranks_) {
    // Starts may come in another order on each rank.
    const bool is_initialised = rank->calls[serial]->operation.has_value();
    const auto after = std::find_if(rank->due.begin(), rank->due.end(),
                                    [&](int other) { return !rank->calls[other]->operation; });
    rank->due.insert(is_initialised && random_() % 2 == 0 ? rank->due.begin() : after, serial);
  }
}

// Returns whether the rank has more to do.
bool Job::step(Rank& rank) {
  if (!rank.due.empty() && random_() % 4 == 0) {
    FakeCall& fake = *rank.calls[rank.due.front()];
    rank.active.push_back(rank.due.front());
    rank.due.pop_front();
    if (fake.operation) {
      fake.operation->note_start();
    } else {
      Call call;
      call.signature = {fake.outcome.part.bytes, 0, 0, Collective::kAllreduce, fake.form, {}};
      call.on_host = !fake.outcome.part.on_device;
      call.inputs.emplace_back().tag = fake.outcome.part.mishap == Mishap::kShortBuffer ? 1 : 0;
      fake.operation.emplace(std::move(call), rank.communicator, fake, fake_backends());
    }
  } else if (!rank.active.empty()) {
    const auto chosen = rank.active.begin() + static_cast<long>(random_() % rank.active.size());
    FakeCall& fake = *rank.calls[*chosen];
    if (fake.operation->advance(random_() % 4 == 0 ? Caller::kProgressThread : Caller::kProgram)) {
      fake.outcome.error = fake.operation->state().error;
      for (const auto& other : ranks_) {
        const bool shares_node = (other->communicator.rank - rank.communicator.rank) % nodes_ == 0;
        const Outcome& theirs = other->calls[*chosen]->outcome;
        ended_early_ |= shares_node && theirs.is_running && fake.form != Form::kPersistent;
      }
      rank.active.erase(chosen);
    }
  }
  return !rank.due.empty() || !rank.active.empty();
}

bool Job::run() {
  constexpr int kMostBursts = 200000;
  std::vector<bool> busy(ranks_.size(), true);
  for (int burst = 0; burst < kMostBursts; ++burst) {
    const size_t rank = random_() % ranks_.size();
    // Now and then a rank gets far ahead of the others.
    for (size_t steps = random_() % 8 == 0 ? 50 : 1; steps > 0; --steps)
      busy[rank] = step(*ranks_[rank]);
    if (std::count(busy.begin(), busy.end(), true) == 0) return true;
  }
  return false;
}

const Outcome& Job::outcome(int rank, int serial) const {
  return ranks_[rank]->calls[serial]->outcome;
}

const std::vector<int>& Job::library_calls(int rank) const { return ranks_[rank]->library_calls; }

int Job::set_ups(int rank) const { return ranks_[rank]->set_ups; }

}  // namespace rondo::engine::fake

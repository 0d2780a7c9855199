// Other users of CUDA IPC in the same process. A mapping of a small allocation that has been freed
// can keep its whole process from opening the successor, whoever made that mapping.

#include <gtest/gtest.h>

#include "harness/check.h"
#include "harness/sum.h"

namespace rondo::test::other_ipc {
namespace {

struct Sizes {
  long before;
  long after;
};

constexpr Sizes kShrinking{512 * kKiB, 256 * kKiB};
constexpr std::array kSizePairs{kShrinking, Sizes{256 * kKiB, 512 * kKiB},
                                Sizes{256 * kKiB, 256 * kKiB}, Sizes{4 * kMiB, 2 * kMiB},
                                Sizes{2 * kMiB, 4 * kMiB}};

bool shares_a_block(std::size_t bytes) { return bytes < kSmallestMapped; }

// An allocation that is freed and made again, while a neighbour keeps its block alive.
class Succession {
 public:
  explicit Succession(Sizes sizes)
      : sizes_(sizes), memory_(std::make_unique<Allocation>(sizes.before, Memory::kExact)) {}

  [[nodiscard]] const Allocation& memory() const { return *memory_; }

  void replace() {
    const char* const before = memory_->data();
    memory_.reset();
    memory_ = std::make_unique<Allocation>(sizes_.after, Memory::kExact);
    // Nothing is at stake at another address, which a real driver may choose for a larger size.
    if (shares_a_block(sizes_.before) && (on_simulator() || sizes_.after <= sizes_.before)) {
      EXPECT_TRUE(memory_->data() == before) << "the successor has another address";
    }
  }

 private:
  Sizes sizes_;
  Allocation neighbour_{512, Memory::kExact};
  std::unique_ptr<Allocation> memory_;
};

// The program's own mapping of the last rank's allocation, on every other rank.
class OwnMapping {
 public:
  explicit OwnMapping(const Allocation& memory) {
    const int owner = world_size() - 1;
    cudaIpcMemHandle_t handle{};
    if (world_rank() == owner) must(cudaIpcGetMemHandle(&handle, memory.data()));
    must(MPI_Bcast(&handle, sizeof handle, MPI_BYTE, owner, MPI_COMM_WORLD));
    if (world_rank() != owner) {
      const cudaError_t result =
          cudaIpcOpenMemHandle(&address_, handle, cudaIpcMemLazyEnablePeerAccess);
      EXPECT_STREQ(cudaGetErrorName(result), "cudaSuccess") << memory.size() << " bytes";
    }
    must(MPI_Barrier(MPI_COMM_WORLD));
  }
  ~OwnMapping() {
    if (address_ != nullptr) must(cudaIpcCloseMemHandle(address_));
    must(MPI_Barrier(MPI_COMM_WORLD));
  }
  OwnMapping(const OwnMapping&) = delete;
  OwnMapping& operator=(const OwnMapping&) = delete;

  // Null on the owner.
  [[nodiscard]] const void* address() const { return address_; }

 private:
  void* address_ = nullptr;
};

class OtherIpc : public testing::Test {
 protected:
  // Rondo makes its own allocations now, so that none comes between those of a test.
  void SetUp() override {
    empty_pool();
    const Allocation memory(2 * kMiB, Memory::kManaged);
    sum_in(memory);
  }

  // The call must run on kernels.
  Meter sum_in(const Allocation& memory) {
    const long half = static_cast<long>(memory.size() / 2);
    Meter meter;
    check_sum(communicator_, {memory.data(), memory.data() + half, half}, ++round_);
    meter.stop();
    expect_kernel_calls(meter, 1);
    return meter;
  }

  void sum_with_default_settings(const Allocation& memory) {
    const Meter meter = sum_in(memory);
    const bool small = shares_a_block(memory.size());
    expect_count(meter, "calls_scratch", small ? 1 : 0);
    EXPECT_EQ(on_any_rank(meter["mappings_opened"] > 0), !small) << memory.size() << " bytes";
  }

 private:
  const Communicator communicator_ = Communicator::everyone();
  int round_ = 0;
};

TEST_F(OtherIpc, TheProgramOpensTheSuccessorOfACollectivesBuffer) {
  for (const Sizes sizes : kSizePairs) {
    Succession succession(sizes);
    sum_with_default_settings(succession.memory());
    succession.replace();
    upload(succession.memory().data(), std::vector{world_rank()});
    const OwnMapping mapping(succession.memory());
    if (mapping.address() != nullptr) {
      EXPECT_EQ(download<int>(mapping.address(), 1)[0], world_size() - 1);
    }
  }
}

TEST_F(OtherIpc, ACollectiveUsesTheSuccessorOfWhatTheProgramHasOpen) {
  for (const Sizes sizes : kSizePairs) {
    Succession succession(sizes);
    const OwnMapping stale(succession.memory());
    succession.replace();
    sum_with_default_settings(succession.memory());
  }
}

// For a job with coll_rondo_map_small=1.
class MapSmall : public OtherIpc {};

TEST_F(MapSmall, OnlyTheAllocationThatCannotBeOpenedGoesThroughScratch) {
  Succession succession(kShrinking);
  // Made now, so that the small one does not come to lie under the stale mapping too.
  const std::array others{Allocation(128 * kKiB, Memory::kExact), Allocation(2 * kMiB)};
  const OwnMapping stale(succession.memory());
  succession.replace();
  for (int repeat = 0; repeat < 2; ++repeat) {
    expect_count(sum_in(succession.memory()), "calls_scratch", 1);
  }
  for (const Allocation& other : others) {
    const Meter meter = sum_in(other);
    expect_count(meter, "calls_scratch", 0);
    EXPECT_TRUE(on_any_rank(meter["mappings_opened"] > 0)) << other.size() << " bytes";
  }
}

// For a job whose point-to-point calls use UCX's cuda_ipc, which ends the job if an open fails.
class UcxIpc : public OtherIpc {
 protected:
  static void shift_in(const Allocation& memory) {
    const int count = static_cast<int>(memory.size() / 2 / sizeof(int));
    const int next = (world_rank() + 1) % world_size();
    const int previous = (world_rank() + world_size() - 1) % world_size();
    char* const received = memory.data() + (memory.size() / 2);
    upload(memory.data(), std::vector(count, world_rank()));
    must(MPI_Sendrecv(memory.data(), count, MPI_INT, next, 0, received, count, MPI_INT, previous, 0,
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    EXPECT_TRUE(download<int>(received, count) == std::vector(count, previous));
  }
};

TEST_F(UcxIpc, SendrecvUsesTheSuccessorOfACollectivesBuffer) {
  for (const Sizes sizes : kSizePairs) {
    Succession succession(sizes);
    sum_with_default_settings(succession.memory());
    succession.replace();
    shift_in(succession.memory());
  }
}

TEST_F(UcxIpc, ACollectiveUsesTheSuccessorOfSendrecvsBuffer) {
  for (const Sizes sizes : kSizePairs) {
    Succession succession(sizes);
    shift_in(succession.memory());
    succession.replace();
    sum_with_default_settings(succession.memory());
  }
}

}  // namespace
}  // namespace rondo::test::other_ipc

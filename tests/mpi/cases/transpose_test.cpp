// The transposes of a distributed 3-D FFT. A cube of side n starts cut into slabs along x, as
// in[x][y][z], and ends cut along y.

#include <gtest/gtest.h>

#include "harness/check.h"

namespace rondo::test {
namespace {

class Cube {
 public:
  explicit Cube(int slab)
      : slab_(slab),
        side_(slab * world_size()),
        in_(points() * sizeof(double)),
        out_(points() * sizeof(double)) {
    std::vector<double> values;
    for (int i = 0; i < points(); ++i) {
      values.push_back(value((rank_ * slab_) + (i / side_ / side_), i / side_ % side_, i % side_));
    }
    upload(in_.data(), values);
  }

  // To out[y][z][x], so that every element is a piece of its own. Returns the launches.
  long transpose_by_vectors() {
    const int plane = side_ * side_;
    const Type rows =
        resized(strided({slab_, slab_ * side_, plane}, point_), 0, slab_ * side_ * point_.extent());
    const Type column = resized(strided({slab_ * side_, 1, side_}, point_), 0, point_.extent());
    const Meter meter;
    must(MPI_Alltoall(in_.data(), 1, rows.handle(), out_.data(), slab_, column.handle(),
                      communicator_.handle()));
    expect_output(
        [&](int i) { return value(i % side_, (rank_ * slab_) + (i / plane), i / side_ % side_); });
    expect_kernel_calls(meter, 1);
    return meter["launches"] - meter["launches_resumed"];
  }

  // To out[x][y][z]. Returns the launches.
  long transpose_by_subarrays() {
    std::vector<Type> types;
    std::vector<MPI_Datatype> sent;
    std::vector<MPI_Datatype> received;
    const Range whole_slab{slab_, 0, slab_};
    const Range whole_side{side_, 0, side_};
    for (int peer = 0; peer < world_size(); ++peer) {
      const Range theirs{side_, peer * slab_, slab_};
      types.push_back(subarray({whole_slab, theirs, whole_side}, MPI_ORDER_C, point_));
      sent.push_back(types.back().handle());
      types.push_back(subarray({theirs, whole_slab, whole_side}, MPI_ORDER_C, point_));
      received.push_back(types.back().handle());
    }
    const std::vector<int> ones(world_size(), 1);
    const std::vector<int> zeros(world_size(), 0);
    const Meter meter;
    must(MPI_Alltoallw(in_.data(), ones.data(), zeros.data(), sent.data(), out_.data(), ones.data(),
                       zeros.data(), received.data(), communicator_.handle()));
    expect_output([&](int i) {
      return value(i / side_ / slab_, (rank_ * slab_) + (i / side_ % slab_), i % side_);
    });
    expect_kernel_calls(meter, 1);
    return meter["launches"] - meter["launches_resumed"];
  }

 private:
  static double value(int x, int y, int z) { return (x * 1e6) + (y * 1e3) + z + 1; }
  [[nodiscard]] int points() const { return slab_ * side_ * side_; }

  template <class Expected>
  void expect_output(const Expected& expected) const {
    const std::vector<double> out = download<double>(out_.data(), points());
    int wrong = 0;
    for (int i = 0; i < points(); ++i) wrong += out[i] == expected(i) ? 0 : 1;
    EXPECT_EQ(wrong, 0) << "side " << side_;
  }

  const int rank_ = world_rank();
  const Communicator communicator_ = Communicator::everyone();
  const Type point_{element_named("MPI_DOUBLE")};
  int slab_;
  int side_;
  Allocation in_;
  Allocation out_;
};

TEST(Transpose, ByResizedVectorsLaunchesNoMoreForMorePieces) {
  const long few = Cube(2).transpose_by_vectors();
  EXPECT_LE(Cube(13).transpose_by_vectors(), few);
}

TEST(Transpose, BySubarraysLaunchesNoMoreForMorePieces) {
  const long few = Cube(2).transpose_by_subarrays();
  EXPECT_LE(Cube(13).transpose_by_subarrays(), few);
}

}  // namespace
}  // namespace rondo::test

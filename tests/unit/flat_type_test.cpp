// A flattened type, read by the kernel's own code, puts every byte where its description does.
#include "base/flat_type.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "cuda/kernels/reshape.h"

namespace rondo {
namespace {

struct HostMemory {
  template <class T>
  static T read(uint64_t address) {
    return *reinterpret_cast<const T*>(address);
  }
};

std::vector<TypeNode> draw_sequence(std::mt19937& random, int depth, int64_t grain) {
  const auto draw = [&](int low, int high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random);
  };
  std::vector<TypeNode> sequence(draw(0, 2) == 0 ? draw(2, 4) : 1);
  for (TypeNode& node : sequence) {
    node.displacement = grain * draw(-4, 4);
    node.count = draw(0, 9) == 0 ? 0 : draw(1, 3);
    node.stride = grain * draw(-3, 3);
    node.bytes = grain * draw(1, 3);
    if (depth > 0 && draw(0, 3) != 0) node.children = draw_sequence(random, depth - 1, grain);
  }
  return sequence;
}

void list_bytes(const std::vector<TypeNode>& sequence, int64_t base, std::vector<int64_t>& bytes) {
  for (const TypeNode& node : sequence) {
    for (int64_t i = 0; i < static_cast<int64_t>(node.count); ++i) {
      const int64_t at = base + node.displacement + i * node.stride;
      list_bytes(node.children, at, bytes);
      for (uint64_t byte = 0; node.children.empty() && byte < node.bytes; ++byte) {
        bytes.push_back(at + static_cast<int64_t>(byte));
      }
    }
  }
}

TEST(FlatType, MatchesRandomDescriptions) {
  int irregular = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const int64_t grain = int64_t{1} << seed % 4;
    const std::vector<TypeNode> sequence = draw_sequence(random, static_cast<int>(seed % 6), grain);
    const int64_t extent = grain * (static_cast<int64_t>(random() % 9) - 2);
    const uint64_t count = 1 + random() % 3;
    std::vector<int64_t> expected;
    for (uint64_t i = 0; i < count; ++i)
      list_bytes(sequence, static_cast<int64_t>(i) * extent, expected);

    const FlatType type(sequence, extent);
    ASSERT_EQ(type.size() * count, expected.size());
    if (expected.empty()) continue;
    ASSERT_EQ(type.bounds(count).begin, *std::min_element(expected.begin(), expected.end()));
    ASSERT_EQ(type.bounds(count).end, *std::max_element(expected.begin(), expected.end()) + 1);

    std::vector<int64_t> walked;
    type.for_each_run(count, [&](int64_t at, uint64_t bytes) {
      while (bytes-- > 0) walked.push_back(at++);
    });
    ASSERT_EQ(walked, expected);

    kernels::Cursor cursor{static_cast<uint64_t>(type.origin()), 0, type.layout(count)};
    if (!type.pieces().empty()) {
      cursor.layout.pieces = reinterpret_cast<uint64_t>(type.pieces().data());
      ++irregular;
    }
    // Word by word, as the kernel goes.
    const uint64_t word = cursor.layout.alignment;
    for (uint64_t offset = 0; offset < expected.size(); ++offset) {
      const uint64_t start = kernels::address_of<HostMemory>(cursor, offset / word * word);
      ASSERT_EQ((start - cursor.origin) % word, 0U);
      ASSERT_EQ(static_cast<int64_t>(start + offset % word), expected[offset]) << offset;
    }
  }
  EXPECT_GT(irregular, 300);
}

TEST(FlatType, KeepsARegularTypeInConstantSpace) {
  constexpr uint64_t kRows = uint64_t{1} << 20;
  const TypeNode rows{64, kRows, 4096, 512, {}};
  const FlatType planes({{0, kRows, int64_t{1} << 33, 0, {rows}}}, 0);
  EXPECT_TRUE(planes.pieces().empty());
  EXPECT_EQ(planes.size(), kRows * kRows * 512);
  const kernels::Cursor cursor{static_cast<uint64_t>(planes.origin()), 0, planes.layout(1)};
  EXPECT_EQ(kernels::address_of<HostMemory>(cursor, (9 * kRows + 7) * 512 + 5),
            (uint64_t{9} << 33) + uint64_t{7} * 4096 + 64 + 5);
}

TEST(FlatType, JoinsRunsThatTouch) {
  const FlatType type({{8, 1, 0, 4, {}}, {12, 3, 4, 4, {}}}, 16);
  EXPECT_EQ(type.origin(), 8);
  EXPECT_EQ(type.layout(5).axis_count, 0U);
  EXPECT_TRUE(type.pieces().empty());
}

}  // namespace
}  // namespace rondo

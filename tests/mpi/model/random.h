// Reproducible numbers: any rank can work out what any other rank drew.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace rondo::test {

// A well-scrambled function of two numbers.
inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t kOdd = 0xd1b54a32d192ed03;
  std::uint64_t bits = (a * kOdd) + b + 1;
  bits = (bits ^ (bits >> 31)) * kOdd;
  bits = (bits ^ (bits >> 29)) * kOdd;
  return bits ^ (bits >> 32);
}

// Unlike <random>'s distributions, this gives the same draws with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t bits() { return mix(seed_, draws_++); }
  int below(int bound) { return static_cast<int>(bits() % static_cast<std::uint64_t>(bound)); }
  bool one_in(int odds) { return below(odds) == 0; }

  template <class Container>
  const auto& pick(const Container& choices) {
    return choices[bits() % choices.size()];
  }

  // The numbers below `size`, shuffled.
  std::vector<int> permutation(std::size_t size) {
    std::vector<int> order(size);
    for (int i = 0; i < static_cast<int>(size); ++i) {
      order[i] = i;
      std::swap(order[i], order[below(i + 1)]);
    }
    return order;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
};

}  // namespace rondo::test

// A view of consecutive elements, and rounding: what C++17 lacks.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rondo {

template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* first, size_t size) : first_(first), size_(size) {}
  template <class Container>
  constexpr Span(Container& container) : first_(container.data()), size_(container.size()) {}

  constexpr T* begin() const { return first_; }
  constexpr T* end() const { return first_ + size_; }
  constexpr T* data() const { return first_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T& operator[](size_t index) const { return first_[index]; }

 private:
  T* first_ = nullptr;
  size_t size_ = 0;
};

constexpr uint64_t divide_up(uint64_t value, uint64_t step) { return (value + step - 1) / step; }
constexpr uint64_t round_up(uint64_t value, uint64_t step) { return divide_up(value, step) * step; }
constexpr uint64_t round_down(uint64_t value, uint64_t step) { return value / step * step; }

// The largest power of two, up to 16, that divides every value or-ed into `bits`.
constexpr uint32_t alignment_of(uint64_t bits) {
  return static_cast<uint32_t>((bits | 16) & ~((bits | 16) - 1));
}

}  // namespace rondo

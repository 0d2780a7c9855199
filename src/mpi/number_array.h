// Arrays of counts and displacements, whose numbers are ints or, in large-count calls, 64 bits
// wide.
#pragma once

#include <vector>

#include "mpi/arguments.h"

namespace rondo::mpi {

inline int64_t count_at(const RondoBuffer& buffer, int index) {
  return rondo_number_at(buffer.counts, buffer.wide_counts, index);
}

inline int64_t displacement_at(const RondoBuffer& buffer, int index) {
  return rondo_number_at(buffer.displacements, buffer.wide_displacements, index);
}

// Storage for one. It keeps its capacity when it is begun again.
class NumberArray {
 public:
  void begin(bool wide) {
    is_wide_ = wide;
    narrow_.clear();
    wide_.clear();
  }
  void append(int64_t number) {
    is_wide_ ? wide_.push_back(number) : narrow_.push_back(static_cast<int>(number));
  }
  const void* data() const {
    return is_wide_ ? static_cast<const void*>(wide_.data()) : narrow_.data();
  }

 private:
  bool is_wide_ = false;
  std::vector<int> narrow_;
  std::vector<int64_t> wide_;
};

}  // namespace rondo::mpi

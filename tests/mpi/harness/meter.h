// Rondo's counters, read through MPI_T.
#pragma once

#include <string>
#include <vector>

namespace rondo::test {

// Measures how far each counter of this process moves, from its creation until now or until stop().
class Meter {
 public:
  Meter();
  void stop();

  // By name without "coll_rondo_". A name that ends in "_" sums all that begin with it.
  [[nodiscard]] long operator[](const std::string& name) const;

  // Those that moved, for messages.
  [[nodiscard]] std::string summary() const;

 private:
  std::vector<long> start_;
  std::vector<long> end_;
};

// The names without "coll_rondo_"; none if Rondo is not loaded.
std::vector<std::string> counter_names();

}  // namespace rondo::test

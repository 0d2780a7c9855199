// The MPI job in which rondo-info --check runs: a launcher's, or this process alone.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace rondo::info {

// Open MPI's parameters and counters. Read parameters before the Job begins, as MPI_Init drops
// those of the components that it does not use. Destroy this before the Job, or Open MPI crashes.
class Settings {
 public:
  Settings();
  ~Settings();
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;

  // Nothing if there is no such parameter. A number, or a truth value, comes in decimal.
  std::optional<std::string> value_of(const std::string& name) const;
  // The file from which Open MPI read the parameter, if it knows of one.
  std::optional<std::string> file_of(const std::string& name) const;
  // By how much a counter rises during `action`; 0 if there is no such counter.
  uint64_t count(const std::string& name, const std::function<void()>& action) const;
};

// Such as "Open MPI v5.0.7".
std::string library_name();
bool library_was_built_with_cuda();

// From MPI_Init to MPI_Finalize.
class Job {
 public:
  Job();
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  int local_rank() const { return local_rank_; }
  int local_ranks() const { return local_ranks_; }

  // What MPIX_Query_cuda_support says.
  bool supports_cuda() const;

  // These are collective. Each returns the ranks' bytes in order.
  std::vector<std::string> gather_in_node(const std::string& own) const;
  // Only rank 0 gets any.
  std::vector<std::string> gather(const std::string& own) const;
  // Of one integer in host memory, to see which component gets it.
  void allreduce() const;

 private:
  int rank_ = 0;
  int ranks_ = 0;
  int local_rank_ = 0;
  int local_ranks_ = 0;
  int node_ = 0;  // The communicator's Fortran handle, which keeps mpi.h out of this file.
};

}  // namespace rondo::info

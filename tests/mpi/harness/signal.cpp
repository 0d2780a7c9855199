#include "harness/signal.h"

#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>

#include "harness/job.h"

namespace rondo::test {

Signal::Signal() {
  std::string path = std::filesystem::temp_directory_path() / "rondo-test-XXXXXX";
  int file = world_rank() == 0 ? mkstemp(path.data()) : -1;
  must(MPI_Bcast(path.data(), static_cast<int>(path.size()), MPI_CHAR, 0, MPI_COMM_WORLD));
  if (world_rank() != 0) file = open(path.c_str(), O_RDWR);
  if (file < 0 || ftruncate(file, sizeof *count_) != 0) abort_job("cannot share " + path);
  void* memory = mmap(nullptr, sizeof *count_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) abort_job("cannot map " + path);
  count_ = static_cast<std::atomic<int>*>(memory);
  close(file);
  must(MPI_Barrier(MPI_COMM_WORLD));
  if (world_rank() == 0) unlink(path.c_str());
}

Signal::~Signal() { munmap(count_, sizeof *count_); }

bool Signal::await(int times) const {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (count_->load() < times) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

}  // namespace rondo::test

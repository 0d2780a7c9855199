// An importer takes a shared flock. The lock belongs to the open file, which its mapping keeps
// open, so it lasts exactly until the importer unmaps or dies, and holds no descriptor meanwhile.
#include "sharing.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "error.h"

namespace simcuda {
namespace {

bool is_offered(const struct stat& status, const FileName& name) {
  return status.st_dev == name.file_system && status.st_ino == name.inode &&
         (status.st_mode & S_IRUSR) != 0;
}

}  // namespace

FileName name_of(const File& file) {
  struct stat status {};
  require(fstat(file.descriptor(), &status) == 0, CUDA_ERROR_OPERATING_SYSTEM);
  return {getpid(), file.descriptor(), status.st_dev, status.st_ino};
}

Mapping import_file(const FileName& name, size_t bytes) {
  const std::string path =
      "/proc/" + std::to_string(name.process) + "/fd/" + std::to_string(name.descriptor);
  // Look before opening, since the descriptor may by now be anything, and again with the lock held.
  struct stat status {};
  require(stat(path.c_str(), &status) == 0 && is_offered(status, name), CUDA_ERROR_INVALID_HANDLE);
  const File file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  require(flock(file.descriptor(), LOCK_SH | LOCK_NB) == 0 &&
              fstat(file.descriptor(), &status) == 0 && is_offered(status, name) &&
              static_cast<size_t>(status.st_size) == bytes,
          CUDA_ERROR_INVALID_HANDLE);
  return map_file(file, bytes);
}

void withdraw(const File& file) { fchmod(file.descriptor(), 0); }

bool is_imported(const File& file) {
  return flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace simcuda

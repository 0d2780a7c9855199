#include "net/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>

#include "base/error.h"
#include "base/random.h"
#include "base/span.h"

namespace rondo::net {
namespace {

std::string name_of(const SegmentAddress& address) {
  return "rondo-" + std::to_string(address.token);
}

}  // namespace

Segment::Segment(size_t bytes) : bytes_(bytes) {
  address_.token = random_token();
  descriptor_ = memfd_create(name_of(address_).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor_ < 0) fail("memfd_create");
  if (fchmod(descriptor_, S_IRUSR | S_IWUSR) != 0) fail("fchmod");
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) fail("ftruncate");
  // A segment that shrank would crash its users.
  if (fcntl(descriptor_, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) fail("fcntl");
  address_.process = static_cast<uint64_t>(getpid());
  address_.descriptor = static_cast<uint64_t>(descriptor_);
  map();
}

Segment::Segment(const SegmentAddress& address, size_t bytes) : address_(address), bytes_(bytes) {
  const std::string path =
      "/proc/" + std::to_string(address.process) + "/fd/" + std::to_string(address.descriptor);
  // In another PID namespace the same path is some other process's file.
  std::error_code ignored;
  if (std::filesystem::read_symlink(path, ignored) != "/memfd:" + name_of(address) + " (deleted)") {
    throw NeedsFallback(Fallback::k_shared_memory, path + " does not lead to the node's segment");
  }
  descriptor_ = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor_ < 0) fail("open");
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail("fstat");
  if (status.st_uid != geteuid() || static_cast<size_t>(status.st_size) != bytes) {
    errno = EPERM;
    fail("a segment of another owner or size");
  }
  map();
  close_to_newcomers();
}

// Unlike new, calloc() leaves a large block untouched.
Segment::Segment(Private, size_t bytes) : bytes_(bytes) {
  constexpr uint64_t kAlignment = 256;
  private_.reset(std::calloc(bytes + kAlignment, 1));
  if (!private_) throw std::bad_alloc();
  data_ = reinterpret_cast<std::byte*>(
      round_up(reinterpret_cast<uint64_t>(private_.get()), kAlignment));
}

Segment::~Segment() {
  close_to_newcomers();
  if (!private_) munmap(data_, bytes_);
}

void Segment::close_to_newcomers() {
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = -1;
}

void Segment::map() {
  void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) fail("mmap");
  data_ = static_cast<std::byte*>(memory);
  // A forked child must not keep it alive.
  madvise(memory, bytes_, MADV_DONTFORK);
}

void Segment::fail(const char* step) {
  const std::string cause = std::generic_category().message(errno);
  close_to_newcomers();
  throw NeedsFallback(Fallback::k_shared_memory, std::string(step) + ": " + cause);
}

}  // namespace rondo::net

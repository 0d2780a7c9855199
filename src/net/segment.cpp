#include "net/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/random.h"
#include "base/span.h"

namespace rondo::net {
namespace {

void require_success(bool succeeded, const char* step) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), step);
}

}  // namespace

Segment::Segment(size_t bytes) try : bytes_(bytes) {
  file_ = File(memfd_create("rondo", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  const int descriptor = file_.descriptor();
  require_success(descriptor >= 0, "memfd_create");
  require_success(fchmod(descriptor, S_IRUSR | S_IWUSR) == 0, "fchmod");
  require_success(ftruncate(descriptor, static_cast<off_t>(bytes)) == 0, "ftruncate");
  // A segment that shrank would crash its users.
  require_success(fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0, "fcntl");
  address_.token = random_token();
  address_.lender = lender_.emplace(descriptor, address_.token).address();
  map(file_);
} catch (const std::system_error& trouble) {
  throw NeedsFallback(Fallback::k_shared_memory, trouble.what());
}

Segment::Segment(const SegmentAddress& address, size_t bytes) try
    : address_(address), bytes_(bytes) {
  const File file = Lender::borrow(address.lender, address.token);
  struct stat status {};
  require_success(fstat(file.descriptor(), &status) == 0, "fstat");
  if (status.st_uid != geteuid() || static_cast<size_t>(status.st_size) != bytes)
    throw NeedsFallback(Fallback::k_shared_memory, "the segment is of another owner or size");
  map(file);
} catch (const std::system_error& trouble) {
  throw NeedsFallback(Fallback::k_shared_memory, trouble.what());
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
  if (!private_) munmap(data_, bytes_);
}

void Segment::close_to_newcomers() {
  lender_.reset();
  file_ = File();
}

void Segment::map(const File& file) {
  void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  require_success(memory != MAP_FAILED, "mmap");
  data_ = static_cast<std::byte*>(memory);
  // A forked child must not keep it alive.
  madvise(memory, bytes_, MADV_DONTFORK);
}

}  // namespace rondo::net

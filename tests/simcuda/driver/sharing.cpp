// An importer takes a shared flock. The lock belongs to the open file, which its mapping keeps
// open, so it lasts exactly until the importer unmaps or dies, and holds no descriptor meanwhile.
#include "sharing.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>

#include "error.h"

namespace simcuda {
namespace {

bool is_offered(const struct stat& status, const FileName& name) {
  return status.st_dev == name.file_system && status.st_ino == name.inode &&
         (status.st_mode & S_IRUSR) != 0;
}

// It looks before opening, since the descriptor may by now be anything.
File open_in(const std::string& process, const FileName& name) {
  const std::string path = "/proc/" + process + "/fd/" + std::to_string(name.descriptor);
  struct stat status {};
  const bool is_there = stat(path.c_str(), &status) == 0 && is_offered(status, name);
  return File(is_there ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1);
}

// In Linux's abstract namespace, where a name goes with its socket.
sockaddr_un socket_name_of(pid_t process) {
  sockaddr_un name{AF_UNIX, {}};
  ("simcuda-" + std::to_string(process)).copy(&name.sun_path[1], sizeof name.sun_path - 1);
  return name;
}

// One byte, with a descriptor.
struct Reply {
  char byte = 0;
  iovec text{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> enclosure{};
  msghdr message{nullptr, 0, &text, 1, enclosure.data(), enclosure.size(), 0};
};

void answer(const File& importer) {
  FileName name{};
  ucred peer{};
  socklen_t length = sizeof peer;
  if (getsockopt(importer.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
      peer.uid != geteuid() || read(importer.descriptor(), &name, sizeof name) != sizeof name) {
    return;
  }
  const File file = open_in("self", name);
  const int descriptor = file.descriptor();
  if (descriptor < 0) return;
  Reply reply;
  cmsghdr* const part = CMSG_FIRSTHDR(&reply.message);
  *part = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(part), &descriptor, sizeof descriptor);
  sendmsg(importer.descriptor(), &reply.message, MSG_NOSIGNAL);
}

// Only the first user namespace maps every user.
bool is_in_user_namespace() {
  uint64_t users = 0;
  std::ifstream("/proc/self/uid_map") >> users >> users >> users;
  return users != UINT32_MAX;
}

bool start_answering() {
  File listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const sockaddr_un name = socket_name_of(getpid());
  if (bind(listener.descriptor(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0 ||
      listen(listener.descriptor(), SOMAXCONN) != 0) {
    return false;
  }
  std::thread([listener = std::move(listener)] {
    for (;;) answer(File(accept4(listener.descriptor(), nullptr, nullptr, SOCK_CLOEXEC)));
  }).detach();
  return true;
}

File ask_owner(const FileName& name) {
  const File owner(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const sockaddr_un address = socket_name_of(name.process);
  Reply reply;
  int descriptor = -1;
  if (connect(owner.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
          0 &&
      send(owner.descriptor(), &name, sizeof name, MSG_NOSIGNAL) > 0 &&
      TEMP_FAILURE_RETRY(recvmsg(owner.descriptor(), &reply.message, MSG_CMSG_CLOEXEC)) > 0) {
    if (const cmsghdr* part = CMSG_FIRSTHDR(&reply.message))
      std::memcpy(&descriptor, CMSG_DATA(part), sizeof descriptor);
  }
  return File(descriptor);
}

}  // namespace

FileName name_of(const File& file) {
  [[maybe_unused]] static const bool answers = is_in_user_namespace() && start_answering();
  struct stat status {};
  require(fstat(file.descriptor(), &status) == 0, CUDA_ERROR_OPERATING_SYSTEM);
  return {getpid(), file.descriptor(), status.st_dev, status.st_ino};
}

Mapping import_file(const FileName& name, size_t bytes) {
  File file = open_in(std::to_string(name.process), name);
  if (file.descriptor() < 0) file = ask_owner(name);
  // It may have been withdrawn before the lock is held.
  struct stat status {};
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

#include "net/mailbox.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>

#include "base/random.h"

namespace rondo::net {
namespace {

[[noreturn]] void fail_in(const char* function) {
  throw std::system_error(errno, std::generic_category(), function);
}

// A name that begins with a zero is in Linux's abstract namespace, and goes with its socket.
sockaddr_un socket_name_of(uint64_t address) {
  sockaddr_un name{AF_UNIX, {}};
  ("rondo-" + std::to_string(address)).copy(&name.sun_path[1], sizeof(name.sun_path) - 1);
  return name;
}

struct alignas(cmsghdr) Enclosures {
  std::array<char, CMSG_SPACE(Letter::kMostFiles * sizeof(int)) + CMSG_SPACE(sizeof(ucred))>
      bytes{};
};

// Returns whether the letter is from this user.
bool take_enclosures(msghdr& message, Letter& letter) {
  bool is_own = false;
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) {
      ucred sender{};
      std::memcpy(&sender, CMSG_DATA(part), sizeof(sender));
      is_own = sender.uid == getuid();
    }
    for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
         at += sizeof(int)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(part) + at, sizeof(int));
      letter.files.emplace_back(descriptor);
    }
  }
  return is_own;
}

}  // namespace

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

Mailbox::Mailbox()
    : address_(random_token() | 1),
      socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  const int on = 1;
  const sockaddr_un name = socket_name_of(address_);
  if (socket_.descriptor() < 0) fail_in("socket");
  if (setsockopt(socket_.descriptor(), SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) != 0)
    fail_in("setsockopt");
  if (bind(socket_.descriptor(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) != 0)
    fail_in("bind");
}

bool Mailbox::try_send(uint64_t address, const Letter& letter) const {
  sockaddr_un name = socket_name_of(address);
  iovec text{const_cast<uint64_t*>(letter.words.data()), letter.words.size() * sizeof(uint64_t)};
  Enclosures enclosures;
  const size_t bytes = letter.files.size() * sizeof(int);
  msghdr message{&name, sizeof(name), &text, 1, enclosures.bytes.data(), CMSG_SPACE(bytes), 0};
  cmsghdr* const part = CMSG_FIRSTHDR(&message);
  *part = {CMSG_LEN(bytes), SOL_SOCKET, SCM_RIGHTS};
  for (size_t i = 0; i < letter.files.size(); ++i) {
    const int descriptor = letter.files[i].descriptor();
    std::memcpy(CMSG_DATA(part) + i * sizeof(int), &descriptor, sizeof(int));
  }
  if (sendmsg(socket_.descriptor(), &message, MSG_NOSIGNAL) >= 0) return true;
  if (errno != EAGAIN) fail_in("sendmsg");
  return false;
}

std::optional<Letter> Mailbox::receive() const {
  for (;;) {
    Letter letter;
    letter.words.resize(Letter::kMostWords);
    iovec text{letter.words.data(), letter.words.size() * sizeof(uint64_t)};
    Enclosures enclosures;
    msghdr message{nullptr, 0, &text, 1, enclosures.bytes.data(), enclosures.bytes.size(), 0};
    const ssize_t bytes = recvmsg(socket_.descriptor(), &message, MSG_CMSG_CLOEXEC);
    if (bytes < 0 && errno == EAGAIN) return std::nullopt;
    if (bytes < 0) fail_in("recvmsg");
    letter.words.resize(static_cast<size_t>(bytes) / sizeof(uint64_t));
    if (take_enclosures(message, letter)) return letter;
  }
}

bool Mailbox::await_letter(std::optional<std::chrono::milliseconds> limit) const {
  pollfd watched{socket_.descriptor(), POLLIN | POLLRDHUP, 0};
  poll(&watched, 1, limit ? static_cast<int>(limit->count()) : -1);
  return (watched.revents & (POLLRDHUP | POLLNVAL)) == 0;
}

void Mailbox::shut() const { shutdown(socket_.descriptor(), SHUT_RD); }

}  // namespace rondo::net

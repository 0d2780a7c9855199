#include "net/lender.h"

#include <fcntl.h>

#include <system_error>

#include "base/clock.h"
#include "base/thread.h"

namespace rondo::net {
namespace {

// The words of a request.
enum : size_t { kReplyTo, kToken, kRequestWords };

}  // namespace

Lender::Lender(int descriptor, uint64_t token)
    : thread_(start_thread([this, descriptor, token] { serve(descriptor, token); })) {}

Lender::~Lender() {
  mailbox_.shut();
  thread_.join();
}

// A reply with no file is a refusal.
void Lender::serve(int descriptor, uint64_t token) const {
  while (mailbox_.await_letter(std::nullopt)) {
    try {
      const std::optional<Letter> request = mailbox_.receive();
      if (!request || request->words.size() != kRequestWords) continue;
      Letter reply;
      const bool knows_token = request->words[kToken] == token;
      File copy(knows_token ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1);
      if (copy.descriptor() >= 0) reply.files.push_back(std::move(copy));
      mailbox_.try_send(request->words[kReplyTo], reply);
    } catch (const std::exception&) {
      // The borrower has gone, or will give up.
    }
  }
}

File Lender::borrow(uint64_t address, uint64_t token) {
  // Only a process that is stopped takes so long.
  constexpr std::chrono::seconds kPatience(20);
  constexpr std::chrono::milliseconds kRetry(1);
  const Mailbox own;
  const Letter request{{own.address(), token}, {}};
  bool is_sent = false;
  for (const auto deadline = Clock::now() + kPatience; Clock::now() < deadline;) {
    is_sent = is_sent || own.try_send(address, request);
    own.await_letter(kRetry);
    std::optional<Letter> reply = own.receive();
    if (!reply) continue;
    if (reply->files.empty())
      throw std::system_error(EACCES, std::generic_category(), "no descriptor came");
    return std::move(reply->files.front());
  }
  throw std::system_error(ETIMEDOUT, std::generic_category(), "asking for a descriptor");
}

}  // namespace rondo::net

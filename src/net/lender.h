// Lets other processes of the node have a copy of a file descriptor, whatever the program is doing
// at the time: a thread sleeps on a mailbox, and answers those who know the token.
//
// Opening /proc/PID/fd would need no thread, but is refused between user namespaces, and rootless
// containers give each rank its own.
#pragma once

#include <thread>

#include "net/mailbox.h"

namespace rondo::net {

// All of it throws std::system_error.
class Lender {
 public:
  // The descriptor must outlive it.
  Lender(int descriptor, uint64_t token);
  ~Lender();

  uint64_t address() const { return mailbox_.address(); }

  // Waits for the thread of the lender at that address, within a bound.
  static File borrow(uint64_t address, uint64_t token);

 private:
  void serve(int descriptor, uint64_t token) const;

  Mailbox mailbox_;
  std::thread thread_;
};

}  // namespace rondo::net

#pragma once

#include <csignal>
#include <thread>
#include <utility>

namespace rondo {

// Starts a thread that takes no signals, so that the program's signals go to the program's threads.
// Any thread that it starts in turn inherits that.
template <class Body>
std::thread start_thread(Body&& body) {
  struct SignalsBlocked {
    sigset_t before{};
    SignalsBlocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;
  return std::thread(std::forward<Body>(body));
}

}  // namespace rondo

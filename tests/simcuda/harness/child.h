// A forked process, and a socket to it.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>

class Link {
 public:
  template <class T>
  void send(const T& value) {
    send_bytes(&value, sizeof value);
  }

  template <class T = bool>
  T receive() {
    T value{};
    receive_bytes(&value, sizeof value);
    return value;
  }

 private:
  friend class Child;
  void send_bytes(const void* data, size_t bytes) const;
  void receive_bytes(void* data, size_t bytes) const;
  int socket_ = -1;
};

// Make it before cuInit. Its failures become this process's when it is destroyed.
class Child : public Link {
 public:
  explicit Child(const std::function<void(Link&)>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void kill();

 private:
  pid_t process_;
};

// Passes file descriptors between the processes of a node, over a socket with no name in any file
// system. Only letters from the same user are read. Only await_letter() waits.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace rondo::net {

// Owns a file descriptor.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_ = -1;
};

struct Letter {
  // Linux passes at most 253 descriptors at once.
  static constexpr size_t kMostFiles = 250;
  static constexpr size_t kMostWords = 256;

  std::vector<uint64_t> words;
  std::vector<File> files;
};

// All of it throws std::system_error.
class Mailbox {
 public:
  Mailbox();

  // Never 0.
  uint64_t address() const { return address_; }
  // False while that mailbox is full.
  bool try_send(uint64_t address, const Letter& letter) const;
  // A letter may lack files, if this process has too many open.
  std::optional<Letter> receive() const;
  // Sleeps until there may be one, or for so long. False once another thread has called shut().
  bool await_letter(std::optional<std::chrono::milliseconds> limit) const;
  void shut() const;

 private:
  uint64_t address_;
  File socket_;
};

}  // namespace rondo::net

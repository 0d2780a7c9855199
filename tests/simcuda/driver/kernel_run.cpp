#include "kernel_run.h"

#include <algorithm>
#include <sstream>
#include <vector>

namespace simcuda {
namespace {

class AddressCache;
thread_local AddressCache* running = nullptr;

// The memory that one launch has touched. A kernel goes round a few buffers in turn, so a search
// that starts at the last hit ends within a step or two and takes no lock.
class AddressCache {
 public:
  AddressCache(Driver& driver, const Function& function) : driver_(driver), function_(function) {
    running = this;
  }
  AddressCache(const AddressCache&) = delete;
  AddressCache& operator=(const AddressCache&) = delete;
  ~AddressCache() { running = nullptr; }

  void* resolve(uint64_t address, size_t bytes) {
    for (size_t left = windows_.size(); left > 0; --left) {
      const Window& window = windows_[cursor_];
      const uint64_t offset = address - window.address;
      if (offset < window.bytes && bytes <= window.bytes - offset) return window.alias + offset;
      if (++cursor_ == windows_.size()) cursor_ = 0;
    }
    return look_up(address, bytes);
  }

 private:
  struct Window {
    uint64_t address;
    size_t bytes;
    std::byte* alias;
  };

  [[gnu::noinline]] void* look_up(uint64_t address, size_t bytes) {
    const std::lock_guard lock(driver_.mutex);
    const auto parts = driver_.memory.covering(address, bytes);
    if (parts.empty()) {
      fault(address, bytes,
            driver_.memory.containing(address) ? "past the end of an allocation"
                                               : "in no allocation");
    }
    if (!std::all_of(parts.begin(), parts.end(), [&](auto& part) { return may_use(*part); })) {
      fault(address, bytes, "in memory that its context has no access to");
    }
    const Region& first = *parts.front();
    const uint64_t end = parts.back()->address + parts.back()->bytes;
    windows_.push_back({first.address, end - first.address, first.alias});
    in_use_.insert(in_use_.end(), parts.begin(), parts.end());
    return first.alias + (address - first.address);
  }

  bool may_use(const Region& region) const {
    return region.context == function_.context ||
           region.open_to[static_cast<size_t>(function_.context->device)];
  }

  [[noreturn]] void fault(uint64_t address, size_t bytes, const char* where) const {
    std::ostringstream message;
    message << "kernel " << function_.name << " accessed " << bytes << " bytes at 0x" << std::hex
            << address << ", " << where;
    throw Error{CUDA_ERROR_ILLEGAL_ADDRESS, message.str()};
  }

  Driver& driver_;
  const Function& function_;
  std::vector<Window> windows_;
  size_t cursor_ = 0;
  std::vector<std::shared_ptr<Region>> in_use_;  // Keeps the aliases mapped.
};

}  // namespace

void* resolve(uint64_t address, size_t bytes) { return running->resolve(address, bytes); }

void run_kernel(Driver& driver, const Function& function, const void* parameter, unsigned blocks,
                unsigned threads) {
  AddressCache cache(driver, function);
  function.kernel->run(parameter, blocks, threads);
}

}  // namespace simcuda

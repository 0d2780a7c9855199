// Finds out how ranks differ, once they know that some do. Each puts its digest, and the inverse,
// into any exchange by bitwise or; a bit that comes back set in both shows a difference.
#pragma once

#include "base/parameters.h"
#include "engine/communicator.h"

namespace rondo::engine {

class Inquest {
 public:
  // Of the call and of the settings that ranks must share.
  static uint64_t digest(const Communicator& communicator, const Signature& call);

  void start(Communicator& communicator, const Signature& call);
  // Due whenever the last exchange is over. In the end it throws Error, on all ranks alike.
  void go_on();

 private:
  struct Statement {
    Signature call;
    char settings[kSettingsBytes];
  };

  void take_statements();
  [[noreturn]] void conclude() const;

  Communicator* communicator_ = nullptr;
  Signature call_;
  std::vector<uint64_t> words_;
  int odd_rank_ = 0;  // the first that differs from rank 0, once it is known
};

}  // namespace rondo::engine

// A run of calls on one communicator and on long-lived buffers, each with new data, and each
// checked for its data, its path, and writes to the buffers of earlier calls.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "harness/meter.h"
#include "harness/path.h"
#include "harness/store.h"
#include "harness/trial.h"

namespace rondo::test {

// All ranks of the job must be in the communicator, and use the history together.
class History {
 public:
  explicit History(Communicator communicator) : communicator_(std::move(communicator)) {}

  // Makes this the call that is repeated. The one before it is set aside, with its request if it is
  // persistent, until go_back().
  void turn_to(const Call& call);
  void go_back();

  // Drops both calls, after which the store may free what they used.
  void drop_calls();
  Store& store() { return store_; }

  // Drops both calls, and frees the communicator before `make` is called for the next.
  void renew_communicator(const std::function<Communicator()>& make);

  void repeat(int times);

  // Repeats the call often enough for its launches to be replayed as graphs, and fails if Rondo
  // promises that and they are not.
  void repeat_until_replayed();

 private:
  struct Entry {
    Call call;
    std::unique_ptr<Trial> trial;
    Promise promise;
  };

  void take_up();

  Communicator communicator_;
  Store store_;
  std::optional<Entry> current_;
  std::optional<Entry> set_aside_;
  int round_ = 0;
};

}  // namespace rondo::test

// Runs tasks that load links and wait for each other, and says when the last one ends.
//
// A task advances on all of its links in proportion. Those that share a link share it evenly, and
// what one cannot use goes to the others (max-min fairness).
#pragma once

#include <cstdint>
#include <vector>

#include "model/links.h"

namespace rondo::model {

class Timeline {
 public:
  using TaskId = uint32_t;

  explicit Timeline(std::vector<double> capacities);

  // Starts describing a task, which first idles for so many microseconds.
  TaskId add(double delay = 0);
  // Adds to the task that was added last.
  void load(LinkId link, double bytes);
  void order(TaskId first, TaskId then) { orders_.emplace_back(first, then); }

  // In microseconds. Throws std::logic_error if some tasks wait for ever.
  double run();
  // By link.
  const std::vector<double>& bytes() const { return bytes_; }

 private:
  struct Load {
    LinkId link;
    double bytes;
  };
  struct Task {
    double delay;
    size_t first_load;
    size_t end_load;
    double size = 0;  // the bytes on the link that it loads most
    uint32_t awaits = 0;
  };
  struct Flow {
    TaskId task;
    double left;
    double rate;
  };

  void share_links(std::vector<Flow>& flows);

  std::vector<double> capacities_;
  std::vector<double> bytes_;
  std::vector<Task> tasks_;
  std::vector<Load> loads_;
  std::vector<std::pair<TaskId, TaskId>> orders_;
  // By link, while they are shared out.
  std::vector<double> spare_;
  std::vector<double> demand_;
};

}  // namespace rondo::model

#include "model/timeline.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <stdexcept>

namespace rondo::model {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Rates and times that differ by less than this share count as equal, which rounding would prevent.
constexpr double kTolerance = 1e-6;

}  // namespace

Timeline::Timeline(std::vector<double> capacities)
    : capacities_(std::move(capacities)),
      bytes_(capacities_.size()),
      spare_(capacities_.size()),
      demand_(capacities_.size()) {}

Timeline::TaskId Timeline::add(double delay) {
  tasks_.push_back({delay, loads_.size(), loads_.size()});
  return static_cast<TaskId>(tasks_.size() - 1);
}

void Timeline::load(LinkId link, double bytes) {
  if (bytes == 0) return;
  Task& task = tasks_.back();
  size_t index = task.first_load;
  while (index < task.end_load && loads_[index].link != link) ++index;
  if (index == task.end_load) loads_.push_back({link, 0});
  task.end_load = loads_.size();
  task.size = std::max(task.size, loads_[index].bytes += bytes);
  bytes_[link] += bytes;
}

// All rates rise together. A flow's stops rising when one of its links is full.
void Timeline::share_links(std::vector<Flow>& flows) {
  const auto for_each_load = [&](const Flow& flow, const auto& visit) {
    const Task& task = tasks_[flow.task];
    for (size_t index = task.first_load; index < task.end_load; ++index)
      visit(loads_[index].link, loads_[index].bytes / task.size);
  };
  std::vector<LinkId> used;
  for (const Flow& flow : flows) {
    for_each_load(flow, [&](LinkId link, double share) {
      if (demand_[link] == 0) used.push_back(link);
      demand_[link] += share;
    });
  }
  for (const LinkId link : used) spare_[link] = capacities_[link];

  std::vector<double> limits(capacities_.size());
  for (auto rising_end = flows.end(); rising_end != flows.begin();) {
    double level = kNever;
    for (const LinkId link : used) {
      limits[link] =
          demand_[link] > kTolerance * kTolerance ? spare_[link] / demand_[link] : kNever;
      level = std::min(level, limits[link]);
    }
    const auto stopped = std::partition(flows.begin(), rising_end, [&](const Flow& flow) {
      bool rises = true;
      for_each_load(flow,
                    [&](LinkId link, double) { rises &= limits[link] > level * (1 + kTolerance); });
      return rises;
    });
    for (auto flow = stopped; flow != rising_end; ++flow) {
      flow->rate = level;
      for_each_load(*flow, [&](LinkId link, double share) {
        spare_[link] -= share * level;
        demand_[link] -= share;
      });
    }
    rising_end = stopped;
  }
  for (const LinkId link : used) demand_[link] = 0;
}

double Timeline::run() {
  std::sort(orders_.begin(), orders_.end());
  for (const auto& [first, then] : orders_) ++tasks_[then].awaits;

  double now = 0;
  using Alarm = std::pair<double, TaskId>;
  std::priority_queue<Alarm, std::vector<Alarm>, std::greater<>> idling;
  std::vector<Flow> flows;
  size_t unfinished = tasks_.size();
  const auto finish = [&](TaskId task) {
    --unfinished;
    auto order = std::lower_bound(orders_.begin(), orders_.end(), std::pair(task, TaskId{0}));
    for (; order != orders_.end() && order->first == task; ++order) {
      Task& next = tasks_[order->second];
      if (--next.awaits == 0) idling.emplace(now + next.delay, order->second);
    }
  };
  for (TaskId task = 0; task < tasks_.size(); ++task) {
    if (tasks_[task].awaits == 0) idling.emplace(tasks_[task].delay, task);
  }

  while (!idling.empty() || !flows.empty()) {
    while (!idling.empty() && idling.top().first <= now + kTolerance) {
      const TaskId task = idling.top().second;
      idling.pop();
      if (tasks_[task].size == 0) {
        finish(task);
      } else {
        flows.push_back({task, tasks_[task].size, 0});
      }
    }
    share_links(flows);
    double step = idling.empty() ? kNever : idling.top().first - now;
    for (const Flow& flow : flows) step = std::min(step, flow.left / flow.rate);
    if (step == kNever) break;
    now += step;
    for (Flow& flow : flows) flow.left -= step * flow.rate;
    const auto ended = std::partition(flows.begin(), flows.end(), [&](const Flow& flow) {
      return flow.left > kTolerance * tasks_[flow.task].size;
    });
    for (auto flow = ended; flow != flows.end(); ++flow) finish(flow->task);
    flows.erase(ended, flows.end());
  }
  if (unfinished != 0) throw std::logic_error("the plans deadlock");
  return now;
}

}  // namespace rondo::model

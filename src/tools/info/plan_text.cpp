#include "tools/info/plan_text.h"

#include "plan/network/build.h"

namespace rondo::info {
namespace {

template <class... T>
uint64_t bytes_of(const std::vector<T>&... lists) {
  return (... + (lists.size() * sizeof(T)));
}

std::string traffic_text(const std::vector<plan::Transfer>& transfers) {
  uint64_t bytes = 0;
  for (const plan::Transfer& transfer : transfers) bytes += transfer.bytes;
  return bytes_text(bytes) + " in " + count_text(transfers.size(), "message");
}

// "4 8 12", or the ends of a long list.
std::string list_text(const std::vector<int>& ranks) {
  constexpr size_t kLongest = 4;
  Row numbers;
  for (const int rank : ranks) numbers.push_back(std::to_string(rank));
  if (numbers.size() > kLongest) numbers = {numbers.front(), "...", numbers.back()};
  return numbers.empty() ? "-" : joined(numbers, " ");
}

std::string work_text(const plan::Plan& plan, const plan::Stage& stage) {
  if (stage.moves == 0) return "-";
  uint64_t bytes = 0;
  for (const plan::Move& move : plan.moves_of(stage)) bytes += move.bytes;
  const plan::Move& first = plan.moves_of(stage)[0];
  return std::string(first.sources == 1 ? "copy " : "reduce ") + bytes_text(bytes) + ", " +
         (stage.moves == 1
              ? std::to_string(first.sources) + " to " + std::to_string(first.destinations)
              : "in " + count_text(stage.moves, "move"));
}

}  // namespace

std::vector<Row> summary_of(const plan::Plan& plan) {
  std::vector<Row> rows = {{"stages", std::to_string(plan.stages.size())}};
  if (plan.slots != 0) {
    rows.insert(rows.end(),
                {{"peers", std::to_string(plan::peers_of(plan).size())},
                 {"sends", traffic_text(plan.sends)},
                 {"receives", traffic_text(plan.receives)},
                 {"slots", std::to_string(plan.slots) + " of " + bytes_text(plan.slot_bytes)}});
  }
  rows.push_back({"memory", bytes_text(bytes_of(plan.stages, plan.waits, plan.moves, plan.operands,
                                                plan.receives, plan.sends))});
  return rows;
}

void print_stages(std::ostream& out, const plan::Plan& plan, Span<const int> locals, size_t most) {
  if (most == 0) return;
  std::vector<Row> rows = {{"stage", "waits for", "receives from", "kernel", "sends to"}};
  size_t receive = 0;
  size_t send = 0;
  for (size_t index = 0; index < std::min(most, plan.stages.size()); ++index) {
    const plan::Stage& stage = plan.stages[index];
    std::vector<int> awaited;
    std::vector<int> senders;
    std::vector<int> receivers;
    for (const plan::Wait& wait : plan.waits_of(stage)) {
      awaited.push_back(locals[static_cast<size_t>(wait.rank)]);
    }
    for (; receive < stage.receives; ++receive) senders.push_back(plan.receives[receive].peer);
    for (; send < plan.sends.size() && plan.sends[send].after_stages == index + 1; ++send) {
      receivers.push_back(plan.sends[send].peer);
    }
    rows.push_back({std::to_string(index + 1), list_text(awaited), list_text(senders),
                    work_text(plan, stage), list_text(receivers)});
  }
  out << '\n';
  print_table(out, rows);
  if (most < plan.stages.size()) out << "  and " << plan.stages.size() - most << " more\n";
}

void print_staged(std::ostream& out, Fallback reason) {
  print_table(out, {{"path", std::string("staged: ") + text_of(reason).cause}});
}

}  // namespace rondo::info

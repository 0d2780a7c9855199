#include "model/call.h"

#include <array>
#include <sstream>

namespace rondo::test {
namespace {

std::vector<Call> calls_in_every_form(bool with_topology) {
  std::vector<Call> calls;
  for (const Collective& collective : collectives()) {
    for (const Form form : kForms) {
      if (collective.needs_topology() != with_topology || !collective.has_form(form)) continue;
      Call& call = calls.emplace_back(collective.name, form);
      call.seed = calls.size();
    }
  }
  return calls;
}

std::ostream& operator<<(std::ostream& out, const Placement& placement) {
  constexpr std::array kNames{"host",           "pinned",          "device",
                              "exact",          "async",           "virtual",
                              "managed",        "managed on host", "exportable virtual",
                              "exportable pool"};
  return out << kNames.at(static_cast<std::size_t>(placement.memory)) << "+"
             << placement.misalignment << " " << placement.shape->name
             << (placement.from_bottom ? " from MPI_BOTTOM" : "");
}

}  // namespace

std::vector<Call> ordinary_calls() { return calls_in_every_form(false); }
std::vector<Call> neighborhood_calls() { return calls_in_every_form(true); }

std::vector<Call> with_in_place(const std::vector<Call>& calls) {
  std::vector<Call> both;
  for (const Call& call : calls) {
    both.push_back(call);
    if (call.collective->has_in_place()) both.emplace_back(call).in_place = true;
  }
  return both;
}

std::string describe(const Call& call, int rank) {
  constexpr std::array kNames{"blocking", "nonblocking", "persistent", "queued"};
  std::ostringstream text;
  text << kNames.at(static_cast<std::size_t>(call.form)) << " " << call.collective->name
       << (call.in_place ? " in place" : "") << " of " << call.count << " x " << call.unit << " "
       << call.element->name;
  if (call.collective->reduces()) text << " by " << name_of(call.op);
  text << ", root " << call.root << ", from " << call.choices_of(rank).send << " to "
       << call.choices_of(rank).receive;
  return text.str();
}

}  // namespace rondo::test

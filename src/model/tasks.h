// Turns plans and scripts into the tasks of a timeline.
#pragma once

#include "model/timeline.h"
#include "plan/script.h"

namespace rondo::model {

// What takes time besides the links. Times are in microseconds, and 0 leaves a cost out.
struct Overheads {
  double launch = 0;
  double step = 0;  // of a script, in one turn
  double message = 0;
  double memory_rate = 0;
};

void add_tasks(const std::vector<plan::Plan>& plans, const Links& links, const Overheads& overheads,
               Timeline& timeline);
void add_tasks(const plan::Scripts& scripts, const Links& links, const Overheads& overheads,
               Timeline& timeline);

// A kernel on `rank` reads, or else writes, so many bytes of `owner`'s memory.
inline void load_access(int rank, int owner, bool reads, uint64_t bytes, const Links& links,
                        Timeline& timeline) {
  const auto load = [&](LinkId link) { timeline.load(link, static_cast<double>(bytes)); };
  links.for_route(reads ? owner : rank, reads ? rank : owner, load);
  links.for_memory(owner, load);
}

}  // namespace rondo::model

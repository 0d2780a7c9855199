// Where the time of calls on device buffers went: the second half of the end-of-job report.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/collective.h"

namespace rondo {

struct Times {
  Clock::duration peers{};   // until the last rank arrived
  Clock::duration stream{};  // until the program's own GPU work had finished
  Clock::duration transfer{};
};

// As MPI spells it, in lower case: allreduce, iallreduce, allreduce_init.
std::string name_of(Collective collective, Form form);

class Profile {
 public:
  void add(Collective collective, Form form, uint64_t bytes, const std::string& path,
           const Times& times);
  // A heading and a line for each collective, size and path; nothing if there was no call.
  std::vector<std::string> report() const;

 private:
  struct Totals {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    Times times;
  };

  // The number is the next power of two in bytes.
  std::map<std::tuple<Collective, Form, uint64_t, std::string>, Totals> rows_;
};

// Never destroyed, as MPI_Finalize may run from an exit handler. It needs the engine's lock.
extern Profile& profile;

}  // namespace rondo

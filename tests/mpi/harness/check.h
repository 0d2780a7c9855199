// Making a call and checking both its data and the path that it took.
#pragma once

#include <string>
#include <vector>

#include "harness/communicator.h"
#include "harness/job.h"
#include "harness/meter.h"
#include "harness/path.h"
#include "harness/trial.h"

namespace rondo::test {

// Runs the call and checks the data. Returns what the counters did during it.
Meter check_data(const Call& call, const Communicator& communicator);

// The same, and checks by the counters that the call took the path that Rondo promises for it.
// A persistent call runs twice. A rank outside the communicator does nothing.
Meter check(const Call& call, const Communicator& communicator);

// Runs the trial once, and checks its data and its path. Leaves `promise` fit for the next round.
Meter check_round(Trial& trial, Promise& promise);

// On fresh communicators of all ranks, with a topology where the call needs one.
void check_each(const std::vector<Call>& calls);

// Every collective in every form, in place too.
std::vector<Call> all_calls();

// For each rank, shapes other than its neighbours'; `turn` gives others again.
void use_derived_shapes(Call& call, int turn);

// Fails unless a counter moved by just so much.
void expect_count(const Meter& meter, const std::string& counter, long expected);

// Fails unless just so many calls ran on kernels and none was staged.
void expect_kernel_calls(const Meter& meter, long calls);

}  // namespace rondo::test

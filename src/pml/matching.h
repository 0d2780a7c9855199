// Follows the PML's matching: keeps the receives that are posted, and pairs each that a marker has
// completed with its announcement.
//
// Of two receives that could take the same message, the earlier has it. So a receive is paired only
// after all earlier ones that could have had a marker with its envelope.
#pragma once

#include "pml/glue.h"

namespace rondo::pml {

// As the services of the same names, in glue.h. They take the lock if they need it, and all but
// is_marker() and completed() may throw.
void post_receive(const RondoMessage& message, MPI_Request request, MPI_Message* matched);
void completed(void* token);
void cancel(MPI_Request request);
bool is_marker(const RondoOutcome& outcome);
bool ends_plain(MPI_Comm communicator, const RondoOutcome& outcome);
void take_over(const RondoMessage& message, MPI_Request request, const RondoOutcome& marker);
bool probe(MPI_Comm communicator, RondoOutcome& outcome, MPI_Message* matched);
void forget(MPI_Comm communicator);

// The rest need the lock.

// Deals with the receives that the PML has completed. Returns whether it is due again.
bool settle_receives();
// With threads, a completion may slip past its callback. See watch(), in component/beneath.c.
void look_for_missed_completions();
// For the progress thread, which cannot drive the PML: pairs the receives on device buffers whose
// match is certain. Returns whether there may be more later.
bool foresee_matches();
void drop_receives();

}  // namespace rondo::pml

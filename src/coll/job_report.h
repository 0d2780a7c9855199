// The report at the end of a job: each rank's text, and rank 0's file with the sums of all ranks.
//
// The sums go up a tree of the ranks that have coll_rondo_report_file, while MPI_Finalize begins.
// A rank waits only for its children, for which MPI_Finalize is about to wait anyway, and no longer
// than coll_rondo_hang_timeout.
#pragma once

#include "coll/glue.h"

namespace rondo::coll {

// None of these throws. The first is due before the ranks exchange their posts.
void announce_report();
void open_report();
// A program that has only sessions has no MPI_COMM_WORLD, and its file holds rank 0 alone.
void note_world(RondoModule* module, int ranks);
void close_report();

}  // namespace rondo::coll

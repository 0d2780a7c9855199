// Whether the program may be recording a CUDA graph. Asking if a context is idle ruins every
// capture in it, whatever the mode, and the driver tells only of captures on blocking streams.
//
// But each capture takes a number from the counter that numbers the process's graphs. So Rondo
// reads that counter, and after it has moved assumes a capture for coll_rondo_capture_time.
#pragma once

namespace rondo::cuda {

// Needs a context to be current.
bool may_be_capturing();

// Due for each graph, and each instance of one, that Rondo itself has made.
void note_own_graph();
void note_own_instance();

}  // namespace rondo::cuda

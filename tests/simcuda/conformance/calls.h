// A catalogue of driver calls, to be made beside a kernel or during a capture.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>

using PreparedCall = std::function<CUresult()>;

// Creates whatever the call needs, so that the result makes that one call and no other. A call that
// queues work puts it on `stream`.
PreparedCall prepare_call(const std::string& name, CUstream stream);

// A graph of one kernel, which copies a word.
CUgraph make_graph();

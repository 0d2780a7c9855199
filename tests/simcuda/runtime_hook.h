// What the runtime double needs of the driver double beyond cuda.h.
#pragma once

// While set, this thread's calls are the program's own, which SIMCUDA_FAIL neither counts nor
// fails: a test can then break the component's cuMemAlloc and still use cudaMalloc.
extern "C" void simcuda_set_in_runtime(bool in_runtime);

// A double of NVML that cannot start. UCX's CUDA module does not load without the library, and
// does without its answers.

enum { kDriverNotLoaded = 9 };

// Callers pass arguments, which these never read.
#define REFUSE(function) \
  int function(void);    \
  int function(void) { return kDriverNotLoaded; }

REFUSE(nvmlInit_v2)
REFUSE(nvmlShutdown)
REFUSE(nvmlDeviceGetHandleByIndex_v2)
REFUSE(nvmlDeviceGetFieldValues)
REFUSE(nvmlDeviceGetGpuFabricInfo)
REFUSE(nvmlDeviceGetNvLinkRemotePciInfo_v2)

const char* nvmlErrorString(int error);
const char* nvmlErrorString(int error) {
  (void)error;
  return "NVML is not simulated";
}

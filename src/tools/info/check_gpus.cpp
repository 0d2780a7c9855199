#include "tools/info/check_gpus.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "base/random.h"
#include "config.h"
#include "cuda/driver.h"
#include "net/segment.h"
#include "tools/info/text.h"

namespace rondo::info {
namespace {

constexpr size_t kSegmentBytes = 64;

// What a rank shows its neighbour. The buffer holds the token.
struct Sample {
  CUuuid gpu;
  CUipcMemHandle buffer;
  uint64_t token;
  net::SegmentAddress segment;
  uint64_t user_namespace;
};

uint64_t own_user_namespace() {
  struct stat status {};
  return stat("/proc/self/ns/user", &status) == 0 ? status.st_ino : 0;
}

// Returns their number. A build node has none, so that is no failure.
int count_gpus(Findings& findings) {
  const cuda::Driver* const driver = cuda::find_driver();
  const CUresult result = driver != nullptr ? driver->cuInit(0) : CUDA_ERROR_NO_DEVICE;
  const std::string answer =
      driver != nullptr ? cuda::describe("cuInit", result) : "no CUDA driver";
  int count = 0;
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) {
    findings.warn("GPU", "none here (" + answer + "), so kernels and IPC were not checked",
                  "run this on a GPU node, with the GPUs visible");
  } else if (driver->missing != nullptr) {
    findings.fail("GPU", std::string("the driver is too old to have ") + driver->missing,
                  "install a driver for CUDA 12 or later");
  } else if (result != CUDA_SUCCESS) {
    findings.fail("GPU", "the driver does not start (" + answer + ")", "see what nvidia-smi says");
  } else {
    RONDO_CUDA(cuDeviceGetCount, &count);
  }
  return count;
}

int attribute_of(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  RONDO_CUDA(cuDeviceGetAttribute, &value, attribute, device);
  return value;
}

// The context stays until the process ends.
CUdevice enter_gpu(int ordinal) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  RONDO_CUDA(cuDeviceGet, &device, ordinal);
  RONDO_CUDA(cuDevicePrimaryCtxRetain, &context, device);
  RONDO_CUDA(cuCtxSetCurrent, context);
  return device;
}

void check_kernels(CUdevice device, Findings& findings) {
  char name[256] = "";
  int driver_version = 0;
  RONDO_CUDA(cuDeviceGetName, name, sizeof name, device);
  RONDO_CUDA(cuDriverGetVersion, &driver_version);
  const std::string capability =
      std::to_string(attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) + "." +
      std::to_string(attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  const std::string gpu = name + (", compute capability " + capability);
  try {
    CUmodule module = nullptr;
    CUfunction empty = nullptr;
    RONDO_CUDA(cuModuleLoadData, &module, rondo_kernel_image);
    RONDO_CUDA(cuModuleGetFunction, &empty, module, "rondo_empty");
    RONDO_CUDA(cuLaunchKernel, empty, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
    cuda::check(cuda::driver().cuCtxSynchronize(), "cuCtxSynchronize");
    findings.pass("kernels", "they run on " + gpu);
  } catch (const Error& error) {
    findings.fail("kernels",
                  "no kernel runs on " + gpu + " (" + error.what() +
                      "); they were built for " RONDO_CUDA_ARCHS " with CUDA " +
                      cuda_version_text(CUDA_VERSION),
                  "rebuild Rondo --with-cuda-arch=" + capability +
                      ", with a CUDA no newer than the driver's " +
                      cuda_version_text(driver_version));
  }
}

// Returns this rank's own GPU, whose context is then current.
std::optional<CUdevice> visit_gpus(const Job& job, Findings& findings) {
  try {
    const int count = count_gpus(findings);
    if (count == 0) return std::nullopt;
    const int own = job.local_rank() % count;
    for (int ordinal = own; ordinal < count; ordinal += job.local_ranks()) {
      check_kernels(enter_gpu(ordinal), findings);
    }
    return enter_gpu(own);
  } catch (const Error& error) {
    findings.fail("GPU", std::string("cannot be used (") + error.what() + ")",
                  "see whether nvidia-smi shows it full, or in an exclusive compute mode");
    return std::nullopt;
  }
}

void report_blocked(const std::string& detail, Fallback reason, Findings& findings) {
  const FallbackText& text = text_of(reason);
  findings.fail("IPC", std::string("blocked: ") + text.cause + " (" + detail + ")", text.remedy);
}

// Returns nothing if this rank cannot export memory.
std::optional<Sample> make_sample(CUdevice device, std::optional<net::Segment>& segment,
                                  Findings& findings) {
  try {
    Sample sample{};
    CUdeviceptr buffer = 0;
    sample.token = random_token();
    sample.user_namespace = own_user_namespace();
    sample.segment = segment.emplace(kSegmentBytes).address();
    RONDO_CUDA_OR_FALL_BACK(ipc, cuDeviceGetUuid, &sample.gpu, device);
    RONDO_CUDA_OR_FALL_BACK(ipc, cuMemAlloc, &buffer, sizeof sample.token);
    RONDO_CUDA_OR_FALL_BACK(ipc, cuMemcpyHtoD, buffer, &sample.token, sizeof sample.token);
    cuda::require(cuda::driver().cuCtxSynchronize(), "cuCtxSynchronize", Fallback::k_ipc);
    RONDO_CUDA_OR_FALL_BACK(ipc, cuIpcGetMemHandle, &sample.buffer, buffer);
    return sample;
  } catch (const NeedsFallback& trouble) {
    report_blocked(trouble.what(), trouble.reason(), findings);
    return std::nullopt;
  }
}

void check_ipc(const Sample& neighbour, Findings& findings) {
  try {
    const net::Segment segment(neighbour.segment, kSegmentBytes);
    CUdeviceptr mapped = 0;
    const CUresult result = cuda::driver().cuIpcOpenMemHandle(&mapped, neighbour.buffer,
                                                              CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    if (result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED) {
      findings.warn("IPC", "the next rank's GPU has no peer access, so calls take slower routes",
                    "place ranks on GPUs of one island, which rondo-info shows");
      return;
    }
    cuda::require(result, "cuIpcOpenMemHandle", Fallback::k_ipc);
    uint64_t token = 0;
    RONDO_CUDA_OR_FALL_BACK(ipc, cuMemcpyDtoH, &token, mapped, sizeof token);
    RONDO_CUDA_OR_FALL_BACK(ipc, cuIpcCloseMemHandle, mapped);
    if (token == neighbour.token) {
      const bool is_apart = neighbour.user_namespace != own_user_namespace();
      findings.pass(
          "IPC",
          std::string("the next rank's shared memory and GPU memory can be read") +
              (is_apart ? ", though it has another user namespace: descriptors pass over a socket"
                        : ""));
    } else {
      findings.fail("IPC", "the next rank's GPU memory maps, but reads back wrong",
                    "turn off PCIe access control (ACS), or set the IOMMU to pass-through");
    }
  } catch (const NeedsFallback& trouble) {
    report_blocked(trouble.what(), trouble.reason(), findings);
  }
}

void check_mps(CUdevice device, bool shared, Findings& findings) {
  int enabled = 0;
  if (!shared) {
    findings.pass("MPS", "not needed: no other rank uses this rank's GPU");
  } else if (cuda::driver().cuDeviceGetAttribute(&enabled, cuda::kMpsEnabled, device) !=
             CUDA_SUCCESS) {
    findings.skip("MPS", "ranks share a GPU, and this driver cannot tell whether under MPS");
  } else if (enabled != 0) {
    findings.pass("MPS", "ranks share a GPU under MPS");
  } else {
    findings.warn("MPS", "ranks share a GPU without MPS, so the program's own kernels take turns",
                  "start nvidia-cuda-mps-control -d before the job, or give each rank a GPU");
  }
}

}  // namespace

std::optional<CUdevice> check_gpus(const Job& job, Findings& findings) {
  const std::optional<CUdevice> device = visit_gpus(job, findings);
  if (job.local_ranks() == 1) {
    if (device)
      findings.skip("IPC", "it needs two ranks on a node: mpirun -n 2 rondo-info --check");
    return device;
  }
  std::optional<net::Segment> segment;
  const std::optional<Sample> own = device ? make_sample(*device, segment, findings) : std::nullopt;
  std::vector<Sample> samples;
  size_t place = 0;
  const std::vector<std::string> all =
      job.gather_in_node(own ? std::string(reinterpret_cast<const char*>(&*own), sizeof *own) : "");
  for (const std::string& bytes : all) {
    if (bytes.empty()) continue;
    std::memcpy(&samples.emplace_back(), bytes.data(), sizeof(Sample));
    if (own && samples.back().token == own->token) place = samples.size() - 1;
  }
  if (own && samples.size() > 1) {
    check_ipc(samples[(place + 1) % samples.size()], findings);
    const auto on_own_gpu = [&](const Sample& sample) {
      return std::memcmp(&sample.gpu, &own->gpu, sizeof sample.gpu) == 0;
    };
    check_mps(*device, std::count_if(samples.begin(), samples.end(), on_own_gpu) > 1, findings);
  }
  // The segment must last until the neighbour has opened it.
  job.gather_in_node("");
  return device;
}

}  // namespace rondo::info

// Whether NVLink joins two GPUs, as far as the driver tells.
#pragma once

#include <cstring>

#include "cuda/context.h"

namespace rondo::cuda {

// Only NVLink carries atomic operations between GPUs.
inline bool has_nvlink(CUdevice device, CUdevice peer) {
  int value = 0;
  driver().cuDeviceGetP2PAttribute(&value, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, device,
                                   peer);
  return value != 0;
}

// Nothing if the peer is hidden from this process, as by CUDA_VISIBLE_DEVICES. Throws
// NeedsFallback.
inline std::optional<bool> has_nvlink(CUdevice device, const GpuId& peer) {
  int count = 0;
  RONDO_CUDA_OR_FALL_BACK(ipc, cuDeviceGetCount, &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice other = 0;
    CUuuid uuid{};
    RONDO_CUDA_OR_FALL_BACK(ipc, cuDeviceGet, &other, ordinal);
    RONDO_CUDA_OR_FALL_BACK(ipc, cuDeviceGetUuid, &uuid, other);
    if (std::memcmp(&uuid, peer.data(), sizeof(uuid)) == 0)
      return other == device || has_nvlink(device, other);
  }
  return std::nullopt;
}

}  // namespace rondo::cuda

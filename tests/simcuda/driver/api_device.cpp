// Devices: what each GPU says about itself.
#include <cstdio>

#include "driver.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::out;
using simcuda::require;

namespace {

int pci_bus(int gpu) { return 0x10 * (gpu + 1); }

int attribute_value(CUdevice_attribute attribute, int gpu, bool mps) {
  // CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which the first headers of CUDA 12 lack.
  if (static_cast<int>(attribute) == 133) return mps ? 1 : 0;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 6;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 1 << 20;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return 9;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return pci_bus(gpu);
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED: return 1;
    default: require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX); return 0;
  }
}

}  // namespace

CUresult cuDeviceGetCount(int* count) {
  return entry(__func__, [&](Driver& driver) {
    out(count) = static_cast<int>(driver.settings.gpu_of_device.size());
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return entry(__func__, [&](Driver& driver) {
    driver.gpu_of(ordinal);
    out(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return entry(__func__, [&](Driver& driver) {
    driver.gpu_of(device);
    require(name != nullptr && length > 0);
    static_cast<void>(std::snprintf(name, static_cast<size_t>(length), "Simulated GPU"));
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice device) {
  return entry(__func__, [&](Driver& driver) {
    const auto bus = static_cast<unsigned>(pci_bus(driver.gpu_of(device)));
    require(id != nullptr && length > 0);
    static_cast<void>(std::snprintf(id, static_cast<size_t>(length), "0000:%02X:00.0", bus));
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return entry(__func__, [&](Driver& driver) {
    out(uuid) = simcuda::gpu_uuid(driver.settings.host_id, driver.gpu_of(device));
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return entry(__func__, [&](Driver& driver) {
    out(value) = attribute_value(attribute, driver.gpu_of(device), driver.settings.mps);
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return entry(__func__, [&](Driver& driver) {
    driver.gpu_of(device);
    out(bytes) = driver.settings.memory_bytes;
  });
}

// As on hardware, a device is not its own peer.
CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  return entry(__func__, [&](Driver& driver) {
    const bool linked = driver.settings.peers[driver.gpu_of(device)][driver.gpu_of(peer)];
    out(can_access) = linked && device != peer ? 1 : 0;
  });
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice peer) {
  return entry(__func__, [&](Driver& driver) {
    const int from = driver.gpu_of(device);
    const int to = driver.gpu_of(peer);
    require(device != peer, CUDA_ERROR_INVALID_DEVICE);
    require(attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
    out(value) = driver.settings.peers[from][to] && driver.settings.nvlink[from][to] ? 1 : 0;
  });
}

// Inside a process, all simulated memory can be reached anyway.
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return entry(__func__, [&](Driver&) { require(peer != nullptr && flags == 0); });
}

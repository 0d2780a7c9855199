// What a team has learnt about its GPUs: which can use each other's memory, how fast, and where
// they sit. Every rank is told the same things at the same call.
#pragma once

#include <map>
#include <set>
#include <string>

#include "cuda/context.h"
#include "net/channel.h"
#include "plan/topology.h"

namespace rondo::engine {

// A failed link, or IPC as a whole, is tried again after so many calls: the cause may have been a
// passing lack of address space.
constexpr unsigned kCallsBeforeRetry = 4096;

// The number lets tests count one GPU as several.
using GpuName = std::pair<cuda::GpuId, int>;

// The GPUs of one call, numbered in ring order.
struct Arrangement {
  std::vector<GpuName> gpus;
  plan::Topology topology;
  bool all_probed = true;
};

class Links {
 public:
  // A rank with no device data has no GPU.
  Arrangement arrange(const std::vector<std::optional<GpuName>>& gpu_of_rank) const;
  // It changes whenever arrange() might give another answer.
  uint64_t version() const { return version_; }

  struct Place {
    uint64_t position = 0;  // see topo::Machine
    uint64_t socket = 0;
  };
  void record_place(const GpuName& gpu, Place place);
  // As a kernel on `gpu` finds the way to `other`.
  void record(const GpuName& gpu, const GpuName& other, bool works, bool is_slow,
              net::Sequence call);
  void retry_if_due(net::Sequence call);

  // Why the first link failed, on the one rank that is to say so if that ever costs speed.
  std::optional<std::string> first_trouble;

 private:
  static constexpr net::Sequence kNever = UINT64_MAX;

  // Nothing if the link has not been probed.
  std::optional<bool> works(const GpuName& gpu, const GpuName& other) const;
  Place place_of(const GpuName& gpu) const;
  plan::Link link(const GpuName& gpu, const GpuName& other) const;
  void sort_into_ring(std::vector<GpuName>& gpus) const;

  std::map<GpuName, Place> places_;
  std::map<std::pair<GpuName, GpuName>, bool> links_;
  std::set<std::pair<GpuName, GpuName>> slow_;
  net::Sequence retry_at_ = kNever;
  uint64_t version_ = 0;
};

}  // namespace rondo::engine

#include "harness/store.h"

#include <algorithm>

#include "harness/job.h"

namespace rondo::test {
namespace {

// Below the size at which Memory::kExact would be mapped.
constexpr long kSiteBytes = kMiB;

// Room for guard bytes, negative displacements and lower bounds, before the address that MPI gets.
constexpr long kLead = 8 * kKiB;

}  // namespace

Room Store::room_for(const Arrangement& arrangement, const Placement& placement, Side side) {
  const Memory memory = host_only() ? Memory::kHost : placement.memory;
  const int gpu = is_on_device(memory) ? current_gpu() : 0;
  Site& site = sites_[{side, memory, placement.allocation, gpu}];
  if (!site.allocation) {
    site.allocation = std::make_shared<Allocation>(kSiteBytes, memory);
    site.begin = site.allocation->room_for((2 * kLead) + kKiB);
  }
  const long first = kLead + placement.misalignment - arrangement.origin;
  const long end = first + arrangement.bytes;
  if (first < 0 || end > kSiteBytes) abort_job("a buffer is too large for the store");
  site.bytes_used = std::max(site.bytes_used, end);
  return {site.allocation, site.begin + first};
}

Type Store::type(const Call& call, const Shape& shape) {
  const std::tuple key{call.element, &shape, call.unit};
  if (types_.count(key) == 0) types_.emplace(key, new_type(call, shape));
  return types_.at(key);
}

// Assigning to a vector keeps its storage wherever that is large enough.
const Tables& Store::rewrite(Side side, const Tables& tables) {
  return tables_.at(static_cast<std::size_t>(side)) = tables;
}

void Store::watch_all_but(const std::array<std::pair<const char*, long>, 2>& in_use) {
  for (auto& [key, site] : sites_) {
    site.watched = site.allocation->read(site.begin, site.bytes_used);
    site.unwatched_from = site.unwatched_to = 0;
    const auto& [start, bytes] = in_use.at(static_cast<std::size_t>(std::get<Side>(key)));
    if (start < site.begin || start >= site.begin + site.bytes_used) continue;
    site.unwatched_from = start - site.begin;
    site.unwatched_to = site.unwatched_from + bytes;
  }
}

std::string Store::find_stray_write() const {
  for (const auto& [key, site] : sites_) {
    Bytes now = site.allocation->read(site.begin, site.watched.size());
    std::copy(site.watched.begin() + site.unwatched_from, site.watched.begin() + site.unwatched_to,
              now.begin() + site.unwatched_from);
    if (now == site.watched) continue;
    const auto differs = std::mismatch(now.begin(), now.end(), site.watched.begin()).first;
    return std::string("an earlier call's ") +
           (std::get<Side>(key) == Side::kSend ? "send" : "receive") +
           " buffer was written, at offset " + std::to_string(differs - now.begin() - kLead);
  }
  return "";
}

}  // namespace rondo::test

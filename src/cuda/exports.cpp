#include "cuda/exports.h"

#include <algorithm>
#include <cstring>

#include "base/random.h"
#include "base/span.h"
#include "base/test_switches.h"
#include "cuda/context.h"
#include "cuda/shareable.h"

namespace rondo::cuda {
namespace {

// Nothing says when a buffer is freed, so a table of them starts afresh when it is full.
constexpr size_t kMostKnownBuffers = 4096;

// What a mapping may keep alive. An exportable pool never gives memory back anyway.
uint64_t bytes_of(const Allocation& allocation) {
  return allocation.sharing == Sharing::kPool ? 0 : round_up(allocation.size, kGpuPage);
}

bool may_go_while_it_lives(const Allocation& allocation) { return bytes_of(allocation) != 0; }

}  // namespace

template <class Predicate>
void Exports::revoke_if(const Predicate& predicate) {
  for (auto grant = grants_.begin(); grant != grants_.end();) {
    if (!predicate(grant->second)) {
      ++grant;
      continue;
    }
    const uint64_t bytes = bytes_of(grant->second.allocation);
    ledger_->revoke(grant->second.line);
    revoked_.emplace_back(grant->second.line, bytes);
    granted_bytes_ -= bytes;
    revoked_bytes_ += bytes;
    grant = grants_.erase(grant);
  }
}

Exports::~Exports() {
  for (const auto& [id, grant] : grants_) ledger_->revoke(grant.line);
}

bool Exports::has_met_before(const Allocation& allocation, uint64_t call) {
  if (grants_.count(allocation.id) != 0) return true;
  if (first_calls_.size() >= kMostKnownBuffers) first_calls_.clear();
  return first_calls_.try_emplace(allocation.id, call).first->second != call;
}

Ledger::Line Exports::grant(const Allocation& allocation) {
  if (const auto found = grants_.find(allocation.id); found != grants_.end()) {
    found->second.used = true;
    return found->second.line;
  }
  const uint64_t bytes = bytes_of(allocation);
  // A new allocation is a sign that others have been made and freed too.
  const bool is_new = handles_.count(allocation.id) == 0;
  Region unused{};
  if (is_new && !describe(allocation, Region::kForNow, unused)) return Region::kForNow;
  if (is_new) look_at_free_memory();
  if (bytes > budget()) return Region::kForNow;
  if (!ledger_) {
    try {
      ledger_ = std::make_unique<Ledger>();
    } catch (const NeedsFallback&) {
      return Region::kForNow;
    }
    for (Ledger::Line line = Ledger::kLines; line-- > 0;) spare_lines_.push_back(line);
  }
  if (!make_room(bytes, is_new)) return Region::kForNow;
  const Ledger::Line line = spare_lines_.back();
  spare_lines_.pop_back();
  ledger_->grant(line, allocation.id);
  grants_.emplace(allocation.id, Grant{allocation, line});
  granted_bytes_ += bytes;
  return line;
}

std::optional<CUipcMemHandle> Exports::handle_of(const Allocation& allocation) {
  const auto export_it = [&]() -> std::optional<CUipcMemHandle> {
    const Scope scope(allocation.context != nullptr ? allocation.context : context_.handle());
    if (allocation.sharing == Sharing::kPool) return export_from_pool(allocation.base);
    CUipcMemHandle handle{};
    const CUresult result = allocation.sharing == Sharing::kLegacyIpc
                                ? driver().cuIpcGetMemHandle(&handle, allocation.base)
                                : CUDA_SUCCESS;
    return result == CUDA_SUCCESS ? std::optional(handle) : std::nullopt;
  };
  if (const auto found = handles_.find(allocation.id); found != handles_.end()) {
    check_cache_hit("an IPC handle", [&] {
      const auto fresh = export_it();
      return fresh && std::memcmp(&*fresh, &found->second, sizeof(*fresh)) == 0;
    });
    return found->second;
  }
  const auto handle = export_it();
  if (handles_.size() >= kMostKnownBuffers) handles_.clear();
  if (handle) handles_.emplace(allocation.id, *handle);
  return handle;
}

bool Exports::describe(const Allocation& allocation, Ledger::Line line, Region& region) {
  static const uint64_t this_process = random_token();
  const auto handle = allocation.sharing != Sharing::kNone ? handle_of(allocation) : std::nullopt;
  if (!handle) return false;
  region = {this_process,
            allocation.id,
            allocation.base,
            allocation.size,
            line,
            line < Ledger::kLines ? ledger_->address() : net::SegmentAddress{},
            static_cast<uint64_t>(allocation.sharing),
            *handle};
  return true;
}

bool Exports::may_offer(const Allocation& allocation) {
  if (!parameters.zero_copy || allocation.sharing == Sharing::kNone) return false;
  return allocation.sharing != Sharing::kLegacyIpc || allocation.size >= kGpuPage ||
         parameters.map_small;
}

std::optional<Region> Exports::keepable_region(const Allocation& allocation) {
  if (allocation.sharing != Sharing::kLegacyIpc || !may_offer(allocation)) return std::nullopt;
  const Ledger::Line line = grant(allocation);
  Region region{};
  if (line == Region::kForNow || !describe(allocation, line, region)) return std::nullopt;
  return region;
}

void Exports::sweep() {
  for (auto& [id, grant] : grants_) grant.idle = !std::exchange(grant.used, false);
  revoke_if([](const Grant& grant) { return !still_exists(grant.allocation); });
  // Only a grant that lives shows that the context does.
  if (!grants_.empty()) look_at_free_memory();
}

// A program that frees memory and takes it again needs as much to spare as peers keep alive.
uint64_t Exports::budget() const {
  return std::min(limit_, free_memory_ / 2) / static_cast<uint64_t>(sharers());
}

bool Exports::has_room(uint64_t bytes) {
  const auto is_released = [&](const std::pair<Ledger::Line, uint64_t>& revoked) {
    if (ledger_->is_held(revoked.first)) return false;
    spare_lines_.push_back(revoked.first);
    revoked_bytes_ -= revoked.second;
    return true;
  };
  revoked_.erase(std::remove_if(revoked_.begin(), revoked_.end(), is_released), revoked_.end());
  return !spare_lines_.empty() && granted_bytes_ + revoked_bytes_ + bytes <= budget();
}

// What is in use stays. Were the oldest to go, a loop over too many buffers would keep none.
bool Exports::make_room(uint64_t bytes, bool look_for_freed) {
  if (has_room(bytes)) return true;
  if (look_for_freed) revoke_if([](const Grant& grant) { return !still_exists(grant.allocation); });
  revoke_if([&](const Grant& grant) {
    const bool crowded = granted_bytes_ + bytes > budget() || grants_.size() == Ledger::kLines;
    return crowded && grant.idle && !grant.used && may_go_while_it_lives(grant.allocation);
  });
  return has_room(bytes);
}

void Exports::look_at_free_memory() {
  const Scope scope(context_);
  size_t free = 0;
  size_t total = 0;
  if (driver().cuMemGetInfo(&free, &total) == CUDA_SUCCESS) free_memory_ = free;
  fit_budget();
}

void Exports::fit_budget() {
  if (granted_bytes_ <= budget()) return;
  const auto is_too_much = [&](const Grant& grant) {
    return granted_bytes_ > budget() && may_go_while_it_lives(grant.allocation);
  };
  revoke_if([&](const Grant& grant) { return is_too_much(grant) && !grant.used; });
  revoke_if(is_too_much);
}

}  // namespace rondo::cuda

#include "cuda/mappings.h"

#include <algorithm>

#include "base/counters.h"
#include "base/parameters.h"
#include "cuda/resources.h"

namespace rondo::cuda {

// The owner must not hear that the memory is let go before it is.
Mapped::~Mapped() {
  const auto let_go = [ledger = ledger_, line = line_] {
    if (ledger) ledger->let_go(line);
  };
  if (!import_.close) {
    let_go();
    return;
  }
  // The owner of a pool revokes a grant for no other reason.
  const bool is_freed = is_overwritten_ || (ledger_ && ledger_->is_revoked(line_));
  context_.put_off(
      [close = std::move(import_.close), is_freed, let_go] {
        close(is_freed);
        counters.mappings_closed.add();
        let_go();
      },
      bytes_);
}

bool Mapped::hold(std::shared_ptr<Ledger> ledger, const Region& region) {
  ledger->hold(region.line);
  if (ledger_) ledger_->let_go(line_);
  ledger_ = std::move(ledger);
  line_ = region.line;
  return ledger_->grants(line_, region.id);
}

template <class Predicate>
void Mappings::stop_keeping_if(const Predicate& predicate) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    Entry& entry = next->second;
    if (entry.kept && predicate(entry)) std::exchange(entry.kept, nullptr)->kept_ = false;
    next = entry.mapping.expired() ? entries_.erase(next) : std::next(next);
  }
}

Mappings::Entries::key_type Mappings::key_of(const Region& region) {
  return {region.owner, region.is(Sharing::kChunks) ? region.id : region.base};
}

Mapping Mappings::find(const Region& region) const {
  const auto found = entries_.find(key_of(region));
  if (found == entries_.end() || found->second.id != region.id) return nullptr;
  Mapping mapping = found->second.mapping.lock();
  if (mapping && !mapping->is_intact()) mapping.reset();
  return mapping;
}

Mapping Mappings::open(const Region& region, const net::Letter* files) {
  if (files == nullptr && lacks_files_for(region)) throw NeedsFiles();
  Mapping mapping = find(region);
  if (!mapping) mapping = std::make_shared<Mapped>(context_, region.size);
  // A persistent request asks for no grant, and takes none away.
  const bool asks_to_keep = region.line != Region::kForNow && region.line != Region::kForRequest;
  if (asks_to_keep) mapping->kept_ = may_keep(*mapping, region);
  if (mapping->address() == 0) {
    const Scope scope(context_);
    drop_overlapping(region);
    if (!mapping->kept_) require_room_to_close(region);
    mapping->import_ = map(region, files);
    counters.mappings_opened.add();
    entries_.insert_or_assign(key_of(region), Entry{region.id, region.size, mapping, nullptr, {}});
  }
  mapping->touch();
  if (!asks_to_keep) return mapping;
  Mapping& kept = entries_.at(key_of(region)).kept;
  if (mapping->kept_) {
    kept = mapping;
  } else {
    kept.reset();
  }
  return mapping;
}

// No owner counts these mappings, so they must not pile up while the context is busy.
void Mappings::require_room_to_close(const Region& region) {
  const bool may_outlast_call = region.line != Region::kForNow &&
                                context_.backlog_bytes() <= context_.exports().share_of_limit();
  if (!may_outlast_call && !context_.clear_backlog())
    throw Unmappable("the GPU is too busy for a mapping to be closed");
}

Import Mappings::map(const Region& region, const net::Letter* files) {
  if (is_refused(region)) throw Unmappable("it could not be mapped lately");
  if (region.needs_files()) return import_from(*files, region, context_);
  const CUdeviceptr address = open_handle(region);
  return {address, [address, &context = context_](bool /*is_freed*/) {
            if (!context.alive()) return;
            const Scope scope(context);
            driver().cuIpcCloseMemHandle(address);
          }};
}

CUdeviceptr Mappings::open_handle(const Region& region) {
  CUdeviceptr address = 0;
  const auto try_open = [&] {
    return driver().cuIpcOpenMemHandle(&address, region.handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
  };
  CUresult result = try_open();
  if (result != CUDA_SUCCESS && context_.has_backlog() && context_.clear_backlog())
    result = try_open();
  bool all_closed = true;
  if (result != CUDA_SUCCESS) {
    // Only one context on a GPU may have a handle open, and old mappings take up address space.
    for (const auto& context : Context::all()) {
      if (Resources* resources = context->resources_if_made()) resources->mappings.keep_none();
      if (context->has_backlog() && !context->clear_backlog()) all_closed = false;
    }
    result = try_open();
  }
  if (result == CUDA_SUCCESS) return address;
  const std::string trouble = describe("cuIpcOpenMemHandle", result);
  if (result != CUDA_ERROR_ALREADY_MAPPED) throw NeedsFallback(Fallback::k_ipc, trouble);
  // If Rondo has closed its own, another library still maps what the owner had at that address.
  if (all_closed) refuse(region);
  throw Unmappable(trouble);
}

bool Mappings::may_keep(Mapped& mapped, const Region& region) {
  if (region.line >= Ledger::kLines) return region.line == Region::kForGood;
  if (mapped.ledger_ && mapped.line_ == region.line) {
    return mapped.ledger_->grants(region.line, region.id);
  }
  try {
    return mapped.hold(ledger_at(region.ledger), region);
  } catch (const NeedsFallback&) {
    return false;
  }
}

std::shared_ptr<Ledger> Mappings::ledger_at(const net::SegmentAddress& address) {
  for (const KnownLedger& known : ledgers_) {
    if (known.ledger->address().token == address.token) return known.ledger;
  }
  auto ledger = std::make_shared<Ledger>(address);
  ledgers_.push_back({ledger, ledger->revocations()});
  return ledger;
}

// Whatever the owner had at these addresses has been freed.
void Mappings::drop_overlapping(const Region& region) {
  auto entry = entries_.lower_bound({region.owner, region.base + region.size});
  while (entry != entries_.begin()) {
    --entry;
    const auto& [owner, base] = entry->first;
    if (owner != region.owner || base + entry->second.size <= region.base) return;
    const Mapping old = entry->second.mapping.lock();
    if (old) old->is_overwritten_ = entry->second.id != region.id;
    entry = entries_.erase(entry);
  }
}

void Mappings::trim() {
  bool any_revoked = false;
  for (KnownLedger& known : ledgers_) {
    const uint64_t revocations = known.ledger->revocations();
    any_revoked |= std::exchange(known.revocations, revocations) != revocations;
  }
  if (!any_revoked) return;
  stop_keeping_if([](const Entry& entry) {
    const Mapped& mapped = *entry.kept;
    return mapped.ledger_ && !mapped.ledger_->grants(mapped.line_, entry.id);
  });
}

void Mappings::sweep(Clock::time_point now) {
  const std::chrono::seconds timeout(parameters.mapping_timeout);
  for (auto next = refused_.begin(); next != refused_.end();) {
    next = now - next->second >= timeout ? refused_.erase(next) : std::next(next);
  }
  trim();
  // What cannot be closed for now may as well stay of use.
  if (context_.has_backlog()) return;
  stop_keeping_if([&](Entry& entry) {
    if (std::exchange(entry.kept->used_, false) || entry.kept.use_count() > 1) entry.last_use = now;
    // An exportable pool never gives memory back, so a mapping keeps none alive.
    return now - entry.last_use >= timeout && entry.kept->import_.id_in_pool == 0;
  });
  forget_unused_ledgers();
}

void Mappings::keep_none() {
  stop_keeping_if([](const Entry&) { return true; });
  forget_unused_ledgers();
}

void Mappings::forget_unused_ledgers() {
  const auto is_unused = [](const KnownLedger& known) { return known.ledger.use_count() == 1; };
  ledgers_.erase(std::remove_if(ledgers_.begin(), ledgers_.end(), is_unused), ledgers_.end());
}

}  // namespace rondo::cuda

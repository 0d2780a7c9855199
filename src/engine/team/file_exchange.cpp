#include "engine/team/file_exchange.h"

#include <cstring>

#include "base/log.h"
#include "cuda/resources.h"

namespace rondo::engine {
namespace {

template <class Work>
void try_or_explain(const Work& work) {
  try {
    work();
  } catch (const std::exception& trouble) {
    if (verbose(1)) say(std::string("a buffer will not be mapped: ") + trouble.what());
  }
}

}  // namespace

FileExchange::FileExchange(Slot& slot, std::shared_ptr<const Survey> survey, cuda::Context* context)
    : slot_(slot), survey_(std::move(survey)), context_(context) {
  if (context_ == nullptr) return;
  const Team& team = slot_.team();
  try_or_explain([&] {
    for (int rank = 0; rank < team.size() && survey_->gpus.topology.launches(team.rank()); ++rank) {
      for (const cuda::Region& region : survey_->descriptor(rank).regions()) {
        if (rank != team.rank() && context_->resources().mappings.lacks_files_for(region))
          lacking_.push_back(&region);
      }
    }
    mailbox_.emplace();
  });
}

bool FileExchange::advance() {
  const Team& team = slot_.team();
  const uint64_t address = mailbox_ && !lacking_.empty() ? mailbox_->address() : 0;
  const Span<const std::byte> message(reinterpret_cast<const std::byte*>(&address),
                                      sizeof(address));
  if ((!slot_.is_posted() && !slot_.try_post(message, false)) || !slot_.all_posted()) return false;
  if (!deliveries_) write_letters();
  if (slot_.status(team.rank()) == 0 && send_letters()) slot_.post_status(1);
  bool all_sent = true;
  for (int rank = 0; rank < team.size(); ++rank) all_sent &= slot_.status(rank) != 0;
  if (address != 0) try_or_explain([&] { read_letters(); });
  if (!all_sent) return false;
  for (const cuda::Region* region : lacking_) {
    cuda::Mappings& mappings = context_->resources().mappings;
    if (mappings.lacks_files_for(*region)) mappings.refuse(*region);
  }
  return true;
}

void FileExchange::write_letters() {
  const Team& team = slot_.team();
  deliveries_.emplace();
  if (!mailbox_) return;
  for (const cuda::Region& region : survey_->descriptor(team.rank()).regions()) {
    if (region.needs_files())
      try_or_explain([&] { letters_.push_back(cuda::letter_for(region, *context_)); });
  }
  for (int rank = 0; rank < team.size(); ++rank) {
    uint64_t address = 0;
    std::memcpy(&address, slot_.message(rank), sizeof(address));
    for (size_t letter = 0; rank != team.rank() && address != 0 && letter < letters_.size();
         ++letter)
      deliveries_->push_back({address, letter});
  }
}

// Returns whether none is left.
bool FileExchange::send_letters() {
  for (; !deliveries_->empty(); deliveries_->pop_back()) {
    const Delivery& due = deliveries_->back();
    bool is_full = false;
    try_or_explain([&] { is_full = !mailbox_->try_send(due.mailbox, letters_[due.letter]); });
    if (is_full) return false;
  }
  letters_.clear();
  return true;
}

void FileExchange::read_letters() {
  const cuda::Scope scope(*context_);
  while (const std::optional<net::Letter> letter = mailbox_->receive()) {
    for (const cuda::Region* region : lacking_) {
      if (!cuda::is_for(*letter, *region)) continue;
      try_or_explain(
          [&] { mappings_.push_back(context_->resources().mappings.open(*region, &*letter)); });
    }
  }
}

}  // namespace rondo::engine

// Messages that have been announced to this process.
#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "pml/beneath.h"
#include "pml/notes.h"
#include "pml/recycler.h"

namespace rondo::pml {

class Inlet;

// All that has been heard of one message.
struct Arrival {
  Announcement announcement;
  Inlet* inlet;  // null if it comes from another node
  ShortList<Offer> offers = {};
  std::vector<std::byte> data = {};
  bool wants_reply = true;
  bool has_no_offer = false;
  bool has_failed = false;
};

// Those whose markers have not been matched. The n-th marker of an envelope stands for the n-th
// announcement of that envelope.
class Unpaired {
 public:
  struct Key {
    RondoContextId context;
    int process;
    int tag;

    bool operator==(const Key& other) const {
      return tag == other.tag && process == other.process && context == other.context;
    }
  };
  struct Entry {
    Key key;
    std::shared_ptr<Arrival> arrival;  // null for a plain message
  };

  void add(Entry entry) { entries_.push_back(std::move(entry)); }
  bool empty() const { return entries_.empty(); }

  const Entry* first_of(const Key& key) {
    const auto found = find(key);
    return found != entries_.end() ? &*found : nullptr;
  }

  std::shared_ptr<Arrival> take(const Key& key) {
    const auto found = find(key);
    if (found == entries_.end()) return nullptr;
    std::shared_ptr<Arrival> arrival = std::move(found->arrival);
    remove(found);
    return arrival;
  }

  bool take_if_plain(const Key& key) {
    const auto found = find(key);
    if (found == entries_.end() || found->arrival) return false;
    remove(found);
    return true;
  }

  // Calls visit(arrival) for each that goes.
  template <class Visit>
  void drop(const RondoContextId& context, const Visit& visit) {
    const auto goes = [&](const Entry& entry) {
      const bool is_its = entry.key.context == context;
      if (is_its && entry.arrival) visit(*entry.arrival);
      return is_its;
    };
    entries_.erase(std::remove_if(entries_.begin(), entries_.end(), goes), entries_.end());
  }

 private:
  std::deque<Entry>::iterator find(const Key& key) {
    return std::find_if(entries_.begin(), entries_.end(),
                        [&](const Entry& entry) { return entry.key == key; });
  }

  void remove(const std::deque<Entry>::iterator& entry) {
    if (entry == entries_.begin()) return entries_.pop_front();
    entries_.erase(entry);
  }

  std::deque<Entry> entries_;
};

}  // namespace rondo::pml

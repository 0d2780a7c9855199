// A round of the handshake in which owners send the file descriptors for their regions to the
// launchers that lack them, which then map those regions.
//
// Each rank posts the address of its mailbox if it lacks any, and a status once it has sent all of
// its own. A region that does not arrive, for whatever reason, goes through scratch.
#pragma once

#include "engine/team/slot.h"

namespace rondo::engine {

class FileExchange {
 public:
  // `context` is null if the rank has no device buffer.
  FileExchange(Slot& slot, std::shared_ptr<const Survey> survey, cuda::Context* context);

  // True when the round is over.
  bool advance();

 private:
  struct Delivery {
    uint64_t mailbox;
    size_t letter;
  };

  void write_letters();
  bool send_letters();
  void read_letters();

  Slot& slot_;
  std::shared_ptr<const Survey> survey_;
  cuda::Context* context_;
  std::optional<net::Mailbox> mailbox_;
  std::vector<const cuda::Region*> lacking_;
  std::vector<net::Letter> letters_;
  std::optional<std::vector<Delivery>> deliveries_;  // that are still due, once all have posted
  std::vector<cuda::Mapping> mappings_;              // held until the plan has them
};

}  // namespace rondo::engine

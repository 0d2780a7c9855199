// Sends.
#pragma once

#include "pml/notes.h"

namespace rondo::pml {

// Whether a send may go straight to the PML beneath, which the caller must then see to. It takes
// the lock if it needs it.
bool send_passes(const RondoMessage& message, bool is_persistent);

// Takes the lock. Throws Error or Refused, and nothing has then been sent.
void start_send(const RondoMessage& message, MPI_Request request);

// Needs the lock.
void deliver_reply(const Reply& reply);

}  // namespace rondo::pml

// Announcements and replies between far processes, which go through the PML on tags of their own.
// All of it needs the lock, and a thread that is inside MPI. It throws Refused.
#pragma once

#include "pml/arrival.h"

namespace rondo::pml::far {

// Sends a copy of a note to the other rank of `message`.
void announce(const RondoMessage& message, const Announcement& announcement);
void reply(const RondoMessage& message, const Reply& reply);
// Due once for each message that is announced. Its one reply goes to deliver_reply().
void expect_reply(const RondoMessage& message);

// What has been announced here, including all from that rank that has arrived by now.
Unpaired& unpaired_from(MPI_Comm communicator, const RondoOutcome& marker);
void forget(const RondoContextId& context);

// Returns whether any of those sends and receives is left.
bool poll();
void stop();

}  // namespace rondo::pml::far

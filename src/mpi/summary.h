// What can be said of a call in a few nanoseconds, which is all that a host call pays for.
#pragma once

#include "mpi/buffer_view.h"

namespace rondo::mpi {

enum class Glance : uint8_t { kNoData, kHost, kMaybeDevice };

class Summary {
 public:
  Summary(const RondoArguments& arguments, Communicator& communicator);

  // Looks at where each buffer begins; the engine looks at the rest if this finds a device.
  Glance glance();
  // Has the call described block by block, wherever its buffers are.
  void doubt_glance() { glance_ = Glance::kMaybeDevice; }
  // The memo knows a type by its handle, which for a derived one may come to mean something else.
  // It takes nothing from an array of types.
  bool suits_memo() const;

  BufferView send;
  BufferView receive;
  engine::Signature signature;
  bool negotiable = true;
  Fallback fallback = Fallback::kNone;
  bool ordered = false;
  bool open_mpi_errs = false;
  bool context_id_round = false;  // see rondo_may_be_context_id_round()

 private:
  void try_to_recognize(const RondoArguments& arguments);

  std::optional<Glance> glance_;
};

}  // namespace rondo::mpi

#include "exchange_model.h"

#include <algorithm>
#include <array>

namespace rondo::test {
namespace {

// 67 is tallied together with 3.
constexpr std::array kExchangeTags{0, 3, 67};

// Around every size at which the way changes. 0 and 1021 are the lengths of markers.
long draw_message_bytes(Random& random) {
  constexpr std::array kEdges{
      0L, 0L, 1L, 1021L, 1021L, 8 * kKiB, 64 * kKiB, (64 * kKiB) + 1, (256 * kKiB) + 1};
  if (random.one_in(3)) return random.pick(kEdges);
  const int most_units = random.one_in(8) ? 14000 : random.one_in(3) ? 2000 : 40;
  return kShapedUnitBytes * (1 + random.below(most_units));
}

ParcelSpec draw_parcel(Random& random, long bytes, bool may_have_shape) {
  constexpr std::array kMemories{Memory::kHost,    Memory::kHost,          Memory::kPinned,
                                 Memory::kDevice,  Memory::kDevice,        Memory::kDevice,
                                 Memory::kExact,   Memory::kAsync,         Memory::kVirtual,
                                 Memory::kManaged, Memory::kExportablePool};
  ParcelSpec spec{bytes, random.pick(kMemories)};
  if (may_have_shape && bytes % kShapedUnitBytes == 0 && random.one_in(2)) {
    spec.shape = &random.pick(derived_shapes());
  } else if (random.one_in(4)) {
    spec.misalignment = random.below(16);
  }
  return spec;
}

template <class Enum>
Enum draw_call(Random& random) {
  return static_cast<Enum>(random.one_in(3) ? 0 : random.below(static_cast<int>(Enum::kEnd)));
}

// With or without Rondo, ob1 overruns a short receive if it copies the message in one piece: a
// large one over TCP, and any from a rank to itself. The largest from a device are not left to it.
bool may_be_truncated(const ModelSend& send) {
  const bool is_buffered = send.call == SendCall::kIbsend || send.call == SendCall::kBsend;
  return send.source != send.destination &&
         (send.buffer.bytes <= 32 * kKiB ||
          (send.buffer.bytes > 256 * kKiB && is_on_device(send.buffer.memory) && !is_buffered));
}

// A receive gets the earliest message that it matches and that no earlier receive has got. That is
// certain only among those of one sender, so any source is asked for only where one is left.
ModelReceive draw_receive(Random& random, std::vector<ModelSend>& unmatched) {
  const ModelSend aim = random.pick(unmatched);
  const int tag = random.one_in(4) ? MPI_ANY_TAG : aim.tag;
  const auto fits = [&](const ModelSend& send) {
    return send.communicator == aim.communicator && (tag == MPI_ANY_TAG || send.tag == tag);
  };
  const bool has_one_sender =
      std::all_of(unmatched.begin(), unmatched.end(),
                  [&](const auto& send) { return !fits(send) || send.source == aim.source; });
  const auto earliest = std::find_if(unmatched.begin(), unmatched.end(), [&](const auto& send) {
    return fits(send) && send.source == aim.source;
  });
  const ModelSend gets = *earliest;
  unmatched.erase(earliest);

  long room = gets.buffer.bytes;
  const bool is_in_units = room % kShapedUnitBytes == 0;
  if (random.one_in(4)) {
    room += kShapedUnitBytes * random.below(100);
  } else if (may_be_truncated(gets) && random.one_in(8)) {
    room = kShapedUnitBytes * random.below(1 + static_cast<int>(room / kShapedUnitBytes));
  }
  return {has_one_sender && random.one_in(3) ? MPI_ANY_SOURCE : aim.source, tag,
          draw_parcel(random, room, is_in_units && room >= gets.buffer.bytes),
          draw_call<ReceiveCall>(random), gets};
}

}  // namespace

ModelExchange draw_exchange(Random& random, int ranks) {
  ModelExchange exchange;
  // Few ranks at times, so that messages share their envelopes.
  const int talkers = random.one_in(3) ? std::min(ranks, 2) : ranks;
  for (int left = 1 + random.below(8 * ranks); left > 0; --left) {
    exchange.sends.push_back(
        {random.bits() | 1, random.below(talkers), random.below(talkers),
         random.below(ModelExchange::kCommunicators), random.pick(kExchangeTags),
         draw_parcel(random, draw_message_bytes(random), true), draw_call<SendCall>(random)});
  }
  for (int rank = 0; rank < ranks; ++rank) {
    std::vector<ModelSend> unmatched;
    std::copy_if(exchange.sends.begin(), exchange.sends.end(), std::back_inserter(unmatched),
                 [&](const ModelSend& send) { return send.destination == rank; });
    std::vector<ModelReceive>& receives = exchange.receives.emplace_back();
    while (!unmatched.empty()) receives.push_back(draw_receive(random, unmatched));
  }
  return exchange;
}

}  // namespace rondo::test

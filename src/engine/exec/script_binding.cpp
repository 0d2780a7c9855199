#include "engine/exec/script_binding.h"

#include <cstring>

#include "cuda/kernels/script.h"

namespace rondo::engine {
namespace {

using kernels::Access;
using kernels::ScriptOperand;

// For each peer that signals `rank` at all, the wait for the last step at which it does.
std::vector<plan::Script::Wait> last_waits_of(const plan::Script& script) {
  std::vector<plan::Script::Wait> last;
  for (const plan::Script::Step& step : script.steps) {
    for (const plan::Script::Wait& wait : step.waits) {
      const auto is_peer = [&](const plan::Script::Wait& each) { return each.rank == wait.rank; };
      auto known = std::find_if(last.begin(), last.end(), is_peer);
      if (known == last.end()) known = last.insert(known, {wait.rank, 0, 0});
      known->step = std::max(known->step, wait.step);
    }
  }
  return last;
}

// Without the layouts, which follow.
size_t bytes_of_steps(const plan::Script& script) {
  size_t bytes = kernels::kFirstScriptRecord + sizeof(kernels::ScriptStep) +
                 last_waits_of(script).size() * sizeof(kernels::ScriptWait);
  for (const plan::Script::Step& step : script.steps) {
    bytes += sizeof(kernels::ScriptStep) + step.waits.size() * sizeof(kernels::ScriptWait) +
             step.signals.size() * sizeof(kernels::ScriptSignal);
    for (const plan::Script::Move& move : step.moves) {
      bytes += sizeof(kernels::ScriptMove) +
               (move.sources.size() + move.destinations.size()) * sizeof(ScriptOperand);
    }
  }
  return round_up(bytes, kernels::kPackBytes);
}

kernels::Padding padding_of(Element element) {
  if (element == Element::kShortInt) return kernels::Padding::kAfterShort;
  const bool at_end = element == Element::kLongInt || element == Element::kDoubleInt;
  return at_end ? kernels::Padding::kAtEnd : kernels::Padding::kNone;
}

uint8_t plain_nan_bytes_of(Reduction reduction) {
  if (!parameters.reproducible ||
      (reduction.op != Operator::kSum && reduction.op != Operator::kProd))
    return 0;
  switch (reduction.element) {
    case Element::kHalf:
    case Element::kHalfComplex: return 2;
    case Element::kFloat:
    case Element::kFloatComplex: return 4;
    case Element::kDouble:
    case Element::kDoubleComplex: return 8;
    default: return 0;
  }
}

class ScriptWriter {
 public:
  ScriptWriter(const plan::Scripts& scripts, const Survey& survey, int rank, Addresses& addresses,
               BoundScript& bound)
      : scripts_(scripts),
        survey_(survey),
        rank_(rank),
        ranks_(survey.shape.size()),
        addresses_(addresses),
        bound_(bound),
        padding_(padding_of(survey.descriptor(rank).header().signature.reduction.element)) {}

  void write() {
    const plan::Script& script = scripts_[rank_];
    bound_.argument.resize(bytes_of_steps(script));
    write_head();
    for (const plan::Script::Step& step : script.steps) write_step(step);
    write_step({last_waits_of(script), {}, {}});
    if (scripts_.packets) {
      bound_.kernel = has_only_words_ ? Kernel::kPacketsWords : Kernel::kPacketsAny;
    } else {
      bound_.kernel = has_only_words_ ? Kernel::kFlagsWords : Kernel::kFlagsAny;
    }
  }

 private:
  const ScriptRoom& room_of(int rank) const { return survey_.descriptor(rank).header().room; }

  // `record` must have no padding with stray bits, which would keep a launch from being known
  // again.
  template <class Record>
  void add(const Record& record) {
    std::memcpy(&bound_.argument[end_], &record, sizeof(record));
    end_ += sizeof(record);
  }

  void write_head() {
    const Reduction reduction = survey_.descriptor(rank_).header().signature.reduction;
    bound_.flags = addresses_.of(rank_, room_of(rank_).flags);
    bound_.flag_bytes = ScriptRoom::flag_bytes(ranks_) + room_of(rank_).packet_bytes;
    kernels::Script head;
    std::memset(&head, 0, kernels::kFirstScriptRecord);
    head.flags = bound_.flags;
    head.positions = addresses_.of(rank_, room_of(rank_).positions);
    head.windows =
        static_cast<uint32_t>(scripts_.windows + uint64_t{scripts_.lag} * scripts_.blocks);
    head.window_bytes = static_cast<uint32_t>(scripts_.window_bytes);
    head.blocks = scripts_.blocks;
    head.flag_row_bytes = static_cast<uint32_t>(ScriptRoom::flag_row_bytes(ranks_));
    head.steps = static_cast<uint8_t>(scripts_[rank_].steps.size());
    head.depth = static_cast<uint8_t>(scripts_.depth);
    head.reduction = kernel_for(reduction);
    head.padding = padding_;
    head.plain_nan_bytes = plain_nan_bytes_of(reduction);
    std::memcpy(bound_.argument.data(), &head, end_);
  }

  void write_step(const plan::Script::Step& step) {
    const size_t start = std::exchange(end_, end_ + sizeof(kernels::ScriptStep));
    kernels::ScriptStep counts{};
    std::vector<ScriptOperand> operands;
    for (const plan::Script::Move& move : step.moves) {
      write_move(move, ++counts.moves, operands);
      while (uint64_t{kernels::kRowBytes} << counts.row_shift < move.range.bytes())
        ++counts.row_shift;
    }
    for (const ScriptOperand& operand : operands) {
      add(operand);
      counts.awaits_packets |= operand.access == Access::kPackets && operand.source_of != 0;
    }
    for (const plan::Script::Wait& wait : step.waits) {
      add(kernels::ScriptWait{static_cast<uint32_t>(wait.rank), static_cast<uint16_t>(wait.step),
                              static_cast<uint16_t>(wait.lag)});
    }
    for (const int peer : step.signals) {
      add(kernels::ScriptSignal{addresses_.of(peer, room_of(peer).flags) +
                                static_cast<uint64_t>(rank_) * sizeof(uint64_t)});
    }
    counts.operands = static_cast<uint8_t>(operands.size());
    counts.waits = static_cast<uint8_t>(step.waits.size());
    counts.signals = static_cast<uint8_t>(step.signals.size());
    counts.next = static_cast<uint16_t>(end_);
    std::memcpy(&bound_.argument[start], &counts, sizeof(counts));
  }

  // Adds its operands to those of the step. `number` counts the step's moves from 1.
  void write_move(const plan::Script::Move& move, uint8_t number,
                  std::vector<ScriptOperand>& operands) {
    const uint64_t bytes = move.range.bytes();
    kernels::ScriptMove record{};
    record.reach = move.block_bytes - move.range.begin;
    record.bytes = static_cast<uint32_t>(bytes);
    record.first_operand = static_cast<uint8_t>(operands.size());
    record.sources = static_cast<uint8_t>(move.sources.size());
    record.destinations = static_cast<uint8_t>(move.destinations.size());
    record.prefix = move.combine == plan::Combine::kPrefix;
    record.lag = move.lag != 0;
    record.streams = move.combine != plan::Combine::kPrefix;
    for (const auto* side : {&move.sources, &move.destinations}) {
      for (const plan::Operand& operand : *side) {
        ScriptOperand& added = operands.emplace_back(
            operand.space == plan::Space::kScratch ? slot_at(operand) : buffer_at(operand, move));
        if (side == &move.sources) added.source_of = number;
        if (added.access == Access::kAny) record.streams = 0;
        has_only_words_ &= added.access != Access::kAny && move.block_bytes % sizeof(uint32_t) == 0;
      }
    }
    add(record);
    bound_.bytes_moved += scripts_.bytes_in(move, scripts_.windows) *
                          (move.sources.size() + move.destinations.size());
  }

  ScriptOperand slot_at(const plan::Operand& slot) {
    const ScriptRoom& room = room_of(slot.rank);
    const uint64_t scale = scripts_.packets ? plan::kPacketOverhead : 1;
    const uint64_t first =
        scripts_.packets ? addresses_.of(slot.rank, room.flags) + ScriptRoom::flag_bytes(ranks_)
                         : addresses_.of(slot.rank, room.positions) + ScriptRoom::kPositionBytes;
    return {first + scale * slot.offset,
            static_cast<uint32_t>(scale * scripts_[slot.rank].slot_bytes),
            scripts_.packets ? Access::kPackets : Access::kSlot,
            0,
            0,
            0};
  }

  ScriptOperand buffer_at(const plan::Operand& operand, const plan::Script::Move& move) {
    const auto stride = static_cast<uint32_t>(scripts_.window_bytes);
    std::optional<Layout> layout;
    const uint64_t origin = addresses_.of_block(operand, move.block_bytes - operand.offset, layout);
    if (layout) {
      const uint32_t word_bytes = alignment_of(origin | layout->alignment | move.block_bytes);
      return {operand.offset,
              stride,
              Access::kAny,
              0,
              place_of_layout(operand, {origin, 0, *layout}),
              static_cast<uint8_t>(word_bytes)};
    }
    const uint32_t alignment = padding_ == kernels::Padding::kNone ? alignment_of(origin) : 1;
    const Access access = alignment == kernels::kPackBytes ? Access::kPacks
                          : alignment >= sizeof(uint32_t)  ? Access::kWords
                                                           : Access::kAny;
    return {origin + operand.offset, stride, access, 0, 0, 0};
  }

  // Each block's is written once.
  uint8_t place_of_layout(const plan::Operand& operand, const kernels::Cursor& cursor) {
    std::vector<std::byte>& argument = bound_.argument;
    const auto [known, is_new] =
        layouts_.try_emplace({operand.space, operand.block},
                             static_cast<uint8_t>(argument.size() / kernels::kPackBytes));
    const auto* const bytes = reinterpret_cast<const std::byte*>(&cursor);
    if (is_new) argument.insert(argument.end(), bytes, bytes + sizeof(cursor));
    return known->second;
  }

  const plan::Scripts& scripts_;
  const Survey& survey_;
  int rank_;
  int ranks_;
  Addresses& addresses_;
  BoundScript& bound_;
  kernels::Padding padding_;
  bool has_only_words_ = true;
  size_t end_ = kernels::kFirstScriptRecord;  // of the steps so far
  std::map<std::pair<plan::Space, uint32_t>, uint8_t> layouts_;
};

}  // namespace

bool fit_their_kernels(const plan::Scripts& scripts, const Survey& survey) {
  for (int rank = 0; rank < survey.shape.size(); ++rank) {
    const size_t layout_bytes = survey.descriptor(rank).header().layouts * sizeof(kernels::Cursor);
    if (bytes_of_steps(scripts[rank]) + layout_bytes > kernels::Script::kMostBytes) return false;
  }
  return true;
}

Binding<BoundScript> bind_script(const plan::Scripts& scripts, const Survey& survey, int rank,
                                 cuda::Context* context) {
  auto bound = std::make_shared<BoundScript>();
  if (scripts[rank].steps.empty()) return {bound, {}};
  Addresses addresses(survey, rank, *context);
  ScriptWriter(scripts, survey, rank, addresses, *bound).write();
  return {bound, std::move(addresses.mappings)};
}

}  // namespace rondo::engine

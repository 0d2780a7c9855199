#include "engine/exec/script_writer.h"

#include <cstring>
#include <map>

#include "base/parameters.h"
#include "engine/agree/descriptor.h"

namespace rondo::engine {
namespace {

using kernels::Access;
using kernels::ScriptOperand;

// For each peer that signals `rank` at all, the wait for the last step at which it does. Where
// the waits say which windows they are for, none is left over, and this only names the flag to
// clear.
std::vector<plan::Script::Wait> last_waits_of(const plan::Script& script) {
  std::vector<plan::Script::Wait> last;
  for (const plan::Script::Step& step : script.steps) {
    for (const plan::Script::Wait& wait : step.waits) {
      const auto is_peer = [&](const plan::Script::Wait& each) { return each.rank == wait.rank; };
      auto known = std::find_if(last.begin(), last.end(), is_peer);
      const uint32_t windows = wait.windows == plan::Script::kEveryWindow ? wait.windows : 0;
      if (known == last.end()) known = last.insert(known, {wait.rank, 0, 0, windows});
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
    case Element::kBfloat16:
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
  ScriptWriter(const plan::Scripts& scripts, int rank, Reduction reduction, ScriptPlaces& places,
               WrittenScript& written)
      : scripts_(scripts),
        rank_(rank),
        ranks_(static_cast<int>(scripts.ranks.size())),
        reduction_(reduction),
        places_(places),
        written_(written),
        padding_(padding_of(reduction.element)) {}

  void write() {
    const plan::Script& script = scripts_[rank_];
    written_.argument.resize(bytes_of_steps(script));
    write_head();
    for (const plan::Script::Step& step : script.steps) write_step(step);
    write_step({last_waits_of(script), {}, {}});
    // Reproducible mode rounds at every step, as the paths that see two inputs at a time do.
    const Kernel reduction = kernel_for(reduction_);
    if (!parameters.reproducible &&
        (reduction == Kernel::kSumHalf || reduction == Kernel::kSumBfloat16)) {
      written_.kernel = scripts_.packets ? Kernel::kPacketsSums16 : Kernel::kFlagsSums16;
    } else if (scripts_.packets) {
      written_.kernel = has_only_words_ ? Kernel::kPacketsWords : Kernel::kPacketsAny;
    } else {
      written_.kernel = has_only_words_ ? Kernel::kFlagsWords : Kernel::kFlagsAny;
    }
  }

 private:
  // `record` must have no padding with stray bits, which would keep a launch from being known
  // again.
  template <class Record>
  void add(const Record& record) {
    std::memcpy(&written_.argument[end_], &record, sizeof(record));
    end_ += sizeof(record);
  }

  void write_head() {
    kernels::Script head;
    std::memset(&head, 0, kernels::kFirstScriptRecord);
    head.flags = places_.flags_of(rank_);
    head.positions = places_.positions_of(rank_);
    head.windows =
        static_cast<uint32_t>(scripts_.windows + uint64_t{scripts_.lag} * scripts_.blocks);
    head.window_bytes = static_cast<uint32_t>(scripts_.window_bytes);
    head.blocks = scripts_.blocks;
    head.flag_row_bytes = static_cast<uint32_t>(ScriptRoom::flag_row_bytes(ranks_));
    head.steps = static_cast<uint8_t>(scripts_[rank_].steps.size());
    head.depth = static_cast<uint8_t>(scripts_.depth);
    head.reduction = kernel_for(reduction_);
    head.padding = padding_;
    head.plain_nan_bytes = plain_nan_bytes_of(reduction_);
    std::memcpy(written_.argument.data(), &head, end_);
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
      add(kernels::ScriptWait{wait.windows, static_cast<uint16_t>(wait.rank),
                              static_cast<uint8_t>(wait.step), static_cast<uint8_t>(wait.lag)});
    }
    for (const plan::Script::Signal& signal : step.signals) {
      add(kernels::ScriptSignal{
          places_.flags_of(signal.rank) + static_cast<uint64_t>(rank_) * sizeof(uint64_t),
          signal.windows});
    }
    counts.operands = static_cast<uint8_t>(operands.size());
    counts.waits = static_cast<uint8_t>(step.waits.size());
    counts.signals = static_cast<uint8_t>(step.signals.size());
    counts.next = static_cast<uint16_t>(end_);
    std::memcpy(&written_.argument[start], &counts, sizeof(counts));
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
    written_.bytes_moved += scripts_.bytes_in(move, scripts_.windows) *
                            (move.sources.size() + move.destinations.size());
  }

  ScriptOperand slot_at(const plan::Operand& slot) {
    const uint64_t scale = scripts_.packets ? plan::kPacketOverhead : 1;
    const uint64_t first = scripts_.packets
                               ? places_.flags_of(slot.rank) + ScriptRoom::flag_bytes(ranks_)
                               : places_.positions_of(slot.rank) + ScriptRoom::kPositionBytes;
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
    const uint64_t origin = places_.start_of(operand, move.block_bytes - operand.offset, layout);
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
    std::vector<std::byte>& argument = written_.argument;
    const auto [known, is_new] =
        layouts_.try_emplace({operand.space, operand.block},
                             static_cast<uint8_t>(argument.size() / kernels::kPackBytes));
    const auto* const bytes = reinterpret_cast<const std::byte*>(&cursor);
    if (is_new) argument.insert(argument.end(), bytes, bytes + sizeof(cursor));
    return known->second;
  }

  const plan::Scripts& scripts_;
  int rank_;
  int ranks_;
  Reduction reduction_;
  ScriptPlaces& places_;
  WrittenScript& written_;
  kernels::Padding padding_;
  bool has_only_words_ = true;
  size_t end_ = kernels::kFirstScriptRecord;  // of the steps so far
  std::map<std::pair<plan::Space, uint32_t>, uint8_t> layouts_;
};

}  // namespace

bool fits_its_kernel(const plan::Script& script, size_t layouts) {
  return bytes_of_steps(script) + layouts * sizeof(kernels::Cursor) <= kernels::Script::kMostBytes;
}

WrittenScript write_script(const plan::Scripts& scripts, int rank, Reduction reduction,
                           ScriptPlaces& places) {
  WrittenScript written;
  ScriptWriter(scripts, rank, reduction, places, written).write();
  return written;
}

}  // namespace rondo::engine

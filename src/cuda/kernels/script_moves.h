// The moves of a script. One kernel serves every type and operator, since a jump to the operator
// costs little beside the loads. Each function here has several loads in flight before it uses one.
#pragma once

#include "cuda/kernels/script_access.h"

namespace rondo::kernels {

constexpr unsigned kSourcesInFlight = 4;

// A thread's part of so many rows: one pack of each.
template <unsigned kRows>
struct Packs {
  Pack rows[kRows];
};

template <Operator kOp, class T, unsigned kRows>
RONDO_KERNEL_CODE void apply_to_packs(Packs<kRows>& result, const Packs<kRows>& next) {
  if constexpr (kOp != Operator::kCopy) {
    RONDO_UNROLL
    for (unsigned row = 0; row < kRows; ++row)
      result.rows[row] = apply_to_pack<kOp, T>(result.rows[row], next.rows[row]);
  }
}

template <unsigned kRows>
RONDO_KERNEL_CODE void apply_to_packs(Kernel reduction, Packs<kRows>& result,
                                      const Packs<kRows>& next) {
#define RONDO_APPLY(op, element) \
  case Kernel::k##op##element: return apply_to_packs<Operator::k##op, element>(result, next);
  switch (reduction) {
    RONDO_COMBINE_KERNELS(RONDO_APPLY)
    default: return;
  }
#undef RONDO_APPLY
}

template <unsigned kRows>
RONDO_KERNEL_CODE void make_nans_plain(const Script& script, Packs<kRows>& packs) {
  const unsigned number_bytes = script.plain_nan_bytes;
  if (number_bytes == 0) return;
  const bool is_bfloat16 =
      script.reduction == Kernel::kSumBfloat16 || script.reduction == Kernel::kProdBfloat16;
  RONDO_UNROLL
  for (Pack& pack : packs.rows) {
    if (is_bfloat16) make_nans_plain<Bfloat16>(pack);
    if (number_bytes == sizeof(Half) && !is_bfloat16) make_nans_plain<Half>(pack);
    if (number_bytes == sizeof(Float)) make_nans_plain<Float>(pack);
    if (number_bytes == sizeof(Double)) make_nans_plain<Double>(pack);
  }
}

// The reduction of a move's sources so far.
template <unsigned kRows, Data kData>
struct Accumulator {
  Packs<kRows> packs;

  RONDO_KERNEL_CODE void begin(const Script& /*script*/) {}
  RONDO_KERNEL_CODE void add(const Script& script, const Packs<kRows>& next) {
    apply_to_packs(script.reduction, packs, next);
  }
  RONDO_KERNEL_CODE const Packs<kRows>& result(const Script& script) {
    make_nans_plain(script, packs);
    return packs;
  }
};

template <unsigned kRows>
struct Accumulator<kRows, Data::kSums16> {
  Packs<kRows> packs;
  FloatSums sums[kRows] = {};

  RONDO_KERNEL_CODE void begin(const Script& script) {
    RONDO_UNROLL
    for (unsigned row = 0; row < kRows; ++row) {
      is_half(script) ? sums[row].template set<Half>(packs.rows[row])
                      : sums[row].template set<Bfloat16>(packs.rows[row]);
    }
  }
  RONDO_KERNEL_CODE void add(const Script& script, const Packs<kRows>& next) {
    RONDO_UNROLL
    for (unsigned row = 0; row < kRows; ++row) {
      is_half(script) ? sums[row].template add<Half>(next.rows[row])
                      : sums[row].template add<Bfloat16>(next.rows[row]);
    }
  }
  RONDO_KERNEL_CODE const Packs<kRows>& result(const Script& script) {
    RONDO_UNROLL
    for (unsigned row = 0; row < kRows; ++row) {
      packs.rows[row] = is_half(script) ? sums[row].template rounded<Half>()
                                        : sums[row].template rounded<Bfloat16>();
    }
    return packs;
  }

 private:
  static RONDO_KERNEL_CODE bool is_half(const Script& script) {
    return script.reduction == Kernel::kSumHalf;
  }
};

// Reduces the sources in their order. load(source, packs) fetches one, and before(source, so_far)
// sees the accumulator just before that source is added.
template <unsigned kRows, Data kData, class Load, class Before>
RONDO_KERNEL_CODE Packs<kRows> reduce_sources(const Script& script, unsigned sources,
                                              const Load& load, const Before& before) {
  constexpr unsigned kAhead = kSourcesInFlight - 1;
  Accumulator<kRows, kData> so_far{};
  load(0, so_far.packs);
  // A copy must not change the bits of a NaN.
  if (kData == Data::kSums16 && sources == 1) return so_far.packs;
  RONDO_KEEP_ROLLED
  for (unsigned source = 1; source < sources;) {
    Packs<kRows> next[kAhead] = {};
    RONDO_UNROLL
    for (unsigned i = 0; i < kAhead; ++i) {
      if (source + i < sources) load(source + i, next[i]);
    }
    if (source == 1) so_far.begin(script);
    // Each comes to the front in turn, so that they stay in registers with one copy of the
    // operators.
    RONDO_KEEP_ROLLED
    for (unsigned left = kAhead; left > 0 && source < sources; --left, ++source) {
      before(source, so_far);
      so_far.add(script, next[0]);
      RONDO_UNROLL
      for (unsigned i = 0; i + 1 < kAhead; ++i) next[i] = next[i + 1];
    }
  }
  return so_far.result(script);
}

// One pack of any move. A thread loads a source before it writes the destination that may alias it:
// for that, a prefix is written one source late.
template <class Memory, bool kPackets, Data kData>
RONDO_KERNEL_CODE void move_pack(const ScriptMove& move, const ScriptOperand* operands,
                                 const PackOfMove<Memory, kPackets, kData>& access) {
  const Script& script = access.script;
  const ScriptOperand* const destinations = operands + move.sources;
  const Packs<1> result = reduce_sources<1, kData>(
      script, move.sources,
      [&](unsigned source, Packs<1>& packs) { packs.rows[0] = access.load(operands[source]); },
      [&](unsigned source, auto& so_far) {
        if (move.prefix != 0) access.store(destinations[source - 1], so_far.result(script).rows[0]);
      });
  RONDO_KEEP_ROLLED
  for (unsigned index = move.prefix != 0 ? move.sources - 1U : 0; index < move.destinations;
       ++index)
    access.store(destinations[index], result.rows[0]);
}

// Whole packs of a move that streams: a thread's part of so many rows, from `offset` to `end`.
template <class Memory, unsigned kRows>
struct RowsOfMove {
  Turn turn;
  unsigned offset;
  unsigned end;

  RONDO_KERNEL_CODE void load(const ScriptOperand& operand, Packs<kRows>& packs) const {
    if (operand.access == Access::kSlot) {
      for_each(operand, packs, [](uint64_t at, Pack& pack) { pack = Memory::read_slot(at); });
    } else if (operand.access == Access::kPacks) {
      for_each(operand, packs, [](uint64_t at, Pack& pack) { pack = Memory::read_once(at); });
    } else {
      for_each(operand, packs,
               [](uint64_t at, Pack& pack) { pack = load_words<Memory>(at, kPackBytes); });
    }
  }

  RONDO_KERNEL_CODE void store(const ScriptOperand& operand, Packs<kRows>& packs) const {
    if (operand.access == Access::kSlot) {
      for_each(operand, packs, [](uint64_t at, const Pack& pack) { Memory::write(at, pack); });
    } else if (operand.access == Access::kPacks) {
      for_each(operand, packs, [](uint64_t at, const Pack& pack) { Memory::write_once(at, pack); });
    } else {
      for_each(operand, packs,
               [](uint64_t at, const Pack& pack) { store_words<Memory>(at, kPackBytes, pack); });
    }
  }

  template <class Visit>
  RONDO_KERNEL_CODE void for_each(const ScriptOperand& operand, Packs<kRows>& packs,
                                  const Visit& visit) const {
    const uint64_t first = turn.start_of(operand) + offset;
    RONDO_UNROLL
    for (unsigned row = 0; row < kRows; ++row) {
      if (row == 0 || offset + row * kRowBytes < end)
        visit(first + uint64_t{row} * kRowBytes, packs.rows[row]);
    }
  }
};

// With one source, a copy needs more rows to have as many loads in flight as a reduction.
constexpr unsigned kRowsOfCopy = 8;
constexpr unsigned kRowsOfReduction = 2;

template <class Memory>
RONDO_KERNEL_CODE void copy_rows(const ScriptMove& move, const ScriptOperand* operands,
                                 const RowsOfMove<Memory, kRowsOfCopy>& rows) {
  Packs<kRowsOfCopy> packs{};
  rows.load(operands[0], packs);
  RONDO_KEEP_ROLLED
  for (unsigned index = 1; index <= move.destinations; ++index) rows.store(operands[index], packs);
}

template <class Memory, Data kData>
RONDO_KERNEL_CODE void reduce_rows(const Script& script, const ScriptMove& move,
                                   const ScriptOperand* operands,
                                   const RowsOfMove<Memory, kRowsOfReduction>& rows) {
  using Rows = Packs<kRowsOfReduction>;
  Rows result = reduce_sources<kRowsOfReduction, kData>(
      script, move.sources,
      [&](unsigned source, Rows& packs) { rows.load(operands[source], packs); },
      [](unsigned, const auto&) {});
  RONDO_KEEP_ROLLED
  for (unsigned index = 0; index < move.destinations; ++index)
    rows.store(operands[move.sources + index], result);
}

}  // namespace rondo::kernels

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

// Calls visit(a value of the type, row) for each row of a sum of 16-bit floats.
template <unsigned kRows, class Visit>
RONDO_KERNEL_CODE void for_rows_of_sum(const Script& script, const Visit& visit) {
  if (script.reduction == Kernel::kSumHalf) {
    RONDO_UNROLL
    for (unsigned row = 0; row < kRows; ++row) visit(Half{}, row);
  } else {
    RONDO_UNROLL
    for (unsigned row = 0; row < kRows; ++row) visit(Bfloat16{}, row);
  }
}

// Reduces the sources in their order. load(source, packs) fetches one. Just before a source is
// added, before(source, result) may call result() for the reduction so far.
template <unsigned kRows, class Load, class Before>
RONDO_KERNEL_CODE Packs<kRows> reduce_sources(const Script& script, unsigned sources, bool in_float,
                                              const Load& load, const Before& before) {
  constexpr unsigned kAhead = kSourcesInFlight - 1;
  Packs<kRows> packs{};
  FloatSums sums[kRows] = {};
  const auto result = [&] {
    if (!in_float) return make_nans_plain(script, packs), packs;
    Packs<kRows> rounded;
    for_rows_of_sum<kRows>(script, [&](auto type, unsigned row) {
      rounded.rows[row] = sums[row].template rounded<decltype(type)>();
    });
    return rounded;
  };
  load(0, packs);
  RONDO_KEEP_ROLLED
  for (unsigned source = 1; source < sources;) {
    Packs<kRows> next[kAhead] = {};
    RONDO_UNROLL
    for (unsigned i = 0; i < kAhead; ++i) {
      if (source + i < sources) load(source + i, next[i]);
    }
    if (in_float && source == 1) {
      for_rows_of_sum<kRows>(script, [&](auto type, unsigned row) {
        sums[row].template set<decltype(type)>(packs.rows[row]);
      });
      packs = {};  // which frees its registers
    }
    // Each comes to the front in turn, so that they stay in registers with one copy of the
    // operators.
    RONDO_KEEP_ROLLED
    for (unsigned left = kAhead; left > 0 && source < sources; --left, ++source) {
      before(source, result);
      if (in_float) {
        for_rows_of_sum<kRows>(script, [&](auto type, unsigned row) {
          sums[row].template add<decltype(type)>(next[0].rows[row]);
        });
      } else {
        apply_to_packs(script.reduction, packs, next[0]);
      }
      RONDO_UNROLL
      for (unsigned i = 0; i + 1 < kAhead; ++i) next[i] = next[i + 1];
    }
  }
  return result();
}

// With two sources there is only one rounding anyway.
RONDO_KERNEL_CODE bool sums_in_float(const Script& script, const ScriptMove& move) {
  return script.sums_in_float && move.sources > 2;
}

// One pack of any move. A thread loads a source before it writes the destination that may alias it:
// for that, a prefix is written one source late.
template <class Access>
RONDO_KERNEL_CODE void move_pack(const ScriptMove& move, const ScriptOperand* operands,
                                 const Access& access) {
  const Script& script = access.script;
  const ScriptOperand* const destinations = operands + move.sources;
  const Packs<1> result = reduce_sources<1>(
      script, move.sources, sums_in_float(script, move),
      [&](unsigned source, Packs<1>& packs) { packs.rows[0] = access.load(operands[source]); },
      [&](unsigned source, const auto& so_far) {
        if (move.prefix != 0) access.store(destinations[source - 1], so_far().rows[0]);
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

template <class Memory>
RONDO_KERNEL_CODE void reduce_rows(const Script& script, const ScriptMove& move,
                                   const ScriptOperand* operands,
                                   const RowsOfMove<Memory, kRowsOfReduction>& rows) {
  using Rows = Packs<kRowsOfReduction>;
  const auto reduce = [&](auto in_float) {
    return reduce_sources<kRowsOfReduction>(
        script, move.sources, decltype(in_float)::value,
        [&](unsigned source, Rows& packs) { rows.load(operands[source], packs); },
        [](unsigned, const auto&) {});
  };
  // Two copies of the loop, since the registers do not suffice for one that does both.
  Rows result = sums_in_float(script, move) ? reduce(std::true_type()) : reduce(std::false_type());
  RONDO_KEEP_ROLLED
  for (unsigned index = 0; index < move.destinations; ++index)
    rows.store(operands[move.sources + index], result);
}

}  // namespace rondo::kernels

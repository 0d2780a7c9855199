// The benchmark's data: element types, operators, and the values that each rank contributes.
//
// Values are small integers, so every reduction is exact in any order and results compare bit for
// bit. They repeat after kPeriod elements, so a buffer is filled and checked from one short piece.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

namespace rondo::bench {

// A prime, so that data shifted by a block of any usual size does not match itself.
inline constexpr size_t kPeriod = 4093;

// What outputs are filled with before a call: a NaN or a negative number, and no datum is either.
inline constexpr int kPoison = 0xff;

// One element of any type. `second` is the imaginary part of a complex number, or a pair's index.
struct Value {
  int64_t first = 0;
  int64_t second = 0;
};

// Bits, so that an operator can name the families that MPI allows it.
enum Family : unsigned { kInteger = 1, kReal = 2, kComplex = 4, kPair = 8 };

struct Type {
  std::string_view name;
  MPI_Datatype handle;  // Null if this Open MPI lacks the type, and librondo supplies it.
  size_t size;          // With any padding.
  Family family;
  int64_t largest;  // Every integer up to this one is held exactly.
  void (*store)(Value value, std::byte* element);

  bool is_short_float() const { return family == kReal && size == 2; }
};

// What keeps an operator's result in range and dependent on every rank.
enum class Operands { kSummands, kFactors, kTruths, kFewValues, kAnyValues };

struct Operator {
  std::string_view name;
  MPI_Op handle;
  unsigned families;
  Operands operands;
  Value (*apply)(Value left, Value right);
};

const std::vector<Type>& types();
const std::vector<Operator>& operators();

// The ranks first to last, both included.
struct RankRange {
  int first;
  int last;
};

// Computes inputs and expected results on the host, without MPI.
class Pattern {
 public:
  // `op` is null for a collective that only moves data. Different seeds give different data.
  Pattern(const Type& type, const Operator* op, int contributors, uint64_t seed)
      : type_(type), op_(op), contributors_(contributors), seed_(seed) {}

  // kPeriod elements of the reduction over `ranks`, from element `start` of their inputs.
  const std::byte* period(RankRange ranks, size_t start);

  size_t element_size() const { return type_.size; }

 private:
  Value contribution(int rank, size_t index) const;

  const Type& type_;
  const Operator* op_;
  int contributors_;
  uint64_t seed_;
  // Two periods each, so that one period is contiguous from any start.
  std::map<std::pair<int, int>, std::vector<std::byte>> computed_;
};

}  // namespace rondo::bench

#include "mpi/operators.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/random.h"
#include "cuda/host_combine.h"
#include "mpi/types.h"

namespace rondo::mpi {
namespace {

struct KnownOperator {
  MPI_Op op;
  MPI_Datatype type;
  std::optional<Reduction> reduction;
};

// Host calls read these, and so take no lock. An entry is complete before it is counted.
std::array<KnownOperator, 16> named_operators;
std::atomic<size_t> named_count{0};

std::mutex operators_mutex;
// Each holds its operator and type, so that their handles cannot come to mean something else.
auto& tried_operators = *new std::vector<KnownOperator>;

using Bits = std::vector<uint16_t>;

// Every value meets itself, its negative, its neighbour, both zeros, the infinities and NaNs of
// both formats, and some others at random. The odd length reaches the tail of a vectorised loop.
std::pair<Bits, Bits> test_values() {
  std::pair<Bits, Bits> values;
  constexpr uint16_t kSpecial[] = {0, 0x8000, 0x7c00, 0xfc00, 0x7f80, 0xff80, 0x7fff};
  for (uint32_t value = 0; value <= UINT16_MAX; ++value) {
    const uint64_t random = scrambled(value);
    for (const uint64_t other :
         {uint64_t{value}, uint64_t{value} ^ 0x8000, uint64_t{value} + 1, value ^ (random & 0xfff),
          random >> 16, random >> 32, uint64_t{kSpecial[value % std::size(kSpecial)]}}) {
      values.first.push_back(static_cast<uint16_t>(value));
      values.second.push_back(static_cast<uint16_t>(other));
    }
  }
  // One and a half, or about two, against a number that is just large enough to round it up.
  for (uint16_t other = 0; other < 15; ++other) {
    values.first.push_back(0x3fc0);
    values.second.push_back(static_cast<uint16_t>(0x1300 + 0x300 * other + 0x41));
  }
  return values;
}

bool is_nan(uint16_t bits, Element element) {
  return (bits & 0x7fff) > (element == Element::kHalf ? 0x7c00 : 0x7f80);
}

// MPI may give an operator its operands in either order, which decides between equal numbers, and
// processors differ in the bits of a NaN. Nothing else may differ.
bool gives(Reduction reduction, const Bits& left, const Bits& right, const Bits& results) {
  constexpr size_t kPart = 4096;
  for (size_t first = 0; first < results.size(); first += kPart) {
    const size_t count = std::min(kPart, results.size() - first);
    uint16_t one_way[kPart];
    uint16_t other_way[kPart];
    cuda::combine_on_host(reduction, &left[first], &right[first], one_way, count);
    cuda::combine_on_host(reduction, &right[first], &left[first], other_way, count);
    for (size_t i = 0; i < count; ++i) {
      const uint16_t result = results[first + i];
      if (result != one_way[i] && result != other_way[i] &&
          !(is_nan(result, reduction.element) && is_nan(one_way[i], reduction.element))) {
        return false;
      }
    }
  }
  return true;
}

std::optional<Reduction> try_operator(MPI_Op op, MPI_Datatype type) {
  const auto [left, right] = test_values();
  Bits inputs = left;
  Bits results = right;
  rondo_apply_operator(op, inputs.data(), results.data(), results.size(), type);
  for (const Element element : {Element::kHalf, Element::kBfloat16}) {
    for (const Operator own : {Operator::kSum, Operator::kProd, Operator::kMin, Operator::kMax}) {
      if (gives({own, element}, left, right, results)) return Reduction{own, element};
    }
  }
  return std::nullopt;
}

}  // namespace

void name_reduction(MPI_Op op, MPI_Datatype type, Reduction reduction) {
  const std::lock_guard lock(operators_mutex);
  const size_t count = named_count.load(std::memory_order_relaxed);
  if (count == named_operators.size()) return;
  named_operators[count] = {op, type, reduction};
  named_count.store(count + 1, std::memory_order_release);
}

std::optional<Reduction> named_reduction(MPI_Op op, MPI_Datatype type) {
  for (size_t i = named_count.load(std::memory_order_acquire); i-- > 0;) {
    const KnownOperator& known = named_operators[i];
    if (known.op == op && known.type == type) return known.reduction;
  }
  return std::nullopt;
}

std::optional<Reduction> recognize(MPI_Op op, MPI_Datatype type) {
  constexpr size_t kMostTried = 64;
  const RondoTypeInfo info = info_of(type);
  if (info.size != sizeof(uint16_t) || !info.contiguous || info.true_begin != 0)
    return std::nullopt;
  std::unique_lock lock(operators_mutex);
  for (const KnownOperator& known : tried_operators) {
    if (known.op == op && known.type == type) return known.reduction;
  }
  lock.unlock();
  const std::optional<Reduction> reduction = try_operator(op, type);
  rondo_retain(op);
  rondo_retain(type);
  lock.lock();
  tried_operators.push_back({op, type, reduction});
  if (tried_operators.size() <= kMostTried) return reduction;
  const KnownOperator oldest = tried_operators.front();
  tried_operators.erase(tried_operators.begin());
  lock.unlock();
  rondo_release(oldest.op);
  rondo_release(oldest.type);
  return reduction;
}

}  // namespace rondo::mpi

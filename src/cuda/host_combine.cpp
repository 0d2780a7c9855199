#include "cuda/host_combine.h"

#include <cfenv>

#include "cuda/kernels/operators.h"

namespace rondo::cuda {
namespace {

using Bytes = unsigned char;

// The padding of a pair is neither read nor written.
template <class T>
void copy_members(void* to, const void* from, const T* /*type*/) {
  std::memcpy(to, from, sizeof(T));
}

template <class Value, class Index>
void copy_members(void* to, const void* from, const kernels::Pair<Value, Index>* /*type*/) {
  using Pair = kernels::Pair<Value, Index>;
  constexpr size_t kIndex = offsetof(Pair, index);
  std::memcpy(to, from, sizeof(Value));
  std::memcpy(static_cast<Bytes*>(to) + kIndex, static_cast<const Bytes*>(from) + kIndex,
              sizeof(Index));
}

template <Operator kOp, class T>
void combine(const Bytes* left, const Bytes* right, Bytes* out, size_t bytes) {
  const auto load = [](const Bytes* from) {
    T value{};
    copy_members(&value, from, &value);
    return value;
  };
  for (size_t at = 0; at < bytes; at += sizeof(T)) {
    T value = load(left + at);
    if constexpr (kOp != Operator::kCopy) {
      if (right != nullptr) value = kernels::apply<kOp>(value, load(right + at));
    }
    if constexpr (kernels::kMakesNans<kOp, T>) value = kernels::with_plain_nans(value);
    copy_members(out + at, &value, &value);
  }
}

}  // namespace

void combine_on_host(Reduction reduction, const void* left, const void* right, void* out,
                     size_t count) {
#define RONDO_ENTRY(op, element) combine<Operator::k##op, kernels::element>,
  static constexpr void (*kBodies[])(const Bytes*, const Bytes*, Bytes*,
                                     size_t) = {RONDO_COMBINE_KERNELS(RONDO_ENTRY)};
  // A program may have set another rounding, or have denormals flushed to zero; a GPU has not.
  std::fenv_t programs;
  std::fegetenv(&programs);
  std::fesetenv(FE_DFL_ENV);
  kBodies[static_cast<size_t>(kernel_for(reduction))](
      static_cast<const Bytes*>(left), static_cast<const Bytes*>(right), static_cast<Bytes*>(out),
      count * extent_of(reduction.element));
  std::fesetenv(&programs);
}

}  // namespace rondo::cuda

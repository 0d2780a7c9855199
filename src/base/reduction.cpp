#include "base/reduction.h"

#include <array>
#include <cstddef>

namespace rondo {
namespace {

constexpr size_t kOperators = static_cast<size_t>(Operator::kUser) + 1;
constexpr size_t kElements = static_cast<size_t>(Element::kUnsupported) + 1;
constexpr size_t kWidths = static_cast<size_t>(Element::kUint8);
using KernelTable = std::array<std::array<Kernel, kElements>, kOperators>;

constexpr KernelTable make_kernel_table() {
  KernelTable table{};
  for (auto& row : table) {
    for (Kernel& kernel : row) kernel = Kernel::kNone;
  }
#define RONDO_ENTRY(op, element)                                                          \
  table[static_cast<size_t>(Operator::k##op)][static_cast<size_t>(Element::k##element)] = \
      Kernel::k##op##element;
  RONDO_COMBINE_KERNELS(RONDO_ENTRY)
  // The signed integers come first, then the unsigned ones of the same widths.
  for (auto& row : table) {
    for (size_t width = 0; width < kWidths; ++width) {
      Kernel& without_sign = row[kWidths + width];
      if (without_sign == Kernel::kNone) without_sign = row[kWidths];
      if (row[width] == Kernel::kNone) row[width] = without_sign;
    }
  }
  return table;
}

}  // namespace

Kernel kernel_for(Reduction reduction) {
  static constexpr KernelTable kTable = make_kernel_table();
  return kTable[static_cast<size_t>(reduction.op)][static_cast<size_t>(reduction.element)];
}

const char* name_of(Kernel kernel) {
#define RONDO_KERNEL_NAME(op, element) RONDO_COMBINE_NAME(op, element),
#define RONDO_NAME_OF_SCRIPT(sync, data) RONDO_SCRIPT_NAME(sync, data),
  static constexpr const char* kNames[] = {RONDO_COMBINE_KERNELS(RONDO_KERNEL_NAME) "rondo_reshape",
                                           RONDO_SCRIPT_KERNELS(RONDO_NAME_OF_SCRIPT)};
  return kNames[static_cast<size_t>(kernel)];
}

const char* name_of(Operator op) {
#define RONDO_OPERATOR_NAME(name) #name,
  static constexpr const char* kNames[] = {RONDO_OPERATORS(RONDO_OPERATOR_NAME) "User"};
  return op <= Operator::kUser ? kNames[static_cast<size_t>(op)] : "?";
}

const char* name_of(Element element) {
#define RONDO_ELEMENT_NAME(name, extent) #name,
  static constexpr const char* kNames[] = {RONDO_ELEMENTS(RONDO_ELEMENT_NAME)};
  return element < Element::kUnsupported ? kNames[static_cast<size_t>(element)] : "another type";
}

unsigned extent_of(Element element) {
#define RONDO_EXTENT(name, extent) extent,
  static constexpr unsigned kExtents[] = {RONDO_ELEMENTS(RONDO_EXTENT)};
  return kExtents[static_cast<size_t>(element)];
}

}  // namespace rondo

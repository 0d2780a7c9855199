// A catalogue of ways to lay the same elements out in memory. Any two have the same type signature,
// so each rank and each buffer can have its own.
#pragma once

#include <string>
#include <vector>

#include "model/typemap.h"

namespace rondo::test {

// Derived shapes hold a multiple of this many elements.
constexpr int kShapeUnit = 12;

struct Shape {
  const char* name;
  // The type holds `unit` elements, or a number that divides it, all within its bounds.
  Type (*make)(const Type& element, int unit);
};

// The element itself; good for any unit.
const Shape& plain_shape();
const std::vector<Shape>& derived_shapes();
const Shape& shape_named(const std::string& name);

}  // namespace rondo::test

#include "model/shapes.h"

#include <stdexcept>

#include "model/random.h"

namespace rondo::test {
namespace {

// Pieces of 1, 0, 3 and 2 elements, shuffled, with uneven gaps and some before the origin.
std::vector<Piece> scattered_pieces(int unit, long scale) {
  const std::vector<int> lengths{1, 0, 3, 2};
  std::vector<Piece> pieces;
  for (const int slot : Random(unit).permutation(unit / 6 * lengths.size())) {
    const int length = lengths[pieces.size() % lengths.size()];
    pieces.push_back({length, ((4L * slot) + (slot % 2) - 5) * scale});
  }
  return pieces;
}

Type make_indexed_block(const Type& element, int unit) {
  std::vector<int> offsets = Random(unit).permutation(unit / 2);
  for (int& offset : offsets) offset = (3 * offset) + 1;
  return indexed_block(2, offsets, element);
}

Type make_struct(const Type& element, int unit) {
  const Type alternate = strided({unit / 2, 1, 2}, element);
  return structure({{element, unit / 6, (unit + 3) * element.extent()},
                    {alternate, 1, 2 * element.extent()},
                    {contiguous(unit / 6, element), 2, 2L * unit * element.extent()}});
}

// Successive columns interleave: the type's extent is one element.
Type make_transposed(const Type& element, int unit) {
  const Type column = resized(strided({unit / 4, 1, 4}, element), 0, element.extent());
  return resized(contiguous(4, column), 0, unit * element.extent());
}

Type make_nested(const Type& element, int unit) {
  const Type pair = indexed({{1, 2}, {1, 0}}, element);
  const Type row = resized(strided({3, 1, 2}, pair), 0, 16 * element.extent());
  return duplicate(byte_strided({unit / 12, 2, 35 * element.extent()}, row));
}

}  // namespace

const Shape& plain_shape() {
  static const Shape plain{"plain", [](const Type& element, int /*unit*/) { return element; }};
  return plain;
}

const std::vector<Shape>& derived_shapes() {
  static const std::vector<Shape> shapes{
      {"contiguous", [](const Type& e, int unit) { return contiguous(unit, e); }},
      {"vector",
       [](const Type& e, int unit) {
         return strided({unit / 3, 3, 5}, e);
       }},
      {"hvector",
       [](const Type& e, int unit) {
         return byte_strided({unit / 4, 4, 8 * e.extent()}, e);
       }},
      {"backward vector",
       [](const Type& e, int unit) {
         return strided({unit / 2, 2, -3}, e);
       }},
      {"backward hvector",
       [](const Type& e, int unit) {
         return byte_strided({unit, 1, -2 * e.extent()}, e);
       }},
      {"subarray",
       [](const Type& e, int unit) {
         return subarray({{(unit / 6) + 1, 1, unit / 6}, {3, 0, 2}, {5, 1, 3}}, MPI_ORDER_C, e);
       }},
      {"Fortran subarray",
       [](const Type& e, int unit) {
         return subarray({{(unit / 3) + 3, 2, unit / 3}, {4, 1, 3}}, MPI_ORDER_FORTRAN, e);
       }},
      {"darray",
       [](const Type& e, int unit) {
         return distributed_array({{2 * unit / 3, 2, 2, 1}, {5, 2, 2, 0}}, MPI_ORDER_C, e);
       }},
      {"indexed", [](const Type& e, int unit) { return indexed(scattered_pieces(unit, 1), e); }},
      {"hindexed",
       [](const Type& e, int unit) { return byte_indexed(scattered_pieces(unit, e.extent()), e); }},
      {"indexed block", make_indexed_block},
      {"struct", make_struct},
      {"resized", [](const Type& e, int) { return resized(e, -e.extent(), 3 * e.extent()); }},
      {"offset",
       [](const Type& e, int unit) {
         return indexed({{unit, 7}}, e);
       }},
      {"transposed", make_transposed},
      {"nested", make_nested},
  };
  return shapes;
}

const Shape& shape_named(const std::string& name) {
  for (const Shape& shape : derived_shapes()) {
    if (shape.name == name) return shape;
  }
  throw std::invalid_argument("no shape is named " + name);
}

}  // namespace rondo::test

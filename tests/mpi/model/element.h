// MPI's predefined datatypes, described by their fields.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <string>
#include <vector>

namespace rondo::test {

using Bytes = std::vector<std::uint8_t>;

// The groups by which the standard says which operators a type takes.
enum class Family : std::uint8_t {
  kInteger,
  kFortranInteger,
  kReal,
  kComplex,
  kLogical,
  kByte,
  kPair,
  kOpaque,
};

enum class Scalar : std::uint8_t { kSigned, kUnsigned, kFloat };

struct Field {
  Scalar scalar;
  int size;
  int offset;
};

struct Element {
  std::string name;
  MPI_Datatype handle;
  Family family;
  std::vector<Field> fields;
  int size;    // without padding
  int extent;  // with padding

  [[nodiscard]] bool is_long_double() const { return fields[0].size > 8; }
};

// Those that the MPI library has, and "record": a struct of a char, a double and a short.
const std::vector<Element>& elements();

// By MPI name, such as "MPI_FLOAT".
const Element& element_named(const std::string& name);

}  // namespace rondo::test

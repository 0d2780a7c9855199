#include "model/element.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>
#include <utility>

namespace rondo::test {
namespace {

constexpr Scalar kSigned = Scalar::kSigned;
constexpr Scalar kUnsigned = Scalar::kUnsigned;
constexpr Scalar kFloat = Scalar::kFloat;
constexpr Scalar kChar = std::numeric_limits<char>::is_signed ? kSigned : kUnsigned;

constexpr Field field(Scalar scalar, int size) { return {scalar, size, 0}; }

int round_up(int value, int step) { return (value + step - 1) / step * step; }

// Lays the fields out as a C compiler does.
Element make(const char* name, MPI_Datatype handle, Family family, std::vector<Field> fields) {
  int size = 0;
  int end = 0;
  int alignment = 1;
  for (Field& field : fields) {
    field.offset = round_up(end, field.size);
    end = field.offset + field.size;
    size += field.size;
    alignment = std::max(alignment, field.size);
  }
  return {name, handle, family, std::move(fields), size, round_up(end, alignment)};
}

Element record() {
  Element record = make("record", MPI_DATATYPE_NULL, Family::kOpaque,
                        {field(kSigned, 1), field(kFloat, 8), field(kSigned, 2)});
  const std::array<int, 3> lengths{1, 1, 1};
  const std::array<MPI_Aint, 3> offsets{0, record.fields[1].offset, record.fields[2].offset};
  const std::array<MPI_Datatype, 3> types{MPI_CHAR, MPI_DOUBLE, MPI_SHORT};
  MPI_Type_create_struct(3, lengths.data(), offsets.data(), types.data(), &record.handle);
  MPI_Type_commit(&record.handle);
  return record;
}

// Open MPI 5 has half precision even where it was built without the header that names it.
void add_half_precision(std::vector<Element>& table) {
  constexpr Field kHalf = field(kFloat, 2);
  auto* real = static_cast<MPI_Datatype>(dlsym(RTLD_DEFAULT, "ompi_mpi_short_float"));
  auto* complex = static_cast<MPI_Datatype>(dlsym(RTLD_DEFAULT, "ompi_mpi_c_short_float_complex"));
  int size = 0;
  if (real == nullptr || MPI_Type_size(real, &size) != MPI_SUCCESS || size != kHalf.size) return;
  table.push_back(make("MPIX_SHORT_FLOAT", real, Family::kReal, {kHalf}));
  table.push_back(make("MPIX_C_SHORT_FLOAT_COMPLEX", complex, Family::kComplex, {kHalf, kHalf}));
}

std::vector<Element> make_table() {
  constexpr Field kInt = field(kSigned, 4);
  constexpr Field kSingle = field(kFloat, 4);
  constexpr Field kDouble = field(kFloat, 8);
  constexpr Field kLongDouble = field(kFloat, sizeof(long double));
#define ELEMENT(type, family, ...) make(#type, type, Family::family, {__VA_ARGS__})
  std::vector<Element> table {
    ELEMENT(MPI_CHAR, kInteger, field(kChar, 1)),
        ELEMENT(MPI_SIGNED_CHAR, kInteger, field(kSigned, 1)),
        ELEMENT(MPI_UNSIGNED_CHAR, kInteger, field(kUnsigned, 1)),
        ELEMENT(MPI_SHORT, kInteger, field(kSigned, 2)),
        ELEMENT(MPI_UNSIGNED_SHORT, kInteger, field(kUnsigned, 2)),
        ELEMENT(MPI_INT, kInteger, kInt), ELEMENT(MPI_UNSIGNED, kInteger, field(kUnsigned, 4)),
        ELEMENT(MPI_LONG, kInteger, field(kSigned, 8)),
        ELEMENT(MPI_UNSIGNED_LONG, kInteger, field(kUnsigned, 8)),
        ELEMENT(MPI_LONG_LONG, kInteger, field(kSigned, 8)),
        ELEMENT(MPI_UNSIGNED_LONG_LONG, kInteger, field(kUnsigned, 8)),
        ELEMENT(MPI_INT8_T, kInteger, field(kSigned, 1)),
        ELEMENT(MPI_UINT8_T, kInteger, field(kUnsigned, 1)),
        ELEMENT(MPI_INT16_T, kInteger, field(kSigned, 2)),
        ELEMENT(MPI_UINT16_T, kInteger, field(kUnsigned, 2)),
        ELEMENT(MPI_INT32_T, kInteger, field(kSigned, 4)),
        ELEMENT(MPI_UINT32_T, kInteger, field(kUnsigned, 4)),
        ELEMENT(MPI_INT64_T, kInteger, field(kSigned, 8)),
        ELEMENT(MPI_UINT64_T, kInteger, field(kUnsigned, 8)),
        ELEMENT(MPI_AINT, kFortranInteger, field(kSigned, 8)),
        ELEMENT(MPI_OFFSET, kFortranInteger, field(kSigned, 8)),
        ELEMENT(MPI_COUNT, kFortranInteger, field(kSigned, 8)), ELEMENT(MPI_FLOAT, kReal, kSingle),
        ELEMENT(MPI_DOUBLE, kReal, kDouble), ELEMENT(MPI_LONG_DOUBLE, kReal, kLongDouble),
        ELEMENT(MPI_C_FLOAT_COMPLEX, kComplex, kSingle, kSingle),
        ELEMENT(MPI_C_DOUBLE_COMPLEX, kComplex, kDouble, kDouble),
        ELEMENT(MPI_C_LONG_DOUBLE_COMPLEX, kComplex, kLongDouble, kLongDouble),
        ELEMENT(MPI_CXX_FLOAT_COMPLEX, kComplex, kSingle, kSingle),
        ELEMENT(MPI_CXX_DOUBLE_COMPLEX, kComplex, kDouble, kDouble),
        ELEMENT(MPI_C_BOOL, kLogical, field(kUnsigned, 1)),
        ELEMENT(MPI_CXX_BOOL, kLogical, field(kUnsigned, 1)),
        ELEMENT(MPI_BYTE, kByte, field(kUnsigned, 1)), ELEMENT(MPI_FLOAT_INT, kPair, kSingle, kInt),
        ELEMENT(MPI_DOUBLE_INT, kPair, kDouble, kInt),
        ELEMENT(MPI_LONG_DOUBLE_INT, kPair, kLongDouble, kInt),
        ELEMENT(MPI_LONG_INT, kPair, field(kSigned, 8), kInt),
        ELEMENT(MPI_SHORT_INT, kPair, field(kSigned, 2), kInt),
        ELEMENT(MPI_2INT, kPair, kInt, kInt),
        ELEMENT(MPI_WCHAR, kOpaque, field(kUnsigned, sizeof(wchar_t))),
#if OMPI_HAVE_FORTRAN_INTEGER4
        ELEMENT(MPI_INTEGER, kFortranInteger, kInt),
        ELEMENT(MPI_INTEGER1, kFortranInteger, field(kSigned, 1)),
        ELEMENT(MPI_INTEGER2, kFortranInteger, field(kSigned, 2)),
        ELEMENT(MPI_INTEGER4, kFortranInteger, field(kSigned, 4)),
        ELEMENT(MPI_INTEGER8, kFortranInteger, field(kSigned, 8)),
        ELEMENT(MPI_REAL, kReal, kSingle), ELEMENT(MPI_REAL4, kReal, kSingle),
        ELEMENT(MPI_REAL8, kReal, kDouble), ELEMENT(MPI_DOUBLE_PRECISION, kReal, kDouble),
        ELEMENT(MPI_COMPLEX, kComplex, kSingle, kSingle),
        ELEMENT(MPI_COMPLEX8, kComplex, kSingle, kSingle),
        ELEMENT(MPI_COMPLEX16, kComplex, kDouble, kDouble),
        ELEMENT(MPI_DOUBLE_COMPLEX, kComplex, kDouble, kDouble),
        ELEMENT(MPI_LOGICAL, kLogical, field(kUnsigned, 4)),
        ELEMENT(MPI_LOGICAL1, kLogical, field(kUnsigned, 1)),
        ELEMENT(MPI_LOGICAL2, kLogical, field(kUnsigned, 2)),
        ELEMENT(MPI_LOGICAL4, kLogical, field(kUnsigned, 4)),
        ELEMENT(MPI_LOGICAL8, kLogical, field(kUnsigned, 8)),
        ELEMENT(MPI_2INTEGER, kPair, kInt, kInt), ELEMENT(MPI_2REAL, kPair, kSingle, kSingle),
        ELEMENT(MPI_2DOUBLE_PRECISION, kPair, kDouble, kDouble),
        ELEMENT(MPI_CHARACTER, kOpaque, field(kUnsigned, 1)),
#endif
        record(),
  };
#undef ELEMENT
  add_half_precision(table);
  return table;
}

}  // namespace

const std::vector<Element>& elements() {
  static const std::vector<Element> table = make_table();
  return table;
}

const Element& element_named(const std::string& name) {
  for (const Element& element : elements()) {
    if (element.name == name) return element;
  }
  throw std::invalid_argument("no element is named " + name);
}

}  // namespace rondo::test

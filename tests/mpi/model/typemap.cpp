#include "model/typemap.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace rondo::test {
namespace {

void add_run(Typemap& map, Typemap::Run run) {
  map.size += run.length;
  if (!map.runs.empty() && map.runs.back().offset + map.runs.back().length == run.offset) {
    map.runs.back().length += run.length;
  } else {
    map.runs.push_back(run);
  }
}

bool is_dense(const Typemap& map) { return map.runs.size() == 1 && map.size == map.extent(); }

int typemap_key() {
  static const int key = [] {
    int created = MPI_KEYVAL_INVALID;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &created, nullptr);
    return created;
  }();
  return key;
}

Typemap map_strides(Strides strides, long unit, const Type& part) {
  Typemap map;
  for (int i = 0; i < strides.count; ++i) {
    map.append(part.map(), i * strides.stride * unit, strides.length);
  }
  return map;
}

Typemap map_pieces(const std::vector<Piece>& pieces, long unit, const Type& part) {
  Typemap map;
  for (const Piece& piece : pieces) map.append(part.map(), piece.offset * unit, piece.length);
  return map;
}

// The indices that are selected along one dimension of an array.
struct Selection {
  int size;
  std::vector<int> indices;
};

Typemap map_array(std::vector<Selection> dimensions, int order, const Type& part) {
  if (order == MPI_ORDER_C) std::reverse(dimensions.begin(), dimensions.end());
  Typemap inner = part.map();
  for (const Selection& dimension : dimensions) {
    Typemap outer;
    for (const int index : dimension.indices) outer.append(inner, index * inner.extent());
    outer.lower = 0;
    outer.upper = dimension.size * inner.extent();
    inner = std::move(outer);
  }
  return inner;
}

// One member of each row, as the array that MPI's constructors take.
template <class T, class Row, class Value>
std::vector<T> column(const std::vector<Row>& rows, Value Row::*member) {
  std::vector<T> values;
  values.reserve(rows.size());
  for (const Row& row : rows) values.push_back(static_cast<T>(row.*member));
  return values;
}

}  // namespace

Typemap::Typemap(const Element& element) : upper(element.extent) {
  for (const Field& field : element.fields) add_run(*this, {field.offset, field.size});
}

void Typemap::append(const Typemap& part, long offset, long count) {
  if (count == 0) return;
  const long first = offset + part.lower;
  const long end = first + (count * part.extent());
  lower = runs.empty() ? first : std::min(lower, first);
  upper = runs.empty() ? end : std::max(upper, end);
  for (long i = 0; i < count; ++i) {
    for (const Run& run : part.runs) {
      add_run(*this, {offset + (i * part.extent()) + run.offset, run.length});
    }
  }
}

Bytes Typemap::pack(const std::uint8_t* buffer, long count) const {
  Bytes packed;
  for (long i = 0; i < count; ++i) {
    for (const Run& run : runs) {
      const std::uint8_t* start = buffer + (i * extent()) + run.offset;
      packed.insert(packed.end(), start, start + run.length);
    }
  }
  return packed;
}

void Typemap::unpack(const Bytes& packed, std::uint8_t* buffer) const {
  if (is_dense(*this)) {
    std::copy(packed.begin(), packed.end(), buffer + runs[0].offset);
    return;
  }
  for (std::size_t done = 0; done < packed.size(); buffer += extent()) {
    for (const Run& run : runs) {
      std::memcpy(buffer + run.offset, &packed[done], run.length);
      done += run.length;
    }
  }
}

Type::Type(const Element& element)
    : map_(std::make_shared<Typemap>(element)),
      handle_(std::make_shared<MPI_Datatype>(element.handle)) {}

Type::Type(MPI_Datatype derived, Typemap map)
    : map_(std::make_shared<Typemap>(std::move(map))),
      handle_(new MPI_Datatype(derived), [](MPI_Datatype* handle) {
        MPI_Type_free(handle);
        delete handle;
      }) {
  MPI_Type_commit(handle_.get());
  MPI_Type_set_attr(*handle_, typemap_key(), map_.get());
}

const Typemap& Type::typemap_of(MPI_Datatype derived) {
  void* map = nullptr;
  int found = 0;
  MPI_Type_get_attr(derived, typemap_key(), static_cast<void*>(&map), &found);
  if (found == 0) throw std::logic_error("an operator was given a datatype that is not the user's");
  return *static_cast<const Typemap*>(map);
}

Type contiguous(int count, const Type& part) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(count, part.handle(), &handle);
  return {handle, map_pieces({{count, 0}}, 0, part)};
}

Type strided(Strides strides, const Type& part) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_vector(strides.count, strides.length, static_cast<int>(strides.stride), part.handle(),
                  &handle);
  return {handle, map_strides(strides, part.extent(), part)};
}

Type byte_strided(Strides strides, const Type& part) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_create_hvector(strides.count, strides.length, strides.stride, part.handle(), &handle);
  return {handle, map_strides(strides, 1, part)};
}

Type indexed(const std::vector<Piece>& pieces, const Type& part) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_indexed(static_cast<int>(pieces.size()), column<int>(pieces, &Piece::length).data(),
                   column<int>(pieces, &Piece::offset).data(), part.handle(), &handle);
  return {handle, map_pieces(pieces, part.extent(), part)};
}

Type byte_indexed(const std::vector<Piece>& pieces, const Type& part) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed(static_cast<int>(pieces.size()),
                           column<int>(pieces, &Piece::length).data(),
                           column<MPI_Aint>(pieces, &Piece::offset).data(), part.handle(), &handle);
  return {handle, map_pieces(pieces, 1, part)};
}

Type indexed_block(int length, const std::vector<int>& offsets, const Type& part) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_create_indexed_block(static_cast<int>(offsets.size()), length, offsets.data(),
                                part.handle(), &handle);
  Typemap map;
  for (const int offset : offsets) map.append(part.map(), offset * part.extent(), length);
  return {handle, map};
}

Type structure(const std::vector<Member>& members) {
  Typemap map;
  std::vector<MPI_Datatype> types;
  for (const Member& member : members) {
    map.append(member.type.map(), member.offset, member.length);
    types.push_back(member.type.handle());
  }
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(static_cast<int>(members.size()),
                         column<int>(members, &Member::length).data(),
                         column<MPI_Aint>(members, &Member::offset).data(), types.data(), &handle);
  return {handle, map};
}

Type resized(const Type& part, long lower, long extent) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(part.handle(), lower, extent, &handle);
  Typemap map = part.map();
  map.lower = lower;
  map.upper = lower + extent;
  return {handle, map};
}

Type duplicate(const Type& part) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_dup(part.handle(), &handle);
  return {handle, part.map()};
}

Type subarray(const std::vector<Range>& ranges, int order, const Type& part) {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(
      static_cast<int>(ranges.size()), column<int>(ranges, &Range::size).data(),
      column<int>(ranges, &Range::length).data(), column<int>(ranges, &Range::start).data(), order,
      part.handle(), &handle);
  std::vector<Selection> dimensions;
  for (const Range& range : ranges) {
    std::vector<int> indices(range.length);
    std::iota(indices.begin(), indices.end(), range.start);
    dimensions.push_back({range.size, indices});
  }
  return {handle, map_array(dimensions, order, part)};
}

Type distributed_array(const std::vector<Cycle>& cycles, int order, const Type& part) {
  int processes = 1;
  int process = 0;
  std::vector<Selection> dimensions;
  for (const Cycle& cycle : cycles) {
    processes *= cycle.processes;
    process = (process * cycle.processes) + cycle.process;
    std::vector<int> indices;
    for (int i = 0; i < cycle.size; ++i) {
      if (i / cycle.block % cycle.processes == cycle.process) indices.push_back(i);
    }
    dimensions.push_back({cycle.size, indices});
  }
  const std::vector<int> kinds(cycles.size(), MPI_DISTRIBUTE_CYCLIC);
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_create_darray(
      processes, process, static_cast<int>(cycles.size()), column<int>(cycles, &Cycle::size).data(),
      kinds.data(), column<int>(cycles, &Cycle::block).data(),
      column<int>(cycles, &Cycle::processes).data(), order, part.handle(), &handle);
  return {handle, map_array(dimensions, order, part)};
}

}  // namespace rondo::test

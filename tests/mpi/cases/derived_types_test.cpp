// Derived datatypes: every constructor, in every collective, and different on every rank.

#include <gtest/gtest.h>
#include <malloc.h>

#include <numeric>

#include "harness/check.h"

namespace rondo::test {
namespace {

const Element& some_element(std::size_t turn) {
  const std::array names{"MPI_FLOAT",     "MPI_BYTE", "MPI_DOUBLE",          "MPI_SHORT",
                         "MPI_SHORT_INT", "record",   "MPI_C_DOUBLE_COMPLEX"};
  return element_named(names[turn % names.size()]);
}

// Every collective that moves data without reducing it, with derived types on all ranks.
std::vector<Call> derived_calls(const std::vector<Choices>& choices, int unit = kShapeUnit) {
  std::vector<Call> calls;
  for (Call call : all_calls()) {
    if (call.collective->reduces()) continue;
    call.element = &some_element(calls.size());
    call.count = 3;
    call.unit = unit;
    call.choices = choices;
    use_derived_shapes(call, static_cast<int>(calls.size()));
    calls.push_back(call);
  }
  return calls;
}

// Every rank sends to every other, so each call covers ranks squared pairs of shapes.
TEST(DerivedTypes, FromEveryShapeToEveryShape) {
  const Communicator communicator = Communicator::everyone();
  std::vector<const Shape*> shapes{&plain_shape()};
  for (const Shape& shape : derived_shapes()) shapes.push_back(&shape);
  Call call("Alltoall", Form::kBlocking, 2);
  call.unit = 3 * kShapeUnit;
  call.choices.resize(world_size());
  for (std::size_t from = 0; from < shapes.size(); from += world_size()) {
    for (std::size_t to = 0; to < shapes.size(); to += world_size()) {
      for (int rank = 0; rank < world_size(); ++rank) {
        call.choices[rank].send.shape = shapes[(from + rank) % shapes.size()];
        call.choices[rank].receive.shape = shapes[(to + rank) % shapes.size()];
      }
      for (int repeat = 0; repeat < 2; ++repeat) {
        call.element = &some_element(++call.seed);
        check(call, communicator);
      }
    }
  }
}

TEST(DerivedTypes, InEveryCollective) { check_each(derived_calls({Choices{}})); }

TEST(DerivedTypes, OfManyPieces) {
  std::vector<Call> calls;
  for (const Call& call : derived_calls({Choices{}}, 301 * kShapeUnit)) {
    if (call.form == Form::kBlocking) calls.push_back(call);
  }
  check_each(calls);
}

TEST(DerivedTypes, MisalignedAndThroughScratch) {
  check_each(derived_calls(
      {{{Memory::kAsync, 1}, {Memory::kDevice, 6}}, {{Memory::kDevice, 4}, {Memory::kAsync, 3}}}));
}

TEST(DerivedTypes, Staged) { check_each(derived_calls({Choices{}, all_in(Memory::kHost)})); }

TEST(DerivedTypes, StridedOnOneRankAndPlainOnTheOthers) {
  std::vector<Call> calls = derived_calls({Choices{}});
  const Placement strided{Memory::kDevice, 0, &shape_named("vector")};
  for (Call& call : calls) {
    call.choices.assign(world_size(), Choices{});
    call.choices[call.seed / 2 % world_size()] = {strided, strided};
  }
  check_each(calls);
}

TEST(DerivedTypes, FromBottom) {
  std::vector<Choices> choices(3);
  choices[0].send.from_bottom = true;
  choices[1].receive.from_bottom = true;
  choices[2].send.from_bottom = choices[2].receive.from_bottom = true;
  check_each(derived_calls(choices));
}

// Broadcasts one struct of three arrays, each in an allocation of its own.
Meter broadcast_scattered_arrays(const std::array<Memory, 3>& memories) {
  constexpr int kWords = 1000;
  const Communicator communicator = Communicator::everyone();
  const int root = communicator.size() - 1;
  const Type word(element_named("MPI_INT"));
  const auto words_of = [](int rank, int array) {
    std::vector<int> words(kWords + 2);
    std::iota(words.begin(), words.end(), ((rank * 3) + array) * 2 * kWords);
    return words;
  };
  std::vector<std::unique_ptr<Allocation>> arrays;
  std::vector<Member> members;
  for (int i = 0; i < 3; ++i) {
    arrays.push_back(std::make_unique<Allocation>(3 * kMiB, memories[i]));
    upload(arrays[i]->data(), words_of(communicator.rank(), i));
    MPI_Aint address = 0;
    must(MPI_Get_address(arrays[i]->data() + sizeof(int), &address));
    members.push_back({word, kWords, address});
  }
  Meter meter;
  must(MPI_Bcast(MPI_BOTTOM, 1, structure(members).handle(), root, communicator.handle()));
  meter.stop();
  for (int i = 0; i < 3; ++i) {
    std::vector<int> expected = words_of(root, i);
    expected.front() = words_of(communicator.rank(), i).front();
    expected.back() = words_of(communicator.rank(), i).back();
    EXPECT_TRUE(download<int>(arrays[i]->data(), expected.size()) == expected) << "array " << i;
  }
  return meter;
}

TEST(DerivedTypes, FromBottomOverSeveralAllocations) {
  constexpr Memory kDevice = Memory::kDevice;
  expect_kernel_calls(broadcast_scattered_arrays({kDevice, kDevice, kDevice}), 1);
  expect_kernel_calls(broadcast_scattered_arrays({kDevice, Memory::kAsync, Memory::kManaged}), 1);
  expect_count(broadcast_scattered_arrays({kDevice, Memory::kHost, kDevice}), "fallback_mixed", 1);
  expect_count(broadcast_scattered_arrays({Memory::kHost, kDevice, kDevice}), "fallback_mixed", 1);
}

TEST(DerivedTypes, FreedWhileTheRequestIsPending) {
  for (const char* name : {"Allgather", "Alltoallw"}) {
    for (const Form form : {Form::kNonblocking, Form::kPersistent}) {
      Call call(name, form, 5);
      use_derived_shapes(call, 1);
      Trial trial(call, Communicator::everyone());
      const Meter meter;
      form == Form::kPersistent ? trial.initialize() : trial.start();
      trial.free_types();
      const Type usurper = strided({7, 1, 9}, Type(*call.element));  // may take a freed address
      if (form == Form::kPersistent) trial.start();
      trial.wait();
      trial.verify();
      expect_kernel_calls(meter, 1);
    }
  }
}

TEST(DerivedTypes, AreFlattenedOnceAndDroppedWithTheType) {
  const Placement nested{Memory::kDevice, 0, &shape_named("nested")};
  Call call("Allgather");
  call.unit = kShapeUnit;
  call.choices = {{{}, nested}};
  const Meter meter;
  {
    Trial trial(call, Communicator::everyone());
    for (int round = 0; round < 3; ++round) trial.start();
    trial.verify();
    expect_count(meter, "layouts_built", 1);
    expect_count(meter, "layouts_freed", 0);
  }
  expect_count(meter, "layouts_freed", 1);
  expect_kernel_calls(meter, 3);
}

long heap_in_use() {
  const auto heap = mallinfo2();
  return static_cast<long>(heap.uordblks + heap.hblkhd);
}

TEST(DerivedTypes, ARegularTypeTakesNoMemoryForEachPiece) {
  constexpr int kPieces = 1 << 20;
  const Communicator communicator = Communicator::everyone();
  const Allocation buffer(2 * kPieces);
  upload(buffer.data(), Bytes(buffer.size(), static_cast<std::uint8_t>(communicator.rank() + 1)));
  for (const int pieces : {kPieces / 256, kPieces}) {
    MPI_Datatype alternate = MPI_DATATYPE_NULL;
    must(MPI_Type_vector(pieces, 1, 2, MPI_BYTE, &alternate));
    must(MPI_Type_commit(&alternate));
    const Meter meter;
    const long before = heap_in_use();
    must(MPI_Bcast(buffer.data(), 1, alternate, 0, communicator.handle()));
    if (pieces == kPieces) {
      EXPECT_LT(heap_in_use() - before, kPieces);
    }
    expect_kernel_calls(meter, 1);
    must(MPI_Type_free(&alternate));
  }
  Bytes expected(buffer.size(), static_cast<std::uint8_t>(communicator.rank() + 1));
  for (std::size_t i = 0; i < expected.size(); i += 2) expected[i] = 1;
  EXPECT_TRUE(buffer.read(buffer.data(), buffer.size()) == expected);
}

}  // namespace
}  // namespace rondo::test

// A call's arguments, rewritten to name the host images of its device buffers. Counts and the sizes
// of types stay as they are, so Open MPI cuts the message just as it does on ranks that do not
// stage.
#pragma once

#include "mpi/buffer_view.h"

namespace rondo::mpi {

class StagedArguments {
 public:
  StagedArguments(const RondoArguments& original, Communicator& communicator,
                  const engine::Call& call, const engine::Images& images);
  ~StagedArguments();
  StagedArguments(const StagedArguments&) = delete;
  StagedArguments& operator=(const StagedArguments&) = delete;

  const RondoArguments& arguments() const { return arguments_; }
  // Around each run of the collective.
  void before();
  void after();

 private:
  struct Buffer {
    NumberArray counts;
    NumberArray displacements;
    std::vector<MPI_Datatype> types;
    // An operator needs its elements laid out as their type says, so an image of a type with gaps
    // is unpacked once more, on the host.
    std::unique_ptr<std::byte[]> mirror;
    std::byte* image = nullptr;
    uint64_t elements = 0;
    std::shared_ptr<engine::Datatype> type;
  };

  void stage_operands(engine::Side side, uint64_t bytes);
  void stage_blocks(engine::Side side, const BufferView& view);
  MPI_Datatype bytes_type(uint64_t bytes, uint64_t displacement);
  void copy_mirror(engine::Side side, bool to_mirror);

  RondoArguments arguments_;
  std::array<Buffer, engine::kSides> buffers_;
  std::vector<MPI_Datatype> own_types_;
};

}  // namespace rondo::mpi

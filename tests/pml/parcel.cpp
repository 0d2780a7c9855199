#include "parcel.h"

#include <algorithm>
#include <cstring>

#include "harness/job.h"
#include "model/random.h"

namespace rondo::test {
namespace {

constexpr long kGuardBytes = 256;
constexpr std::uint8_t kGuardByte = 0xa5;

Type type_for(const ParcelSpec& spec) {
  if (spec.shape == nullptr) return Type(element_named("MPI_BYTE"));
  return spec.shape->make(Type(element_named("MPI_INT")), kShapeUnit);
}

}  // namespace

Bytes contents_of(std::uint64_t name, long bytes) {
  Bytes contents(bytes);
  for (long at = 0; at < bytes; at += sizeof(name)) {
    const std::uint64_t word = mix(name, at);
    std::memcpy(&contents[at], &word, std::min<long>(sizeof(word), bytes - at));
  }
  return contents;
}

Parcel::Parcel(const ParcelSpec& spec, std::uint64_t name)
    : bytes_(spec.bytes),
      type_(type_for(spec)),
      count_(static_cast<int>(bytes_ / type_.map().size)) {
  long lowest = 0;
  long highest = 0;
  for (const Typemap::Run& run : type_.map().runs) {
    lowest = std::min(lowest, run.offset);
    highest = std::max(highest, run.offset + run.length);
  }
  origin_ = kGuardBytes + spec.misalignment - lowest;
  image_bytes_ = origin_ + (count_ * type_.extent()) + highest + kGuardBytes;
  allocation_ = borrow(image_bytes_, spec.memory);
  start_ = allocation_->room_for(image_bytes_);
  fill(name);
}

Bytes Parcel::image_with(const Bytes& packed) const {
  Bytes image(image_bytes_, kGuardByte);
  type_.map().unpack(packed, &image[origin_]);
  return image;
}

void Parcel::fill(std::uint64_t name) {
  allocation_->write(start_, image_with(contents_of(name, name != 0 ? bytes_ : 0)));
}

bool Parcel::holds(std::uint64_t name, long bytes) const {
  Bytes packed = contents_of(name, bytes);
  packed.resize(bytes_, kGuardByte);
  return allocation_->read(start_, image_bytes_) == image_with(packed);
}

bool Parcel::has_intact_guards() const {
  Bytes found = allocation_->read(start_, image_bytes_);
  type_.map().unpack(Bytes(bytes_, kGuardByte), &found[origin_]);
  return found == Bytes(image_bytes_, kGuardByte);
}

void Parcel::isend(int peer, int tag, MPI_Request* request, MPI_Comm comm) const {
  must(MPI_Isend(data(), count(), type(), peer, tag, comm, request), "MPI_Isend");
}

void Parcel::irecv(int peer, int tag, MPI_Request* request, MPI_Comm comm) const {
  must(MPI_Irecv(data(), count(), type(), peer, tag, comm, request), "MPI_Irecv");
}

void Parcel::send(int peer, int tag, MPI_Comm comm) const {
  must(MPI_Send(data(), count(), type(), peer, tag, comm), "MPI_Send");
}

MPI_Status Parcel::receive(int peer, int tag, MPI_Comm comm) const {
  MPI_Status status;
  must(MPI_Recv(data(), count(), type(), peer, tag, comm, &status), "MPI_Recv");
  return status;
}

long bytes_in(const MPI_Status& status) {
  int bytes = 0;
  must(MPI_Get_count(&status, MPI_BYTE, &bytes));
  return bytes;
}

int error_class_of(int code) {
  int its_class = 0;
  must(MPI_Error_class(code, &its_class));
  return its_class;
}

int next_rank() { return (world_rank() + 1) % world_size(); }
int previous_rank() { return (world_rank() + world_size() - 1) % world_size(); }

}  // namespace rondo::test

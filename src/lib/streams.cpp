#include "lib/streams.h"

#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <utility>

#include "cuda/driver.h"
#include "lib/errors.h"

namespace rondo::lib {
namespace {

// MPI_Comm_dup gives no chance to set kernels up, so a duplicate's calls are blocking ones.
int copy_attribute(MPI_Comm /*comm*/, int /*key*/, void* /*state*/, void* in, void* out,
                   int* is_copied) {
  const auto& original = *static_cast<const StreamCommunicator*>(in);
  auto* const copy = new (std::nothrow) StreamCommunicator{original.given, original.stream};
  *static_cast<void**>(out) = copy;
  *is_copied = copy != nullptr ? 1 : 0;
  return copy != nullptr ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

int delete_attribute(MPI_Comm /*comm*/, int /*key*/, void* value, void* /*state*/) {
  const std::unique_ptr<StreamCommunicator> state(static_cast<StreamCommunicator*>(value));
  if (state->queue != nullptr) component()->close(state->queue);
  return MPI_SUCCESS;
}

int attribute_key() {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(copy_attribute, delete_attribute, &made, nullptr);
    return made;
  }();
  return key;
}

std::optional<std::string> info_value(MPI_Info info, const char* key) {
  std::array<char, MPI_MAX_INFO_VAL + 1> text{};
  int found = 0;
  if (info != MPI_INFO_NULL) PMPI_Info_get(info, key, MPI_MAX_INFO_VAL, text.data(), &found);
  return found != 0 ? std::optional<std::string>(text.data()) : std::nullopt;
}

// Two digits for each byte, in the order of memory.
CUstream stream_from_hex(const std::string& text) {
  constexpr const char* kCause =
      "the info key \"value\" must be a cudaStream_t, set by MPIX_Info_set_hex";
  std::array<uint8_t, sizeof(void*)> bytes{};
  require(text.size() == 2 * bytes.size(), MPI_ERR_INFO_VALUE, kCause);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* const digits = &text[2 * i];
    require(std::from_chars(digits, digits + 2, bytes[i], 16).ptr == digits + 2, MPI_ERR_INFO_VALUE,
            kCause);
  }
  CUstream stream = nullptr;
  std::memcpy(static_cast<void*>(&stream), bytes.data(), bytes.size());
  return stream;
}

RondoStream stream_from(MPI_Info info) {
  const std::optional<std::string> type = info_value(info, "type");
  if (!type) return {};
  if (*type != "cudaStream_t") {
    throw Refusal(MPI_ERR_INFO_VALUE,
                  "the info key \"type\" is \"" + *type + "\", and only cudaStream_t is known");
  }
  RondoStream stream{nullptr, stream_from_hex(info_value(info, "value").value_or(""))};
  require(cuda::find_driver() != nullptr, MPI_ERR_OTHER, "there is no CUDA driver");
  const CUresult result = cuda::driver().cuStreamGetCtx(stream.handle, &stream.context);
  if (result != CUDA_SUCCESS) {
    throw Refusal(MPI_ERR_INFO_VALUE,
                  "the stream has no context; a default stream needs cudaSetDevice first (" +
                      cuda::describe("cuStreamGetCtx", result) + ")");
  }
  return stream;
}

}  // namespace

StreamCommunicator* StreamCommunicator::of(MPI_Comm comm) {
  require(comm != MPI_COMM_NULL, MPI_ERR_COMM, "the communicator is MPI_COMM_NULL");
  void* value = nullptr;
  int found = 0;
  PMPI_Comm_get_attr(comm, attribute_key(), static_cast<void*>(&value), &found);
  return found != 0 ? static_cast<StreamCommunicator*>(value) : nullptr;
}

const char* StreamCommunicator::why_not_kernels() const {
  if (queue != nullptr) return component()->why_not_kernels(queue);
  return "Rondo's component is not loaded, or the communicator is a duplicate";
}

}  // namespace rondo::lib

using rondo::lib::guarded;
using rondo::lib::require;
using rondo::lib::StreamCommunicator;

int MPIX_Info_set_hex(MPI_Info info, const char* key, const void* value, int value_size) {
  return guarded(__func__, MPI_COMM_NULL, [&] {
    require(value != nullptr && value_size > 0 && value_size <= (MPI_MAX_INFO_VAL - 1) / 2,
            MPI_ERR_INFO_VALUE, "the value is missing, or too long for an info object");
    std::string text;
    for (int i = 0; i < value_size; ++i) {
      const uint8_t byte = static_cast<const uint8_t*>(value)[i];
      text += {"0123456789ABCDEF"[byte / 16], "0123456789ABCDEF"[byte % 16]};
    }
    return PMPI_Info_set(info, key, text.c_str());
  });
}

int MPIX_Stream_create(MPI_Info info, MPIX_Stream* stream) {
  return guarded(__func__, MPI_COMM_NULL, [&] {
    require(stream != nullptr, MPI_ERR_ARG, "there is no place for the stream");
    *stream = new RondoStream(rondo::lib::stream_from(info));
    return MPI_SUCCESS;
  });
}

int MPIX_Stream_free(MPIX_Stream* stream) {
  return guarded(__func__, MPI_COMM_NULL, [&] {
    require(stream != nullptr && *stream != MPIX_STREAM_NULL, MPI_ERR_ARG, "there is no stream");
    delete std::exchange(*stream, MPIX_STREAM_NULL);
    return MPI_SUCCESS;
  });
}

int MPIX_Stream_comm_create(MPI_Comm comm, MPIX_Stream stream, MPI_Comm* newcomm) {
  return guarded(__func__, comm, [&] {
    if (const int code = PMPI_Comm_dup(comm, newcomm); code != MPI_SUCCESS) return code;
    auto state = std::make_unique<StreamCommunicator>(
        StreamCommunicator{stream, stream != MPIX_STREAM_NULL ? *stream : RondoStream{}});
    if (const auto* component = rondo::lib::component())
      state->queue = component->open(*newcomm, state->stream.context, state->stream.handle);
    return PMPI_Comm_set_attr(*newcomm, rondo::lib::attribute_key(), state.release());
  });
}

int MPIX_Comm_get_stream(MPI_Comm comm, int idx, MPIX_Stream* stream) {
  return guarded(__func__, comm, [&] {
    require(stream != nullptr, MPI_ERR_ARG, "there is no place for the stream");
    const StreamCommunicator* const state = StreamCommunicator::of(comm);
    *stream = state != nullptr && idx == 0 ? state->given : MPIX_STREAM_NULL;
    return MPI_SUCCESS;
  });
}

int Rondo_Comm_can_capture(MPI_Comm comm, int* flag) {
  return guarded(__func__, comm, [&] {
    require(flag != nullptr, MPI_ERR_ARG, "there is no place for the flag");
    const StreamCommunicator* const state = StreamCommunicator::of(comm);
    *flag = state != nullptr && state->why_not_kernels() == nullptr ? 1 : 0;
    return MPI_SUCCESS;
  });
}

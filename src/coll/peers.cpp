#include "coll/peers.h"

#include "coll/status.h"

namespace rondo::coll {

void Everyone::start_or(Span<uint64_t> words, bool blocking) {
  if (blocking) return check(rondo_or_words(module_, words.data(), static_cast<int>(words.size())));
  RondoArguments arguments{};
  arguments.collective = kRondoAllreduce;
  arguments.form = kRondoNonblocking;
  arguments.send.base = MPI_IN_PLACE;
  arguments.receive.base = words.data();
  arguments.receive.count = static_cast<int>(words.size());
  arguments.receive.type = MPI_UINT64_T;
  arguments.op = MPI_BOR;
  MPI_Request request = MPI_REQUEST_NULL;
  check(rondo_call_previous(module_, &arguments, &request));
  pending_.push_back(request);
}

void Everyone::start_swap(Span<const int> ranks, Span<const uint64_t> mine, uint64_t* theirs,
                          size_t row) {
  for (size_t i = 0; i < ranks.size(); ++i) {
    MPI_Request request = MPI_REQUEST_NULL;
    check(rondo_receive_words(module_, ranks[i], theirs + i * row, row, &request));
    pending_.push_back(request);
    check(rondo_send_words(module_, ranks[i], mine.data(), mine.size(), &request));
    pending_.push_back(request);
  }
}

bool Everyone::test() {
  while (!pending_.empty()) {
    int error = MPI_SUCCESS;
    if (!rondo_request_finish(&pending_.back(), &error)) return false;
    pending_.pop_back();
    check(error);
  }
  return true;
}

}  // namespace rondo::coll

// Messages of Rondo's own that are under way. Throws Error.
#pragma once

#include <vector>

#include "coll/glue.h"
#include "mpi/error_codes.h"

namespace rondo::coll {

class Requests {
 public:
  void send(RondoEnvelope to, const void* data, size_t count, MPI_Datatype type) {
    MPI_Request request = MPI_REQUEST_NULL;
    mpi::check(rondo_send(to, data, count, type, &request));
    pending_.push_back(request);
  }

  void receive(RondoEnvelope from, void* data, size_t count, MPI_Datatype type) {
    MPI_Request request = MPI_REQUEST_NULL;
    mpi::check(rondo_receive(from, data, count, type, &request));
    pending_.push_back(request);
  }

  // Whether all are complete. It does not drive progress.
  bool test() {
    while (!pending_.empty()) {
      int error = MPI_SUCCESS;
      if (!rondo_request_finish(&pending_.back(), &error)) return false;
      pending_.pop_back();
      mpi::check(error);
    }
    return true;
  }

 private:
  std::vector<MPI_Request> pending_;
};

}  // namespace rondo::coll

// What all ranks of a legal call have in common.
#pragma once

#include <array>
#include <string>

#include "base/collective.h"
#include "base/reduction.h"

namespace rondo::engine {

struct Signature {
  uint64_t bytes = 0;   // 0 where the collective has no shared size
  uint64_t blocks = 0;  // a digest of their sizes, where all ranks give the same vector of counts
  int32_t root = 0;
  Collective collective = Collective::kBarrier;
  Form form = Form::kBlocking;
  Reduction reduction;
  // The reduction is what this rank takes a user's operator for. Other ranks need not agree.
  bool is_recognized = false;
  std::array<uint8_t, 7> unused{};  // so that no byte is left to chance

  Reduction as_given() const {
    return is_recognized ? Reduction{Operator::kUser, Element::kUnsupported} : reduction;
  }
};

bool operator==(const Signature& a, const Signature& b);
uint64_t digest_of(const Signature& call);

// "allreduce of 8 bytes with Sum on Float". It is safe on a signature that is corrupt.
std::string describe(const Signature& call);
std::string describe_difference(const Signature& call, int rank, const Signature& other_call,
                                int other_rank);

}  // namespace rondo::engine

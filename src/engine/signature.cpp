#include "engine/signature.h"

#include "base/random.h"

namespace rondo::engine {

bool operator==(const Signature& a, const Signature& b) {
  return a.bytes == b.bytes && a.blocks == b.blocks && a.root == b.root &&
         a.collective == b.collective && a.form == b.form && a.as_given().op == b.as_given().op &&
         a.as_given().element == b.as_given().element;
}

uint64_t digest_of(const Signature& call) {
  return rondo::digest_of({call.bytes, call.blocks, static_cast<uint64_t>(call.root),
                           static_cast<uint64_t>(call.collective), static_cast<uint64_t>(call.form),
                           static_cast<uint64_t>(call.as_given().op),
                           static_cast<uint64_t>(call.as_given().element)});
}

std::string describe(const Signature& call) {
  if (call.collective >= Collective::kEnd) return "nothing known";
  const CollectiveTraits& traits = traits_of(call.collective);
  std::string text = std::string(call.form == Form::kNonblocking ? "i" : "") + traits.name +
                     (call.form == Form::kPersistent ? "_init" : "");
  if (call.bytes != 0) text += " of " + std::to_string(call.bytes) + " bytes";
  if (call.as_given().op == Operator::kUser) {
    text += " with a user's operator";
  } else if (call.as_given().op != Operator::kCopy) {
    text += std::string(" with ") + name_of(call.as_given().op) + " on " +
            name_of(call.as_given().element);
  }
  if (traits.rooted()) text += " with root " + std::to_string(call.root);
  return text;
}

std::string describe_difference(const Signature& call, int rank, const Signature& other_call,
                                int other_rank) {
  const std::string first = describe(call);
  const std::string second = describe(other_call);
  return "rank " + std::to_string(rank) + " called " + first + ", but rank " +
         std::to_string(other_rank) +
         (first == second ? " divided them by other counts" : " called " + second);
}

}  // namespace rondo::engine

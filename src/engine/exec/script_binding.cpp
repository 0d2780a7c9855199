#include "engine/exec/script_binding.h"

namespace rondo::engine {
namespace {

class SurveyedPlaces final : public ScriptPlaces {
 public:
  SurveyedPlaces(const Survey& survey, Addresses& addresses)
      : survey_(survey), addresses_(addresses) {}

  const ScriptRoom& room_of(int rank) const { return survey_.descriptor(rank).header().room; }
  uint64_t flags_of(int rank) override { return addresses_.of(rank, room_of(rank).flags); }
  uint64_t positions_of(int rank) override { return addresses_.of(rank, room_of(rank).positions); }
  uint64_t start_of(const plan::Operand& operand, uint64_t bytes,
                    std::optional<Layout>& layout) override {
    return addresses_.of_block(operand, bytes, layout);
  }

 private:
  const Survey& survey_;
  Addresses& addresses_;
};

}  // namespace

bool fit_their_kernels(const plan::Scripts& scripts, const Survey& survey) {
  for (int rank = 0; rank < survey.shape.size(); ++rank) {
    if (!fits_its_kernel(scripts[rank], survey.descriptor(rank).header().layouts)) return false;
  }
  return true;
}

Binding<BoundScript> bind_script(const plan::Scripts& scripts, const Survey& survey, int rank,
                                 cuda::Context* context) {
  if (scripts[rank].steps.empty()) return {std::make_shared<BoundScript>(), {}};
  Addresses addresses(survey, rank, *context);
  SurveyedPlaces places(survey, addresses);
  const Reduction reduction = survey.descriptor(rank).header().signature.reduction;
  auto bound = std::make_shared<BoundScript>(
      BoundScript{write_script(scripts, rank, reduction, places), places.flags_of(rank),
                  ScriptRoom::flag_bytes(survey.shape.size()) + places.room_of(rank).packet_bytes});
  return {bound, std::move(addresses.mappings)};
}

}  // namespace rondo::engine

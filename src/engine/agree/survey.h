// What follows from the descriptors that the ranks of a node have posted. Every rank reads the same
// ones with the same code, and so comes to the same survey.
//
// Programs repeat their calls, so surveys are cached, with the plans that back ends made from them.
// The key is all that a survey is made from: the descriptors' bytes, and the version of the links.
// A hit thus gives only what the rank would work out again, and ranks need not agree on hits.
#pragma once

#include "engine/agree/descriptor.h"
#include "engine/agree/status.h"
#include "engine/team/links.h"

namespace rondo::engine {

class Backend;
struct BoundPlan;
struct KnownScripts;
class Slot;

class Survey {
 public:
  explicit Survey(const Slot& slot);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  bool is_made_from(const Slot& slot) const;
  Descriptor descriptor(int rank) const {
    return Descriptor(&bytes_[starts_[static_cast<size_t>(rank)]]);
  }
  size_t bytes() const { return bytes_.size(); }

  Status status;
  bool calls_differ = false;
  int corrupt_rank = -1;
  int first_to_fall_back = -1;
  // Whether a rank that has described its buffers takes turns on its GPU with another process.
  bool time_sliced = false;
  // These are filled in only if the status allows kernels.
  Arrangement gpus;
  plan::CallShape shape;
  bool through_scratch = false;
  // Of the other ranks with device buffers, how many use the same real GPU as this one, and
  // another.
  int others_here = 0;
  int others_elsewhere = 0;
  // For the back ends to fill in.
  mutable std::shared_ptr<KnownScripts> scripts;
  mutable std::map<const Backend*, std::shared_ptr<const BoundPlan>> plans;

 private:
  bool takes_turns(int rank) const;
  void read_headers(const Slot& slot);
  void read_shapes(const Slot& slot);

  // A private copy, which no other process can change after it has been checked.
  std::vector<std::byte> bytes_;
  std::vector<size_t> starts_{0};
  uint64_t links_version_;
};

class SurveyCache {
 public:
  // Once all ranks have posted.
  std::shared_ptr<const Survey> survey_of(const Slot& slot);

 private:
  std::vector<std::shared_ptr<const Survey>> surveys_;
  size_t last_found_ = 0;
  size_t added_ = 0;
};

}  // namespace rondo::engine

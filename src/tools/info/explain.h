// What Rondo would do with a call, from the same selection and planning that the component uses.
#pragma once

#include <ostream>

#include "tools/info/options.h"

namespace rondo::info {

void explain(std::ostream& out, const Options& options);

}  // namespace rondo::info

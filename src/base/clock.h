// The clock of all time-outs.
#pragma once

#include <chrono>

namespace rondo {

using Clock = std::chrono::steady_clock;

}  // namespace rondo

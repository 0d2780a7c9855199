// A plan in words.
#pragma once

#include "base/error.h"
#include "plan/plan.h"
#include "tools/info/text.h"

namespace rondo::info {

std::vector<Row> summary_of(const plan::Plan& plan);

// `locals` are the ranks that the plan's operands and waits number from 0.
void print_stages(std::ostream& out, const plan::Plan& plan, Span<const int> locals, size_t most);

void print_staged(std::ostream& out, Fallback reason);

}  // namespace rondo::info

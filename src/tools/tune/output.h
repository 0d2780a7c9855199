// What rondo-tune leaves: a table, and rules at the end of a file whose own text stays as it is.
#pragma once

#include <ostream>

#include "tuning/winners.h"

namespace rondo::tune {

void print_winners(std::ostream& out, plan::Family family, const std::vector<tuning::Race>& races);

// Returns why rules for this job and these families cannot be added to the file, or nothing.
std::string obstacle_to_adding(const std::string& path, const plan::Rule& job,
                               const std::vector<plan::Family>& families);

std::optional<uint64_t> network_min_size_in(const std::string& path);

// Throws, and then the file is unchanged.
void add_to_file(const std::string& path, const std::string& comment, const std::string& text);

}  // namespace rondo::tune

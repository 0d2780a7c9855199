// The file of coll_rondo_report_file: its name, and writing it.
#pragma once

#include <string>

namespace rondo::reporting {

// The batch system's id of the job, with Slurm's step. Without one, the id of this process.
std::string job_id();
// The login name, or the number of a user who has none.
std::string user_name();

// Replaces %j by the job's id, %u by the user, %p by the process's id and %% by %.
std::string expand_path(const std::string& pattern);

// Throws std::system_error. It does not wait for a pipe's reader, and raises no signal.
void write_file(const std::string& path, const std::string& text);

}  // namespace rondo::reporting

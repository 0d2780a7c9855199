#include "report/file.h"

#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

#include "base/thread.h"

namespace rondo::reporting {
namespace {

std::string from_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A value must not lead the path into another folder.
std::string as_file_name(std::string text) {
  std::replace(text.begin(), text.end(), '/', '_');
  return text == "." || text == ".." ? "_" : text;
}

// Returns errno, or 0.
int write_whole(const std::string& path, std::string_view text) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666);
  if (file < 0) return errno;
  int error = 0;
  while (!text.empty() && error == 0) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0) error = errno;
    if (written > 0) text.remove_prefix(static_cast<size_t>(written));
  }
  return close(file) != 0 && error == 0 ? errno : error;
}

}  // namespace

std::string job_id() {
  if (const std::string job = from_environment("SLURM_JOB_ID"); !job.empty()) {
    const std::string step = from_environment("SLURM_STEP_ID");
    return step.empty() ? job : job + '.' + step;
  }
  for (const char* name : {"PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "JOB_ID"}) {
    if (std::string job = from_environment(name); !job.empty()) return job;
  }
  return std::to_string(getpid());
}

std::string user_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(16 << 10);
  getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(getuid());
}

std::string expand_path(const std::string& pattern) {
  std::string path;
  for (size_t at = 0; at < pattern.size(); ++at) {
    switch (pattern[at] == '%' ? pattern[at + 1] : '\0') {
      case 'j': path += as_file_name(job_id()); break;
      case 'u': path += as_file_name(user_name()); break;
      case 'p': path += std::to_string(getpid()); break;
      case '%': path += '%'; break;
      default: path += pattern[at]; continue;
    }
    ++at;
  }
  return path;
}

// A limit on the size of files, or a closed pipe, would end the process with a signal. One that is
// raised in a thread which blocks it goes away with that thread.
void write_file(const std::string& path, const std::string& text) {
  int error = 0;
  start_thread([&] { error = write_whole(path, text); }).join();
  if (error != 0) throw std::system_error(error, std::generic_category(), path);
}

}  // namespace rondo::reporting

#include "tools/info/check_parameters.h"

#include <cstdlib>
#include <fstream>

#include "base/size_text.h"

namespace rondo::info {
namespace {

struct Harm {
  const char* parameter;
  const char* harmless_value;
  const char* effect;
};

constexpr Harm kHarms[] = {
    {"coll_rondo_zero_copy", "1", "all data is copied through scratch"},
    {"coll_rondo_device_sync", "1", "the host launches every step of a call"},
    {"coll_rondo_graphs", "1", "small calls that repeat are slower"},
    {"coll_rondo_mixed_on_kernels", "1", "a call with a host buffer on some rank is staged"},
    {"coll_rondo_check", "0", "the ranks meet at every call, which slows those on host buffers"},
    {"coll_rondo_strict", "0", "a call that has to be staged is an error"},
    {"coll_rondo_algorithm", "auto", "one algorithm serves every size"},
    {"coll_rondo_network_algorithm", "auto", "one algorithm serves every size between nodes"},
    {"coll_rondo_test_nodes", "0", "ranks pretend to be on several nodes"},
    {"coll_rondo_test_gpus", "0", "ranks pretend to be on several GPUs"},
    {"coll_rondo_test_caches", "0", "every cached result is worked out again"},
};

bool file_sets(const std::string& path, const std::string& name, std::string_view value) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::string_view text = line;
    const size_t sign = text.find('=');
    if (sign != std::string::npos && without_outer_blanks(text.substr(0, sign)) == name &&
        without_outer_blanks(text.substr(sign + 1)) == value) {
      return true;
    }
  }
  return false;
}

// Open MPI 5's mpirun reads these files itself, and hands their values to the ranks as variables.
std::optional<std::string> file_behind_variable(const std::string& name, const char* value) {
  constexpr struct {
    const char* mark;  // the variable by which mpirun says that it has read the file
    const char* folder;
    const char* path;
  } kFiles[] = {{"OPAL_USER_PARAMS_GIVEN", "HOME", "/.openmpi/mca-params.conf"},
                {"OPAL_SYS_PARAMS_GIVEN", "OMPIHOME", "/etc/openmpi-mca-params.conf"}};
  for (const auto& file : kFiles) {
    const char* const folder = std::getenv(file.folder);
    if (folder == nullptr || std::getenv(file.mark) == nullptr) continue;
    if (std::string path = folder + std::string(file.path); file_sets(path, name, value))
      return path;
  }
  return std::nullopt;
}

}  // namespace

std::string origins_of(const Settings& settings, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    const char* const variable = std::getenv(("OMPI_MCA_" + name).c_str());
    std::optional<std::string> place = settings.file_of(name);
    if (!place && variable != nullptr) {
      place = file_behind_variable(name, variable).value_or("the environment or by mpirun's --mca");
    }
    if (place) text += "; " + name + " is set in " + *place;
  }
  return text;
}

void check_parameters(const Settings& settings, Findings& findings) {
  for (const auto& [name, harmless, effect] : kHarms) {
    const std::string value = settings.value_of(name).value_or(harmless);
    if (value == harmless) continue;
    findings.warn("parameter",
                  name + (" is " + value) + ", so " + effect + origins_of(settings, {name}),
                  "unless this job needs it, take that setting out");
  }
  if (settings.value_of("mpi_ft_enable").value_or("0") == "0") return;
  findings.warn("ULFM",
                "fault tolerance is on, so all calls on device buffers are staged" +
                    origins_of(settings, {"mpi_ft_enable"}),
                "unless the program recovers from dead ranks, run without --with-ft");
}

}  // namespace rondo::info

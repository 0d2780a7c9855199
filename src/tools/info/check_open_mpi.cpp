#include "tools/info/check_open_mpi.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "config.h"
#include "tools/info/check_parameters.h"

namespace rondo::info {
namespace {

constexpr char kRightOpenMpi[] =
    "load the Open MPI of " RONDO_MPICC ", or build Rondo for this one";

// "5.0.7" for "Open MPI v5.0.7rc1" and for "mpirun (Open MPI) 5.0.7".
std::string release_in(const std::string& name) {
  const size_t start = std::min(name.find_first_of("0123456789"), name.size());
  return name.substr(start, name.find_first_not_of("0123456789.", start) - start);
}

// Empty if there is none on PATH.
std::string launcher_name() {
  const std::unique_ptr<FILE, int (*)(FILE*)> output(popen("mpirun --version 2>/dev/null", "r"),
                                                     pclose);
  char line[256] = "";
  if (!output || fgets(line, sizeof line, output.get()) == nullptr) return "";
  const std::string name = line;
  return name.substr(0, name.find('\n'));
}

// Follows Open MPI's own search, which ends at the first folder that it cannot open.
std::string find_component(const std::string& path, std::string& dead_end) {
  std::istringstream folders(path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (folder.empty() || folder.find("_DEFAULT") != std::string::npos) continue;
    std::string file = folder + "/mca_coll_rondo.so";
    if (access(file.c_str(), F_OK) == 0) return file;
    if (dead_end.empty() && access(folder.c_str(), R_OK) != 0) dead_end = folder;
  }
  return "";
}

std::string remedy_for_absence() {
  if (std::getenv("OMPI_MCA_mca_base_component_path") != nullptr) {
    return "add Rondo's lib/openmpi to OMPI_MCA_mca_base_component_path, or load the module after "
           "setting it";
  }
  if (std::getenv("OPAL_SYS_PARAMS_GIVEN") != nullptr) {
    return "unset OMPIHOME, which stops Open MPI from reading the module's settings";
  }
  if (std::getenv("OMPI_MCA_mca_base_envar_file_prefix") != nullptr) {
    return "module load rondo; if mpirun has --tune, add Rondo's share/rondo/mca-params.conf to it";
  }
  return "module load rondo, or name Rondo's share/rondo/mca-params.conf in "
         "OMPI_MCA_mca_base_envar_file_prefix";
}

}  // namespace

void check_release(Findings& findings) {
  const std::string expected = ", but Rondo was built for Open MPI " RONDO_OMPI_VERSION;
  const std::string library = library_name();
  // Under a launcher it no longer matters which is on PATH.
  const std::string launcher = std::getenv("PMIX_RANK") == nullptr ? launcher_name() : "";
  if (release_in(library) != RONDO_OMPI_VERSION) {
    findings.fail("Open MPI", "the library is " + library + expected, kRightOpenMpi);
  } else if (!launcher.empty() && release_in(launcher) != RONDO_OMPI_VERSION) {
    findings.fail("Open MPI", "PATH leads to " + launcher + expected, kRightOpenMpi);
  } else {
    findings.pass("Open MPI", library + " is the release that Rondo was built for");
  }
}

bool check_component(const Settings& settings, Findings& findings) {
  const std::string path = settings.value_of("mca_base_component_path").value_or("");
  std::string dead_end;
  const std::string file = find_component(path, dead_end);
  if (settings.value_of("coll_rondo_priority")) {
    findings.pass("component", "loaded from " + (file.empty() ? "Open MPI's own folders" : file));
    return true;
  }
  if (file.empty()) {
    findings.fail("component",
                  "not found: there is no mca_coll_rondo.so in " + path +
                      origins_of(settings, {"mca_base_component_path"}),
                  remedy_for_absence());
  } else if (!dead_end.empty()) {
    findings.fail("component",
                  "not found: Open MPI stops searching at " + dead_end +
                      origins_of(settings, {"mca_base_component_path"}),
                  "take that folder, which it cannot open, out of mca_base_component_path");
  } else if (dlopen(file.c_str(), RTLD_NOW) == nullptr) {
    findings.fail("component", std::string("cannot be loaded: ") + dlerror(),
                  "load the compiler, Open MPI and hwloc that Rondo was built with");
  } else {
    findings.fail("component", file + " does not fit this Open MPI's release or configuration",
                  "load the Rondo that was built for this installation, or build one");
  }
  return false;
}

Ranking read_ranking(const Settings& settings) {
  const auto number = [&](const std::string& name, const char* otherwise) {
    return std::stoi(settings.value_of("coll_" + name).value_or(otherwise));
  };
  Ranking ranking;
  ranking.enabled = number("rondo_enable", "0") != 0;
  ranking.priority = number("rondo_priority", "0");
  ranking.filter = settings.value_of("coll").value_or("");
  const bool excludes = ranking.filter.empty() || ranking.filter[0] == '^';
  const std::string listed = "," + ranking.filter.substr(ranking.filter.rfind('^') + 1) + ",";
  for (const std::string name : {"accelerator", "cuda", "hcoll", "ucc"}) {
    const bool allowed = (listed.find("," + name + ",") == std::string::npos) == excludes;
    const int priority = number(name + "_priority", "-1");
    if (allowed && number(name + "_enable", "1") != 0 && priority > ranking.rival_priority) {
      ranking.rival = name;
      ranking.rival_priority = priority;
    }
  }
  ranking.origins = origins_of(settings, {"coll", "coll_rondo_enable", "coll_rondo_priority",
                                          "coll_" + ranking.rival + "_priority"});
  return ranking;
}

void check_selection(const Ranking& ranking, bool called, Findings& findings) {
  const std::string priority = "coll_rondo_priority is " + std::to_string(ranking.priority);
  if (!ranking.enabled) {
    findings.fail("selection", "not selected: coll_rondo_enable is 0" + ranking.origins,
                  "set it to 1");
  } else if (ranking.rival_priority >= ranking.priority) {
    findings.fail("selection",
                  "not first: " + priority + ", and coll_" + ranking.rival + "_priority is " +
                      std::to_string(ranking.rival_priority) + ranking.origins,
                  "raise the one or lower the other");
  } else if (!called) {
    findings.fail(
        "selection",
        "not selected: coll is '" + ranking.filter + "', and " + priority + ranking.origins,
        "let the parameter coll include rondo, and give Rondo the highest priority");
  } else {
    findings.pass("selection", "collectives reach Rondo; " + priority);
  }
}

bool check_point_to_point(const Settings& settings, Findings& findings) {
  constexpr char kSubject[] = "messages";
  std::string dead_end;
  const std::string collectives =
      find_component(settings.value_of("mca_base_component_path").value_or(""), dead_end);
  const std::string file = collectives.substr(0, collectives.rfind('/') + 1) + "mca_pml_rondo.so";
  const std::optional<std::string> enabled = settings.value_of("pml_rondo_enable");
  if (!enabled || (!collectives.empty() && access(file.c_str(), R_OK) != 0)) {
    findings.warn(kSubject, "there is no point-to-point component " + file,
                  "install all of Rondo again, before any job sets pml_rondo_enable");
    return false;
  }
  if (*enabled == "0") {
    findings.pass(
        kSubject,
        "point-to-point calls are left to Open MPI; with pml_rondo_enable=1, kernels move them");
    return false;
  }
  if (settings.value_of("mpi_ft_enable").value_or("0") != "0") {
    findings.warn(kSubject, "pml_rondo_enable is ignored, as fault tolerance is on",
                  "run without --with-ft");
    return false;
  }
  findings.pass(kSubject,
                "point-to-point calls reach Rondo" + origins_of(settings, {"pml_rondo_enable"}));
  return true;
}

void check_cuda_support(const Job& job, const CudaSupport& support, Findings& findings) {
  if (job.supports_cuda()) {
    findings.pass("CUDA-aware", "MPIX_Query_cuda_support says yes");
    return;
  }
  findings.warn(
      "CUDA-aware",
      std::string(
          "MPIX_Query_cuda_support says no: PyTorch and others will not pass device buffers") +
          (support.in_messages ? "" : ", and point-to-point calls on them fail") + support.origins,
      library_was_built_with_cuda()
          ? "run on a GPU node, and set neither opal_cuda_support=0 nor accelerator=null"
          : "set pml_rondo_enable=1, or use an Open MPI that was configured --with-cuda");
  if (!support.in_collectives || support.in_messages) return;
  findings.warn("probes",
                "a program that tests for CUDA support with a collective, as PETSc does, will find "
                "that it works, and then crash in a send or receive",
                "set pml_rondo_enable=1, or turn off the program's use of GPU-aware MPI");
}

}  // namespace rondo::info

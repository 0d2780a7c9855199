#include "tools/info/check.h"

#include <unistd.h>

#include <climits>

#include "net/ucx.h"
#include "net/worker.h"
#include "tools/info/check_gpus.h"
#include "tools/info/check_open_mpi.h"

namespace rondo::info {
namespace {

void check_ucx(const Job& job, Findings& findings) {
  try {
    const net::Worker worker("");
    const std::string name = std::string("UCX ") + net::ucx().ucp_get_version_string();
    if (worker.supports_cuda()) {
      findings.pass("UCX", name + " takes CUDA memory");
    } else {
      findings.warn(
          "UCX", name + " does not take CUDA memory, so between nodes data passes through the host",
          "for GPUDirect, load a UCX with CUDA support, and allow cuda_copy in UCX_TLS");
    }
  } catch (const NeedsFallback& trouble) {
    const auto record = job.local_ranks() < job.ranks() ? &Findings::fail : &Findings::warn;
    (findings.*record)(
        "UCX", std::string("unusable, so calls between nodes are staged: ") + trouble.what(),
        "load the UCX that Rondo was built with, and check the UCX_* settings");
  }
}

std::string host_name() {
  char name[HOST_NAME_MAX + 1] = "";
  gethostname(name, HOST_NAME_MAX);
  return name;
}

}  // namespace

bool check_installation(std::ostream& out) {
  Findings findings;
  check_release(findings);
  std::optional<Settings> settings(std::in_place);
  const bool loaded = check_component(*settings, findings);
  const Ranking ranking = read_ranking(*settings);

  const Job job;
  // Every rank takes part, whether or not it has the component.
  const bool called = settings->count("coll_rondo_calls_host", [&] { job.allreduce(); }) != 0;
  settings.reset();
  if (loaded) check_selection(ranking, called, findings);
  check_gpus(job, findings);
  check_ucx(job, findings);
  check_cuda_support(job, findings);

  const std::vector<std::string> all = job.gather(findings.packed());
  const std::vector<std::string> hosts = job.gather(host_name());
  return job.rank() != 0 || print_findings(out, all, hosts);
}

}  // namespace rondo::info

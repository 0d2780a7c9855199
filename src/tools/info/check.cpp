#include "tools/info/check.h"

#include <unistd.h>

#include <climits>

#include "tools/info/check_gpus.h"
#include "tools/info/check_network.h"
#include "tools/info/check_open_mpi.h"
#include "tools/info/check_parameters.h"

namespace rondo::info {
namespace {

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
  CudaSupport support;
  support.origins = origins_of(*settings, {"opal_cuda_support", "accelerator"});

  const Job job;
  // Every rank takes part, whether or not it has the component.
  const bool called = settings->count("coll_rondo_calls_host", [&] { job.allreduce(); }) != 0;
  if (loaded) check_selection(ranking, called, findings);
  support.in_collectives = called;
  support.in_messages = called && check_point_to_point(*settings, findings);
  check_parameters(*settings, findings);
  const std::optional<CUdevice> gpu = check_gpus(job, findings);
  check_network(job, *settings, gpu, findings);
  settings.reset();
  check_cuda_support(job, support, findings);

  const std::vector<std::string> all = job.gather(findings.packed());
  const std::vector<std::string> hosts = job.gather(host_name());
  return job.rank() != 0 || print_findings(out, all, hosts);
}

}  // namespace rondo::info

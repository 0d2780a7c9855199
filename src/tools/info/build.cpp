#include "tools/info/build.h"

#include <cuda.h>

#include "base/parameters.h"
#include "config.h"
#include "net/ucx.h"
#include "net/worker.h"
#include "tools/info/text.h"

namespace rondo::info {

void print_build(std::ostream& out) {
  out << "Build\n";
  print_table(out,
              {{"Rondo", PACKAGE_VERSION},
               {"fits", "Open MPI " RONDO_OMPI_VERSION ", as configured for " RONDO_MPICC},
               {"CUDA", cuda_version_text(CUDA_VERSION)},
               {"kernels", "for compute capability " RONDO_CUDA_ARCHS ", and PTX for later ones"},
               {"NCCL", !built_with_nccl() ? "no: it needs --with-nccl"
                        : *RONDO_NCCL_LIBDIR == '\0'
                            ? "from the job's library path"
                            : "from the job's library path, or else " RONDO_NCCL_LIBDIR}});
}

void print_ucx(std::ostream& out) {
  out << "UCX\n";
  try {
    const net::Worker worker("");
    print_table(out, {{"version", net::ucx().ucp_get_version_string()},
                      {"CUDA memory", worker.supports_cuda()
                                          ? "yes: it is used where a GPU has a NIC"
                                          : "no: data passes through pinned host memory"}});
  } catch (const NeedsFallback& trouble) {
    out << "  Unusable: " << trouble.what() << ".\n";
  }
}

}  // namespace rondo::info

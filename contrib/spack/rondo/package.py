"""Spack's recipe for Rondo. Run Spack in the folder that holds Rondo's tarball."""

import os

from spack.package import (
    EnvironmentModifications,
    conflicts,
    depends_on,
    license,
    resource,
    variant,
    version,
)
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
from spack_repo.builtin.build_systems.cuda import CudaPackage

# Spack's Open MPI has no internal headers, so configure derives them from the same release.
OPEN_MPI_CHECKSUMS = {
    "4.1.8": "466f68e3132a1dc02710cc2011fafced8336d98359fa2dae4dddcfd5719f12a9",
    "5.0.7": "119f2009936a403334d0df3c0d74d5595a32d99497f9b1d41e90019fee2fc2dd",
    "5.0.8": "53131e1a57e7270f645707f8b0b65ba56048f5b5ac3f68faabed3eb0d710e449",
    "5.0.9": "dfb72762531170847af3e4a0f21d77d7b23cf36f67ce7ce9033659273677d80b",
    "5.0.10": "0acecc4fc218e5debdbcb8a41d182c6b0f1d29393015ed763b2a91d5d7374cc6",
}


class Rondo(AutotoolsPackage, CudaPackage):
    """Open MPI components that run collectives and messages on CUDA buffers with kernels, and
    librondo, which adds collectives on a stream and 16-bit floats."""

    url = f"file://{os.getcwd()}/rondo-0.2.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")
    version("0.2.0")

    variant("nccl", default=False, description="Let NCCL run the calls at which it is faster")

    conflicts("~cuda", msg="Rondo is for CUDA buffers")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("tomlplusplus@3", type="build")
    depends_on("nlohmann-json@3.9:", type="build")
    depends_on("googletest", type="test")
    depends_on("cuda@12:")
    depends_on("ucx@1.12:")
    depends_on("hwloc@2")
    depends_on("nccl@2.18.1:", when="+nccl")
    depends_on("openmpi@" + ",".join(f"={release}" for release in OPEN_MPI_CHECKSUMS))

    for release, checksum in OPEN_MPI_CHECKSUMS.items():
        resource(
            name="openmpi",
            url=f"https://download.open-mpi.org/release/open-mpi/v{release[:3]}/"
            f"openmpi-{release}.tar.bz2",
            sha256=checksum,
            expand=False,
            placement="openmpi-tarball",
            when=f"^openmpi@={release}",
        )

    def configure_args(self) -> list[str]:
        spec = self.spec
        tarball = f"openmpi-tarball/openmpi-{spec['openmpi'].version}.tar.bz2"
        arguments = [
            f"--with-mpi={spec['openmpi'].prefix}",
            f"--with-ompi-source={self.stage.source_path}/{tarball}",
        ]
        for name in ("cuda", "ucx", "hwloc", "tomlplusplus", "nlohmann-json"):
            arguments.append(f"--with-{name}={spec[name].prefix}")
        if spec.satisfies("+nccl"):
            arguments.append(f"--with-nccl={spec['nccl'].prefix}")
        architectures = spec.variants["cuda_arch"].value
        if "none" not in architectures:
            arguments.append("--with-cuda-arch=" + ",".join(architectures))
        return arguments

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        settings = os.path.join(self.prefix, "share", "rondo", "mca-params.conf")
        env.prepend_path("OMPI_MCA_mca_base_envar_file_prefix", settings, separator=",")
        env.prepend_path("PYTHONPATH", os.path.join(self.prefix, "share", "rondo", "python"))

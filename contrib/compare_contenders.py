"""Which contenders can run in a comparison, and with which settings."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from compare_jobs import Job, SetupError, output_of
from compare_options import MPI_FORMS, STREAM_FORMS, bench_command

# UCX is Open MPI's quickest way to move device buffers, but it is chosen only on some networks.
CUDA_TRANSPORT = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
# NCCL's kernels wait for each other, so those of all the ranks on a GPU must be resident at once.
NCCL_BLOCKS_PER_GPU = 96


@dataclass(frozen=True)
class Contender:
    name: str
    mpirun_options: list[str]
    buffers: str
    measures_wire: bool = False
    bench_options: tuple[str, ...] = ()
    collectives: tuple[str, ...] | None = None  # None if it has them all.
    forms: tuple[str, ...] = MPI_FORMS

    def runs(self, collective: str, form: str) -> bool:
        if form not in self.forms or collective not in (self.collectives or [collective]):
            return False
        return form == "blocking" or collective != "reduce_local"


def find_ompi_info(launcher: list[str]) -> Path:
    """It is beside mpirun, which may follow a wrapper such as simulate-nodes."""
    launchers = (word for word in launcher if Path(word).name.startswith(("mpirun", "mpiexec")))
    name = next(launchers, launcher[0])
    mpirun = shutil.which(name)
    if mpirun is None:
        raise SetupError(f"cannot find {name}; name it with --mpirun")
    return Path(mpirun).with_name("ompi_info")


def as_nccl(args: argparse.Namespace, base: Contender) -> tuple[Contender, str]:
    """Returns NCCL with those of the collectives that it has, or else why it cannot run."""
    nccl = replace(base, bench_options=("--nccl",), forms=("blocking", *STREAM_FORMS))
    if args.buffers != "device" or not set(args.forms) & set(nccl.forms):
        return nccl, "it has only the blocking, queued and graph forms, on device buffers"
    try:
        known = set(output_of([args.bench, "--nccl", "--list"]).split())
        known -= {"alltoall"} if args.in_place else set()
        names = tuple(name for name in args.collectives if name in known)
        if not names:
            return nccl, "it has none of these collectives"
        # With --version the benchmark checks the type and the operator, and loads the library.
        output_of([*bench_command(args), "--nccl", "--collectives", ",".join(names), "--version"])
    except SetupError as error:
        return nccl, str(error).splitlines()[0]
    return replace(nccl, collectives=names), ""


def choose_contenders(args: argparse.Namespace) -> list[Contender]:
    """Returns those asked for that this Open MPI can run, and says why the others are left out."""
    info = output_of([str(find_ompi_info(args.mpirun)), "--parsable", "--all"])
    on_gpu = args.buffers == "device"
    cuda_aware = "mpi_built_with_cuda_support:value:true" in info

    shared: dict[str, str] = {}
    if on_gpu and cuda_aware:
        shared = {"opal_cuda_support": "1", **(CUDA_TRANSPORT if "mca:pml:ucx:" in info else {})}
    load_rondo = []
    if args.component_dir:
        # The setting replaces Open MPI's own folders, and given by --mca it would disturb PMIx.
        folders = re.findall(r'mca_base_component_path:value:"?([^"\n]*)', info)[:1]
        path = ":".join([str(args.component_dir.resolve()), *folders])
        load_rondo = ["-x", f"OMPI_MCA_mca_base_component_path={path}"]

    def contender(name: str, own: dict[str, str], buffers: str) -> Contender:
        settings = {**shared, **dict(args.mca), **own}
        options = [word for pair in settings.items() for word in ("--mca", *pair)]
        if name == "rondo":
            return Contender(name, options + load_rondo, buffers, forms=MPI_FORMS + STREAM_FORMS)
        return Contender(name, options, buffers)

    pretend = {"coll_rondo_test_gpus": str(args.test_gpus)} if args.test_gpus else {}
    alone = {"coll": "^rondo"}
    ucc = {**alone, "coll_ucc_enable": "1", "coll_ucc_priority": "100"}
    unaware = "this Open MPI is not CUDA-aware" if on_gpu and not cuda_aware else ""
    no_ucc = "" if "mca:coll:ucc:" in info else "this Open MPI was built without it"
    chosen = []
    for candidate, obstacle in (
        (contender("rondo", pretend, args.buffers), ""),
        (contender("staged", alone, "staged"), "" if on_gpu else "host buffers need no staging"),
        (contender("stock", alone, args.buffers), unaware),
        (contender("ucc", ucc, args.buffers), no_ucc or unaware),
        as_nccl(args, contender("nccl", alone, args.buffers)),
    ):
        if candidate.name in args.contenders and obstacle:
            print(f"leaving out {candidate.name}: {obstacle}", file=sys.stderr)
        elif candidate.name in args.contenders:
            chosen.append(candidate)
    if not chosen:
        raise SetupError("none of the contenders can run here")
    # The limit is slow to measure. Twice is enough to have it from a job that Rondo cannot slow.
    return [replace(each, measures_wire=index < 2) for index, each in enumerate(chosen)]


def count_gpus(args: argparse.Namespace, contender: Contender, ranks: int, log: IO[str]) -> int:
    """Asks a short job, since only the launcher knows where the ranks go. 0 if that job fails."""
    command = [*args.mpirun, "-n", str(ranks), *contender.mpirun_options, args.bench, "--csv"]
    command += ["--buffers", "staged", "--sizes", "8", "-n", "1", "--copy-size", "8", "--no-wire"]
    with contextlib.closing(Job(command, log, args.time_limit)) as job:
        return max((int(row["gpus"]) for row in job.rows(args.silence)), default=0)


def lineup_for(
    args: argparse.Namespace, contenders: list[Contender], ranks: int, mps: bool, log: IO[str]
) -> Iterator[Contender]:
    """Fits NCCL to ranks that share a GPU. Its settings in the environment take precedence."""
    for contender in contenders:
        gpus = count_gpus(args, contender, ranks, log) if contender.name == "nccl" else ranks
        if gpus in (0, ranks):
            yield contender
        elif mps:
            blocks = max(1, NCCL_BLOCKS_PER_GPU // math.ceil(ranks / gpus))
            settings = {"MULTI_RANK_GPU_ENABLE": 1, "MAX_CTAS": blocks, "MAX_NCHANNELS": blocks}
            options = list(contender.mpirun_options)
            for name, value in settings.items():
                options += ["-x", f"NCCL_{name}={os.environ.get(f'NCCL_{name}', value)}"]
            yield replace(contender, mpirun_options=options)
        else:
            print(f"leaving out nccl: {ranks} ranks share GPUs without MPS", file=sys.stderr)

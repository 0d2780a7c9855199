#!/usr/bin/env python3
"""Compares Rondo with stock Open MPI, UCC, NCCL and staging by hand, using rondo-bench.

Every contender runs under the same mpirun and transport settings. The results go to one CSV file,
the commands and their messages to a log beside it, and a summary to standard output. The exit
status is 1 if Rondo failed or gave a wrong result anywhere; a rival's failure is only reported.
"""

from __future__ import annotations

import argparse
import contextlib
import csv
import itertools
import math
import os
import queue
import re
import resource
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from plot import PlotError, draw_all, size_label

Row = dict[str, str]

CONTENDERS = ("rondo", "staged", "stock", "ucc", "nccl")
FORMS = ("blocking", "nonblocking", "persistent")
ALLOCATORS = ("malloc", "exact", "pool", "async", "virtual", "exportable", "managed")
COLUMNS = (
    "contender,status,mps,run,collective,form,buffers,allocator,ranks,nodes,size,bytes,count,"
    "type,op,root,in_place,calls,time_us,algbw_gbs,busbw_gbs,wrong,x_floor,least_bytes,"
    "copy_pct,plan_pct,wire_bytes,wire_us,wire_pct,path,algorithm,floor_us,copy_gbs,gpus,gpu,mpi,"
    "first_us,rotate,after_kernel,offsets,nccl_version,test_gpus"
)

# UCX is Open MPI's quickest way to move device buffers, but it is chosen only on some networks.
CUDA_TRANSPORT = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
# NCCL's kernels wait for each other, so those of all the ranks on a GPU must be resident at once.
NCCL_BLOCKS_PER_GPU = 96
START_SECONDS = 60  # For a job to reach its first line of output.


class SetupError(Exception):
    """Something that stops the comparison before it starts."""


@dataclass(frozen=True)
class Contender:
    name: str
    mpirun_options: list[str]
    buffers: str
    measures_wire: bool = False
    bench_options: tuple[str, ...] = ()
    collectives: tuple[str, ...] | None = None  # None if it has them all.

    def runs(self, collective: str, form: str) -> bool:
        if self.collectives is not None:
            return form == "blocking" and collective in self.collectives
        return form == "blocking" or collective != "reduce_local"


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    if done.returncode != 0:
        raise SetupError(done.stderr.strip() or f"{command[0]} exited with {done.returncode}")
    return done.stdout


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
    nccl = replace(base, bench_options=("--nccl",))
    if args.buffers != "device" or "blocking" not in args.forms:
        return nccl, "it has only the blocking form, on device buffers"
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
        return Contender(name, options + (load_rondo if name == "rondo" else []), buffers)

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


class Job:
    """One mpirun, whose output is read under a time limit."""

    def __init__(self, command: list[str], log: IO[str], time_limit: float) -> None:
        print("$", shlex.join(command), file=log, flush=True)
        self.log = log
        self.deadline = time.monotonic() + time_limit
        self.failure = "crashed"  # Why the rows stopped, if they stop early.
        self.started = False
        self.lines: queue.Queue[str] = queue.Queue()
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            errors="replace",
        )
        threading.Thread(target=self.collect_lines, daemon=True).start()

    def collect_lines(self) -> None:
        for line in self.process.stdout or ():
            self.lines.put(line)
        self.lines.put("")

    def rows(self, silence: float) -> Iterator[Row]:
        names: list[str] = []
        last_heard = time.monotonic()
        while True:
            limit = min(last_heard + (silence if names else START_SECONDS), self.deadline)
            try:
                line = self.lines.get(timeout=max(0.0, limit - time.monotonic()))
            except queue.Empty:
                self.failure = "timeout"
                return
            if not line:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(timeout=silence)
                return
            fields = next(csv.reader([line]), [])
            if fields[:1] == ["collective"]:
                names, self.started = fields, True
            elif names and len(fields) == len(names):
                yield dict(zip(names, fields))
            else:  # UCX writes its warnings to standard output. They are no sign of progress.
                print(line, end="", file=self.log, flush=True)
                continue
            last_heard = time.monotonic()

    def close(self) -> None:
        """Asks mpirun to end, so that it takes its ranks with it, before killing it."""
        for stop in (self.process.terminate, self.process.kill):
            stop()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout=10)
                return


def status_of(row: Row, contender: Contender) -> str:
    if row["wrong"] != "0":
        return "wrong"
    return "absent" if contender.name == "rondo" and not row["path"] else "ok"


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


def measure(
    args: argparse.Namespace,
    contender: Contender,
    ranks: int,
    form: str,
    allocator: str,
    log: IO[str],
) -> Iterator[Row]:
    """Yields a row for each point. One job runs them all; a failure costs only its collective."""
    waiting = [name for name in args.collectives if contender.runs(name, form)]
    while waiting:
        command = [*args.mpirun, "-n", str(ranks), *contender.mpirun_options, *bench_command(args)]
        command += ["--buffers", contender.buffers, "--forms", form]
        command += ["--allocator", allocator, *contender.bench_options]
        command += ["--collectives", ",".join(waiting)]
        command += [] if contender.measures_wire else ["--no-wire"]
        points = list(itertools.product(waiting, args.sizes))
        with contextlib.closing(Job(command, log, args.time_limit)) as job:
            for row in job.rows(args.silence):
                del points[0]
                yield {**row, "status": status_of(row, contender)}
            if not points and job.process.poll() != 0:
                print(f"{contender.name} gave every result but did not end well", file=sys.stderr)

        # A job that cannot even start would do no better with fewer collectives.
        lost = [point for point in points if point[0] == points[0][0] or not job.started]
        for index, (collective, size) in enumerate(lost):
            status = job.failure if index == 0 else "skipped"
            print(f"  {collective} {size_label(size)}: {status}", file=log, flush=True)
            row = {"collective": collective, "form": form, "ranks": str(ranks), "size": str(size)}
            row["allocator"] = "" if contender.buffers == "host" else allocator
            yield {**row, "buffers": contender.buffers, "status": status}
        waiting = list(dict.fromkeys(collective for collective, _ in points[len(lost) :]))


def bench_command(args: argparse.Namespace) -> list[str]:
    command = [args.bench, "--csv", "--sizes", ",".join(map(str, args.sizes))]
    command += ["--type", args.type, "--op", args.op, "--time", str(args.time)]
    command += ["--pool-size", str(args.pool_size), "--rotate", str(args.rotate)]
    command += ["--offsets", args.offsets]
    command += ["--after-kernel"] if args.after_kernel else []
    return command + (["--in-place"] if args.in_place else [])


@contextlib.contextmanager
def private_mps(log: IO[str]) -> Iterator[None]:
    """Runs an MPS daemon that only this process's children can find. No GPU setting changes."""
    control = shutil.which("nvidia-cuda-mps-control")
    if control is None:
        raise SetupError("--mps needs nvidia-cuda-mps-control, which is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CUDA_MPS_PIPE_DIRECTORY=folder, CUDA_MPS_LOG_DIRECTORY=folder)
        subprocess.run([control, "-d"], stdout=log, stderr=log, check=True, timeout=30)
        try:
            yield
        finally:
            subprocess.run([control], input=b"quit\n", stdout=log, check=False, timeout=30)


def mps_is_running() -> bool:
    return Path(os.environ.get("CUDA_MPS_PIPE_DIRECTORY", "/tmp/nvidia-mps"), "control").exists()


def compare(args: argparse.Namespace, contenders: list[Contender]) -> list[Row]:
    results = []
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(Path(f"{args.output}.log").open("w"))
        if args.mps:
            stack.enter_context(private_mps(log))
        mps = args.mps or mps_is_running()
        output = stack.enter_context(args.output.open("w", newline="", buffering=1))
        columns = COLUMNS.split(",")
        writer = csv.DictWriter(output, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        lineups = {n: list(lineup_for(args, contenders, n, mps, log)) for n in args.ranks}
        common = {"mps": str(int(mps)), "test_gpus": str(args.test_gpus or "")}
        jobs = itertools.product(range(1, args.repeat + 1), args.ranks, args.forms, args.allocator)
        for run, ranks, form, allocator in jobs:
            for contender in lineups[ranks]:
                start = time.monotonic()
                for row in measure(args, contender, ranks, form, allocator, log):
                    results.append({**row, **common, "contender": contender.name, "run": str(run)})
                    writer.writerow(results[-1])
                title = f"{contender.name}, {ranks} ranks, {form}, {allocator}"
                print(f"{title}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    if not results:
        raise SetupError("none of the contenders can run here")
    return results


def wire_cells(rows: list[Row], rondo: float | None) -> str:
    """Formats the lowest of the contenders' median limits, and Rondo's speed as a share of it."""
    limits: dict[str, list[float]] = {}
    for row in rows:
        if row.get("wire_us"):
            limits.setdefault(row["contender"], []).append(float(row["wire_us"]))
    if not limits:
        return f" {'-':>9} {'-':>5}"
    limit = min(map(statistics.median_low, limits.values()))
    share = f"{100 * limit / rondo:.1f}" if rondo else "-"
    return f" {limit:9.1f} {share:>5}"


def summary_line(rows: list[Row], names: list[str], spans_nodes: bool) -> str:
    """Formats one point: each contender's median run, or the way in which it failed."""
    times: dict[str, float] = {}
    cells = []
    details = ""
    for name in names:
        runs = [row for row in rows if row["contender"] == name]
        failures = [row["status"] for row in runs if row["status"] != "ok"]
        if failures or not runs:
            cells.append(failures[0] if failures else "-")
            continue
        times[name] = statistics.median_low(float(row["time_us"]) for row in runs)
        cells.append(f"{times[name]:.{3 if times[name] < 10 else 1}f}")
        if name == "rondo":
            run = next(row for row in runs if float(row["time_us"]) == times[name])
            details = f" {run['x_floor'] or '-':>7} {run['copy_pct'] or '-':>5} {run['path']}"
    rondo = times.pop("rondo", None)
    best = min(times, key=times.__getitem__, default="-")
    ratio = f"{times[best] / rondo:.2f}" if times and rondo else "-"
    columns = "".join(f"{cell:>9} " for cell in cells)
    wire = wire_cells(rows, rondo) if spans_nodes else ""
    return f"{size_label(int(rows[0]['size'])):>6} {columns}{best:<6} {ratio:>7}{wire}{details}"


def print_summary(results: list[Row], names: list[str]) -> None:
    sample = next((row for row in results if "mpi" in row), None)
    if sample and sample["gpu"]:
        print(
            f"{sample['gpus']} x {sample['gpu']}, {'with' if sample['mps'] == '1' else 'no'} MPS, "
            f"launch floor {sample['floor_us']} us, copy rate {sample['copy_gbs']} GB/s"
        )
    if sample:
        print(f"{sample['mpi']}; microseconds per call; ratio = best rival / Rondo")
    columns = "".join(f"{name:>9} " for name in names)
    # A failed row does not know its nodes.
    nodes = {row["ranks"]: row["nodes"] for row in results if row.get("nodes", "1") != "1"}
    wire = f" {'wire':>9} wire%" if nodes else ""
    print(f"{'size':>6} {columns}{'best':<6} {'ratio':>7}{wire} x_floor copy% path")

    groups: dict[str, dict[str, list[Row]]] = {}
    for row in results:
        title = f"{row['collective']}, {row['form']}, {row['ranks']} ranks"
        title += f" on {nodes[row['ranks']]} nodes" if row["ranks"] in nodes else ""
        title += f" planned for {row['test_gpus']} GPUs" if row["test_gpus"] else ""
        title += f", {row['allocator']}" if row["allocator"] not in ("", "malloc") else ""
        groups.setdefault(title, {}).setdefault(row["size"], []).append(row)
    for title, points in groups.items():
        print(title)
        for rows in points.values():
            print(summary_line(rows, names, bool(nodes)))


def size(text: str) -> int:
    shift = {"K": 10, "M": 20, "G": 30}.get(text[-1:].upper(), 0)
    return count(text[:-1] if shift else text) << shift


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 1e6:
        raise ValueError(text)
    return float(text)


def list_of(parse: Callable[[str], object], expected: str) -> Callable[[str], list[object]]:
    def parse_list(text: str) -> list[object]:
        try:
            return list(dict.fromkeys(parse(item) for item in text.split(",")))
        except (KeyError, ValueError):
            raise argparse.ArgumentTypeError(f"'{text}' is not a list of {expected}") from None

    return parse_list


def names_from(choices: tuple[str, ...]) -> Callable[[str], list[object]]:
    return list_of({name: name for name in choices}.__getitem__, ", ".join(choices))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--mpirun", type=shlex.split, default="mpirun", help="launcher, with wrapper or options")
    add("--bench", default="rondo-bench", help="the benchmark, built for that Open MPI")
    add("--component-dir", type=Path, help="folder of mca_coll_rondo.so, unless Open MPI finds it")
    add("--output", type=Path, default="comparison.csv", help="CSV file; the log adds .log to it")
    add("--ranks", type=list_of(count, "rank counts"), default="4", help="such as 2,4,8")
    add("--collectives", type=list_of(str, "names"), default="allreduce", help="a list, or all")
    add("--forms", type=names_from(FORMS), default="blocking", help="each runs in its own job")
    add("--sizes", type=list_of(size, "sizes"), default="8,64K,1M,16M,256M", help="in bytes")
    add("--contenders", type=names_from(CONTENDERS), default=",".join(CONTENDERS), help="a list")
    add("--buffers", choices=("device", "host"), default="device", help="where the data lives")
    add("--allocator", type=names_from(ALLOCATORS), default="malloc", help="a list; a job each")
    add("--pool-size", type=size, default="6G", help="as for rondo-bench")
    add("--test-gpus", type=count, metavar="N", help="Rondo plans as if rank r had GPU r modulo N")
    add("--type", default="float", help="as for rondo-bench")
    add("--op", default="sum", help="as for rondo-bench")
    add("--offsets", default="0", help="as for rondo-bench")
    add("--in-place", action="store_true", help="as for rondo-bench")
    add("--time", type=seconds, default=0.05, help="seconds of timed calls for each point")
    add("--rotate", type=count, default=1, help="sets of buffers to take in turn")
    add("--after-kernel", action="store_true", help="time an empty kernel with each call")
    add("--repeat", type=count, default=1, help="runs of everything; the summary takes the median")
    add("--silence", type=seconds, default=15, help="seconds with no result that count as a hang")
    add("--time-limit", type=seconds, default=600, help="seconds for any one job")
    add("--plots", type=Path, metavar="FOLDER", help="draw the results there, as plot.py does")
    add("--mps", action="store_true", help="run under a private MPS daemon")
    add("--mca", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="for all")
    args = parser.parse_args()
    if not args.mpirun:
        parser.error("--mpirun is empty")
    return args


def main() -> int:
    args = parse_arguments()
    # A crashed rival must not leave gigabytes of core, nor wait to be debugged.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ.setdefault("UCX_HANDLE_ERRORS", "none")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # With --list the benchmark checks its other options too, and needs neither MPI nor a GPU.
        check = [*bench_command(args), "--collectives", ",".join(args.collectives), "--list"]
        everything = output_of([*check, "--allocator", ",".join(args.allocator)]).split()
        if "all" in args.collectives:
            args.collectives = everything
        contenders = choose_contenders(args)
        results = compare(args, contenders)
    except (SetupError, OSError, subprocess.SubprocessError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"compare.py: interrupted; finished rows are in {args.output}", file=sys.stderr)
        return 130
    print_summary(results, [contender.name for contender in contenders])
    failed = {row["contender"] for row in results if row["status"] != "ok"}
    if failed:
        print(f"Not all ok: {', '.join(sorted(failed))}. Messages are in {args.output}.log")
    if args.plots:
        try:
            draw_all(args.output, args.plots)
        except (PlotError, OSError) as error:
            print(f"compare.py: {error}; plot.py can draw {args.output} later", file=sys.stderr)
            return 2
    return 1 if "rondo" in failed else 0


if __name__ == "__main__":
    sys.exit(main())

"""The command line of compare.py, and the part of it that goes to rondo-bench."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path

CONTENDERS = ("rondo", "staged", "stock", "ucc", "nccl")
MPI_FORMS = ("blocking", "nonblocking", "persistent")
STREAM_FORMS = ("queued", "graph")
FORMS = MPI_FORMS + STREAM_FORMS
ALLOCATORS = ("malloc", "exact", "pool", "async", "virtual", "exportable", "managed")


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


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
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
    if args.buffers == "host" and set(args.forms) & set(STREAM_FORMS):
        parser.error("the forms queued and graph need --buffers device")
    return args


def bench_command(args: argparse.Namespace) -> list[str]:
    command = [args.bench, "--csv", "--sizes", ",".join(map(str, args.sizes))]
    command += ["--type", args.type, "--op", args.op, "--time", str(args.time)]
    command += ["--pool-size", str(args.pool_size), "--rotate", str(args.rotate)]
    command += ["--offsets", args.offsets]
    command += ["--after-kernel"] if args.after_kernel else []
    return command + (["--in-place"] if args.in_place else [])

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
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from compare_contenders import Contender, choose_contenders, lineup_for
from compare_jobs import Job, Row, SetupError, mps_is_running, output_of, private_mps
from compare_options import bench_command, parse_arguments
from compare_summary import print_summary
from plot import PlotError, draw_all, size_label

COLUMNS = (
    "contender,status,mps,run,collective,form,buffers,allocator,ranks,nodes,size,bytes,count,"
    "type,op,root,in_place,calls,time_us,algbw_gbs,busbw_gbs,wrong,x_floor,least_bytes,"
    "copy_pct,plan_pct,wire_bytes,wire_us,wire_pct,path,algorithm,floor_us,copy_gbs,gpus,gpu,mpi,"
    "first_us,rotate,after_kernel,offsets,nccl_version,test_gpus"
)


def status_of(row: Row, contender: Contender) -> str:
    if row["wrong"] != "0":
        return "wrong"
    return "absent" if contender.name == "rondo" and not row["path"] else "ok"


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


def main() -> int:
    args = parse_arguments(__doc__)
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

#!/usr/bin/env python3
"""Draws latency and bandwidth against size from the CSV that compare.py writes.

There is one picture for each collective, form, allocator and job, with a line for each contender
and one for the hardware's limit. It needs matplotlib.
"""

from __future__ import annotations

import argparse
import csv
import re
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

Row = dict[str, str]

LIMIT = "hardware limit"
STYLES = {  # Label, and matplotlib's colour, marker and line.
    "rondo": ("Rondo", "C0o-"),
    "stock": ("stock Open MPI", "C1s-"),
    "ucc": ("UCC", "C2^-"),
    "staged": ("staging by hand", "C3v-"),
    "nccl": ("NCCL", "C4D-"),
    LIMIT: (LIMIT, "k--"),
}


class PlotError(Exception):
    """Something that keeps a file from being drawn."""


class Job(NamedTuple):
    collective: str
    form: str
    ranks: int
    nodes: int
    mps: bool
    allocator: str
    test_gpus: int

    def file_name(self, with_allocator: bool) -> str:
        name = f"{self.collective}-{self.form}-{self.ranks}-ranks"
        name += (f"-{self.nodes}-nodes" if self.nodes > 1 else "") + ("-mps" if self.mps else "")
        name += f"-as-{self.test_gpus}-gpus" if self.test_gpus else ""
        name += f"-{self.allocator}" if with_allocator else ""
        return re.sub(r"[^\w-]", "_", name) + ".svg"


@dataclass
class Picture:
    hardware: str
    # For each line, the microseconds of each run at each size.
    samples: dict[str, dict[int, list[float]]] = field(default_factory=dict)

    def add(self, line: str, size: int, microseconds: float) -> None:
        if size <= 0 or not 0 < microseconds < float("inf"):
            raise ValueError("a size or time is not above 0")
        self.samples.setdefault(line, {}).setdefault(size, []).append(microseconds)

    def medians(self, line: str) -> dict[int, float]:
        runs = self.samples[line]
        return {size: statistics.median_low(runs[size]) for size in sorted(runs)}


def limit_of(row: Row) -> float | None:
    """The wire across nodes; on one GPU a launch or a copy, whichever is longer; else unknown."""
    if int(row["nodes"]) > 1:
        return float(row["wire_us"]) if row["wire_us"] else None
    # Calls on a stream are not waited for one by one, so the launch floor does not bound them.
    if row["gpus"] != "1" or row["form"] in ("queued", "graph"):
        return None
    return max(float(row["floor_us"]), int(row["least_bytes"]) / float(row["copy_gbs"]) / 1e3)


def add_row(pictures: dict[Job, Picture], row: Row) -> None:
    if row["contender"] not in STYLES:
        raise ValueError(f"there is no contender {row['contender']!r}")
    job = Job(
        row["collective"],
        row["form"],
        int(row["ranks"]),
        int(row["nodes"]),
        row["mps"] == "1",
        row.get("allocator", ""),
        int(row.get("test_gpus") or 0),
    )
    hardware = f"{row['gpus']} x {row['gpu']}" if row["gpu"] else "host buffers"
    picture = pictures.setdefault(job, Picture(f"{hardware}, {row['mpi']}"))
    picture.add(row["contender"], int(row["bytes"]), float(row["time_us"]))
    limit = limit_of(row)
    if limit is not None:
        picture.add(LIMIT, int(row["bytes"]), limit)


def read_pictures(results: Path) -> dict[Job, Picture]:
    pictures: dict[Job, Picture] = {}
    with results.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file, restval="")
        try:
            for row in reader:
                if row["status"] == "ok":
                    add_row(pictures, row)
        except KeyError as error:
            raise PlotError(f"{results} has no column {error}; give compare.py's CSV") from error
        except (ValueError, ZeroDivisionError, csv.Error) as error:
            raise PlotError(f"{results}:{reader.line_num}: {error}") from error
    if not pictures:
        raise PlotError(f"{results} has no row whose status is ok")
    return pictures


def size_label(size: float, _position: object = None) -> str:
    for suffix, shift in (("G", 30), ("M", 20), ("K", 10)):
        if size % (1 << shift) == 0:
            return f"{int(size) >> shift}{suffix}"
    return f"{size:.10g}"


def draw(job: Job, picture: Picture, path: Path) -> None:
    try:
        from matplotlib import rc_context
        from matplotlib.figure import Figure
    except ImportError as error:
        raise PlotError("plots need matplotlib, which this Python lacks") from error

    with rc_context({"svg.fonttype": "none", "text.parse_math": False}):
        figure = Figure(figsize=(10, 4), layout="constrained")
        latency, bandwidth = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
        for line, (label, style) in STYLES.items():
            if line in picture.samples:
                times = picture.medians(line)
                rates = [size / time / 1e3 for size, time in times.items()]
                latency.plot(list(times), list(times.values()), style, label=label, markersize=4)
                bandwidth.plot(list(times), rates, style, markersize=4)
        latency.set_yscale("log")
        latency.yaxis.set_major_formatter("{x:,.10g}")
        latency.tick_params(which="minor", labelleft=False)
        bandwidth.set_ylim(bottom=0)
        for axes, label in ((latency, "time of a call (µs)"), (bandwidth, "size ÷ time (GB/s)")):
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter(size_label)
            axes.set(xlabel="size (bytes)", ylabel=label)
            axes.grid(alpha=0.3)
        latency.legend()
        title = f"{job.collective}, {job.form}, {job.ranks} ranks"
        title += (f" on {job.nodes} nodes" if job.nodes > 1 else "") + (", MPS" if job.mps else "")
        title += f", planned for {job.test_gpus} GPUs" if job.test_gpus else ""
        title += f", {job.allocator}" if job.allocator not in ("", "malloc") else ""
        figure.suptitle(f"{title}: {picture.hardware}")
        figure.savefig(path, metadata={"Date": None})


def draw_all(results: Path, folder: Path) -> None:
    pictures = read_pictures(results)
    folder.mkdir(parents=True, exist_ok=True)
    several_allocators = len({job.allocator for job in pictures}) > 1
    for job, picture in pictures.items():
        path = folder / job.file_name(with_allocator=several_allocators)
        draw(job, picture, path)
        print(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a CSV file from compare.py")
    parser.add_argument("folder", type=Path, help="where the SVG files go")
    args = parser.parse_args()
    try:
        draw_all(args.results, args.folder)
    except (PlotError, OSError) as error:
        print(f"plot.py: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""The table that compare.py prints: each contender's time, and Rondo's beside the best rival."""

from __future__ import annotations

import statistics

from compare_jobs import Row
from plot import size_label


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

#!/usr/bin/env python3
"""Plans each workload at its own size and at ten times that, and prints how time and memory grow."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import workloads
from compare_dump import Run, run

FACTOR = 10
RUNS = 5
MEBIBYTE = 1 << 20


def median_of(runs: list[Run]) -> tuple[float, float]:
    return statistics.median(r.seconds for r in runs), max(r.peak_bytes for r in runs) / MEBIBYTE


def measure(berth: Path, name: str, folder: Path) -> list[tuple[float, float]]:
    """Returns seconds and MiB at both sizes."""
    runs: dict[Path, list[Run]] = {}
    for scale in (1, FACTOR):
        # Another process makes the file, since a child's peak memory starts at its parent's.
        run([sys.executable, workloads.__file__, name, str(scale)], cluster := folder / f"{scale}.json")
        runs[cluster] = []
    for _ in range(RUNS):
        for cluster, so_far in runs.items():
            so_far.append(run([berth, "plan", "-f", cluster, "-o", "json"], folder / "report.json", statuses=(0, 1)))
    return [median_of(each) for each in runs.values()]


def main() -> None:
    scalable = [name for name in workloads.WORKLOADS if name != "openb"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=scalable, metavar="WORKLOAD", help=", ".join(scalable))
    parser.add_argument("--berth", type=Path, default=Path("build/berth"))
    parser.add_argument("--time-at-most", type=float, default=30, help="fail over this growth (default: 30)")
    parser.add_argument("--memory-at-most", type=float, default=12, help="fail over this growth (default: 12)")
    args = parser.parse_args()
    print("| Workload | Time at ten times | Growth | Peak memory at ten times | Growth |\n|---|--:|--:|--:|--:|")
    failed = False
    for name in args.names:
        with tempfile.TemporaryDirectory() as folder:
            (small_seconds, small_mib), (seconds, mib) = measure(args.berth, name, Path(folder))
        time, memory = seconds / small_seconds, mib / small_mib
        print(f"| `{name}` | {seconds:.2f} s | {time:.1f} | {mib:.0f} MiB | {memory:.1f} |", flush=True)
        failed |= time > args.time_at_most or memory > args.memory_at_most
    raise SystemExit(failed)


if __name__ == "__main__":
    main()

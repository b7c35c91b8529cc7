#!/usr/bin/env python3
"""Plans the dump of large_dump.py, and prints berth's peak memory and its speed over that of the JSON library's bare
event loop on the same file.

The bare loop is not built by default: cmake --build build --target bare_json. At scale 1 the dump takes 2 GB of the
temporary folder.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import large_dump

MEGABYTE = 10**6


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(argv: list[str | Path], output: Path, statuses: tuple[int, ...] = (0,)) -> Run:
    with output.open("wb") as out:
        start = time.monotonic()
        child = subprocess.Popen(argv, stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in statuses:
        raise SystemExit(f"{argv[0]} ended with status {child.returncode}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def describe(name: str, runs: list[Run], size: int) -> float:
    """Returns the median time."""
    seconds, cpu = statistics.median(r.seconds for r in runs), statistics.median(r.cpu_seconds for r in runs)
    print(f"{name}: {seconds:.2f} s, CPU {cpu:.2f} s, {size / MEGABYTE / seconds:.0f} MB/s")
    return seconds


def compare(args: argparse.Namespace, folder: Path) -> bool:
    dump, report = folder / "dump.json", folder / "report.json"
    run([sys.executable, large_dump.__file__, str(args.scale)], dump)
    bare, ours = [], []
    for _ in range(args.runs):  # In turns, so that a change in the machine's load meets both.
        bare.append(run([args.bare or args.berth.with_name("bare_json"), dump], report))
        ours.append(run([args.berth, "plan", "-f", dump, "-o", "json"], report))
    summary, size = json.loads(report.read_text())["summary"], dump.stat().st_size
    print(f"{size / MEGABYTE:.0f} MB: {summary['nodes']} nodes, {summary['scheduled']} pods")
    if summary["scheduled"] != large_dump.scaled(large_dump.PODS, args.scale):
        raise SystemExit("berth lost or made pods")
    ratio = describe("bare event loop", bare, size) / describe("berth plan", ours, size)
    peak = max(r.peak_bytes for r in ours) / MEGABYTE
    print(f"berth plan: {ratio:.2f}x the speed of the bare loop, in {peak:.0f} MB")
    return bool(ratio >= args.at_least and peak <= args.memory_at_most)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("berth", type=Path)
    parser.add_argument("--bare", type=Path, help="the bare loop (default: bare_json, beside berth)")
    parser.add_argument("--scale", type=float, default=1, help="1 is 5,000 nodes and 150,000 pods")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--at-least", type=float, default=1 / 3, help="fail under this ratio of speeds (default: 1/3)")
    parser.add_argument("--memory-at-most", type=float, default=500, metavar="MB", help="(default: 500)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        holds = compare(args, Path(folder))
    if not holds:
        print(f"wanted at least {args.at_least:.2f}x, in at most {args.memory_at_most:.0f} MB", file=sys.stderr)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())

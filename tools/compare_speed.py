#!/usr/bin/env python3
"""Runs kube-scheduler and berth on the same workloads, one after the other, and prints the ratios.

plan:  kube-scheduler's deciding time over the wall time of the whole `berth plan` process. The peer's time
       is the smaller of its own algorithm metric (which includes waiting for a core that the API server
       holds) and its CPU time (which includes watching and binding), so it is an upper bound. Against that,
       the peer scores only a sample of the nodes, and berth's time includes reading and writing.
audit: kube-scheduler's time, taken the same way, to place the pods of `fleet` once, over the wall time of the whole
       `berth audit` of `deployments`. It fails under 10, or under --audit-at-least. With that flag, `plan` measures
       the audit too, against its own run of `fleet`.
live:  both schedulers against a fresh real API server, client rate limits lifted: the scheduler process's CPU time, its
       peak memory, and pods bound a second, which must be at least kube-scheduler's.
all:   those three against one run of kube-scheduler for each workload, held to berth's goals.
peer:  kube-scheduler alone.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from kube import Client, ControlPlane, Object, as_list, free_ports, is_pending, program
from workloads import WORKLOADS, available, deployments

FIRST_SECONDS = 200  # kube-scheduler preempts for every pod before it binds the first.
AUDIT_RATIO = 10
PLAN_RATIO, MEAN_PLAN_RATIO = 300, 1000
LIVE_RATIO, LIVE_MEMORY_RATIO = 20, 5
QUIET_SECONDS = 20  # A run whose pods do not all fit ends this long after its last binding.


@dataclass
class Run:
    bound: int
    seconds: float
    cpu_seconds: float
    peak_mib: float
    algorithm_seconds: float = 0

    @property
    def deciding_seconds(self) -> float:
        return min(self.algorithm_seconds, self.cpu_seconds)


def load(plane: ControlPlane, objects: list[Object]) -> None:
    def create(part: list[Object]) -> None:
        api = Client(plane.port)
        for obj in part:
            api.create(obj)

    create([o for o in objects if o["kind"] == "PriorityClass"])
    rest = [o for o in objects if o["kind"] != "PriorityClass"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, [rest[i::4] for i in range(4)]))
    time.sleep(2)  # The API server's own work on the load would count against the scheduler.


def note_bindings(plane: ControlPlane, moments: list[float]) -> None:
    """A pod leaves a watch on unbound pods when it is bound. The server drops slow watchers, so resume."""
    api = Client(plane.port)

    def follow(version: str) -> None:
        try:
            while True:
                for line in api.send(
                    "GET", f"/api/v1/pods?watch=1&fieldSelector=spec.nodeName%3D&resourceVersion={version}"
                ):
                    version = re.findall(rb'"resourceVersion":"(\d+)"', line)[0].decode()
                    if line.startswith(b'{"type":"DELETED"'):
                        moments.append(time.monotonic())
        except (OSError, HTTPException):  # The API server was stopped.
            pass

    start = api.call("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
    threading.Thread(target=follow, args=[start], daemon=True).start()


def wait_for_events(plane: ControlPlane) -> None:
    """berth writes its events after its bindings, and their cost counts."""
    api, written = Client(plane.port), -1

    def count() -> int:
        page = api.call("GET", "/api/v1/events?limit=1")
        return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))

    while written != (written := count()):
        time.sleep(1)


def cpu_seconds(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def memory_mib(pid: int, field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def run_live(objects: list[Object], berth: str | None, settings: Object) -> Run:
    """Runs `berth scheduler`, or kube-scheduler when berth is None."""
    argv = [berth, "scheduler"] if berth else [program("kube-scheduler")]
    with ControlPlane() as plane:
        load(plane, objects)
        moments: list[float] = []
        note_bindings(plane, moments)
        config, port = plane.scheduler_config(settings), free_ports(1)[0]
        start = time.monotonic()
        child = plane.spawn(
            "scheduler",
            [
                *argv,
                f"--config={config}",
                f"--secure-port={port}",
                "--bind-address=127.0.0.1",
                "--authorization-always-allow-paths=/metrics",
            ],
        )
        wanted = sum(map(is_pending, objects))
        while (
            child.poll() is None
            and len(moments) < wanted
            and time.monotonic() - (moments or [start + FIRST_SECONDS])[-1] < QUIET_SECONDS
        ):
            time.sleep(0.1)
        if not moments or child.poll() is not None:
            log = (plane.dir / "scheduler.log").read_text()[-2000:]
            raise SystemExit(f"{argv[0]} bound nothing or ended:\n{log}")
        unbound = Client(plane.port).call("GET", "/api/v1/pods?fieldSelector=spec.nodeName%3D")["items"]
        if len(moments) != wanted - len(unbound):
            raise SystemExit(f"the watch saw {len(moments)} bindings of {wanted - len(unbound)}: run it again")
        if berth:
            wait_for_events(plane)
        run = Run(len(moments), moments[-1] - start, cpu_seconds(child.pid), memory_mib(child.pid, "VmHWM"))
        metrics = Client(port).send("GET", "/metrics").read().decode()
        run.algorithm_seconds = float(re.findall(r"scheduling_algorithm_duration_seconds_sum (\S+)", metrics)[0])
        return run


def run_berth(berth: str, command: str, objects: list[Object], runs: int) -> tuple[Object, float]:
    """Returns the summary of the report and the median wall time."""
    with tempfile.TemporaryDirectory() as folder:
        cluster, report = Path(folder, "cluster.json"), Path(folder, "report.json")
        cluster.write_text(as_list(objects))
        times = []
        for _ in range(runs):
            with open(report, "wb") as out:
                start = time.monotonic()
                status = subprocess.run([berth, command, "-f", cluster, "-o", "json"], stdout=out).returncode
                times.append(time.monotonic() - start)
            if status not in (0, 1):
                raise SystemExit(f"berth {command} ended with status {status}")
        return json.loads(report.read_text())["summary"], statistics.median(times)


def measure_peer(name: str, objects: list[Object], args: argparse.Namespace) -> Run:
    peer = run_live(objects, None, {"percentageOfNodesToScore": 100} if args.all_nodes else {})
    print(
        f"{name}: kube-scheduler bound {peer.bound}/{sum(map(is_pending, objects))} "
        f"at {peer.bound / peer.seconds:.0f}/s, "
        f"algorithm {peer.algorithm_seconds:.1f} s, CPU {peer.cpu_seconds:.1f} s, {peer.peak_mib:.0f} MiB",
        flush=True,
    )
    return peer


def check_same_work(name: str, bound: int, peer: Run) -> None:
    if abs(bound - peer.bound) > 0.05 * peer.bound:
        raise SystemExit(f"{name}: berth placed {bound} pods and kube-scheduler {peer.bound}")


def compare_plan(name: str, objects: list[Object], peer: Run, args: argparse.Namespace) -> float:
    summary, seconds = run_berth(args.berth, "plan", objects, runs=5)
    bound, ratio = sum(map(is_pending, objects)) - summary["pending"], peer.deciding_seconds / seconds
    print(f"{name}: berth plan placed {bound} in {seconds * 1000:.0f} ms: {ratio:.0f}x", flush=True)
    check_same_work(name, bound, peer)
    return ratio


def compare_live(name: str, objects: list[Object], peer: Run, args: argparse.Namespace) -> tuple[float, bool]:
    """Returns the ratio of CPU times, and whether the rate and the memory are good enough."""
    ours = run_live(objects, args.berth, {})
    ratio = peer.cpu_seconds / max(ours.cpu_seconds, 0.01)
    rate, memory = peer.seconds / ours.seconds, peer.peak_mib / ours.peak_mib
    print(
        f"{name}: berth scheduler bound {ours.bound} at {ours.bound / ours.seconds:.0f}/s, "
        f"CPU {ours.cpu_seconds:.2f} s, {ours.peak_mib:.0f} MiB: "
        f"{rate:.2f}x the rate, {ratio:.1f}x less CPU, {memory:.1f}x less memory",
        flush=True,
    )
    check_same_work(name, ours.bound, peer)
    return ratio, rate >= 1 and memory >= args.memory_at_least


def compare_audit(peer: Run, args: argparse.Namespace) -> float:
    objects = deployments(args.scale)
    summary, seconds = run_berth(args.berth, "audit", objects, runs=3)
    ratio = peer.deciding_seconds / seconds
    print(
        f"deployments: berth audit tried {summary['scenarios']} scenarios in {seconds:.2f} s: {ratio:.1f}x", flush=True
    )
    kinds = Counter(obj["kind"] for obj in objects)
    if summary["scenarios"] < 2 * kinds["Node"] + kinds["Deployment"]:
        raise SystemExit("deployments: berth audit left scenarios out")
    return ratio


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["peer", "plan", "audit", "live", "all"])
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--berth", default="build/berth")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--all-nodes", action="store_true", help="make kube-scheduler score every node, as berth does")
    parser.add_argument("--at-least", type=float, default=0, help="fail under this ratio")
    parser.add_argument("--mean-at-least", type=float, default=0, help="fail under this geometric mean of the ratios")
    parser.add_argument("--memory-at-least", type=float, default=0, help="live: fail under this ratio of peak memory")
    parser.add_argument("--audit-at-least", type=float, help="measure the audit, and fail under this ratio")
    args = parser.parse_args()
    if args.mode == "audit":
        args.names = args.names or ["fleet"]
        if args.audit_at_least is None:
            args.audit_at_least = args.at_least or AUDIT_RATIO
    args.names = args.names or available()
    if args.mode == "all":
        args.at_least, args.mean_at_least = args.at_least or PLAN_RATIO, args.mean_at_least or MEAN_PLAN_RATIO
        args.memory_at_least = args.memory_at_least or LIVE_MEMORY_RATIO
        if args.audit_at_least is None and "fleet" in args.names:
            args.audit_at_least = AUDIT_RATIO
    if args.audit_at_least is not None and "fleet" not in args.names:
        parser.error("the audit is measured against fleet, which is not among the workloads")
    return args


def main() -> None:
    args = parse_arguments()
    ratios, failed = [], False
    for name in args.names:
        objects = WORKLOADS[name](args.scale)
        peer = measure_peer(name, objects, args)
        if args.mode in ("plan", "all"):
            ratios.append(compare_plan(name, objects, peer, args))
        if args.mode in ("live", "all"):
            ratio, is_enough = compare_live(name, objects, peer, args)
            failed |= not is_enough or (args.mode == "all" and ratio < LIVE_RATIO)
            ratios += [ratio] if args.mode == "live" else []
        if name == "fleet" and args.audit_at_least is not None:
            failed |= compare_audit(peer, args) < args.audit_at_least
    if ratios:
        worst, mean = min(ratios), statistics.geometric_mean(ratios)
        print(f"worst ratio {worst:.1f}x, mean {mean:.1f}x")
        failed |= worst < args.at_least or mean < args.mean_at_least
    raise SystemExit(failed)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Runs `berth up` beside etcd, kube-apiserver, kube-controller-manager and kube-scheduler, and prints the ratios.

ready:  from starting the first process on an empty folder until a pod would be admitted and scheduled.
memory: the resident memory of those processes, idle. berth's includes three simulated nodes, and the peer's none.
burst:  from creating one Deployment until all its replicas are Running. The peer's nodes are `berth agent`'s.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from berth_cluster import BerthUp
from compare_speed import memory_mib
from kube import Client, ControlPlane, free_ports, is_served, make, program, wait_for

IDLE_SECONDS = 30
STARTS = 5
NO_LIMIT = 100000
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"


@dataclass
class Figures:
    ready_seconds: float = 0
    idle_mib: float = 0
    burst_seconds: float = 0
    burst_mib: float = 0


def answers(port: int, path: str) -> bool:
    with contextlib.suppress(OSError), contextlib.closing(Client(port)) as api:
        return is_served(api, path)
    return False


class Peer(ControlPlane):
    """With default admission, no elections and no rate limits. Its clock starts once its keys are made."""

    disabled_admission = ""
    apiserver_flags = (
        "--enable-priority-and-fairness=false",
        "--max-requests-inflight=0",
        "--max-mutating-requests-inflight=0",
    )

    def __init__(self, folder: Path, berth: str, nodes: int) -> None:
        self.parent_folder, self.berth, self.nodes = folder, berth, nodes

    def spawn(self, name: str, argv: list[str]) -> subprocess.Popen[bytes]:
        if not self.children:
            self.started = time.monotonic()
        return super().spawn(name, argv)

    def _start(self) -> None:
        super()._start()
        access, port = f"--kubeconfig={self.kubeconfig}", free_ports(1)[0]
        limits = [f"--kube-api-qps={NO_LIMIT}", f"--kube-api-burst={NO_LIMIT}"]
        manager = [program("kube-controller-manager"), access, "--leader-elect=false", "--secure-port=0", *limits]
        self.spawn("controllers", manager)
        scheduler = [program("kube-scheduler"), f"--config={self.scheduler_config({})}"]
        self.spawn("scheduler", [*scheduler, f"--secure-port={port}", "--bind-address=127.0.0.1"])
        wait_for("kube-scheduler", lambda: answers(port, "/readyz"))
        if self.nodes:
            self.spawn("agent", [self.berth, "agent", access, *node_flags(self.nodes), "--kube-api-qps=-1"])


class Own(BerthUp):
    def __init__(self, folder: Path, berth: str, nodes: int) -> None:
        super().__init__(berth, *(node_flags(nodes) if nodes else []))
        self.parent_folder = folder

    def _start(self) -> None:
        self.started = time.monotonic()
        super()._start()


def node_flags(count: int) -> list[str]:
    return [f"--simulated-nodes={count}", "--simulated-control-plane=false"]


def await_first_account(plane: ControlPlane) -> None:
    """No pod is admitted before its service account is there."""
    wait_for("the default account", lambda: answers(plane.port, "/api/v1/namespaces/default/serviceaccounts/default"))


def await_nodes(api: Client, count: int) -> None:
    def are_usable() -> bool:
        time.sleep(1)
        nodes = api.call("GET", "/api/v1/nodes")["items"]
        return len(nodes) == count and not any(node["spec"].get("taints") for node in nodes)

    wait_for("the nodes", are_usable)


def time_burst(plane: ControlPlane, replicas: int) -> float:
    labels = {"app": "web"}
    container = {"name": "web", "image": "web:1", "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}}}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    with contextlib.closing(Client(plane.port)) as api:
        start = time.monotonic()
        seen = api.call("POST", DEPLOYMENTS, make("apps/v1", "Deployment", "web", spec=spec))
        while seen["status"].get("readyReplicas") != replicas:
            api.close()
            for line in api.send("GET", f"{DEPLOYMENTS}?watch=1"):
                seen = json.loads(line)["object"]
                if seen["status"].get("readyReplicas") == replicas:
                    break
        seconds = time.monotonic() - start
        api.close()
        pods = api.call("GET", "/api/v1/pods")["items"]
    if [pod["status"]["phase"] for pod in pods] != ["Running"] * replicas:
        raise SystemExit(f"the Deployment is ready, but not with {replicas} Running pods")
    return seconds


def measure(side: type[Peer | Own], args: argparse.Namespace) -> Figures:
    figures, starts = Figures(), []
    for turn in range(STARTS if "start" in args.parts else 0):
        with side(args.folder, args.berth, 0) as plane:
            await_first_account(plane)
            starts.append(time.monotonic() - plane.started)
            if turn == 0:
                time.sleep(IDLE_SECONDS)
                figures.idle_mib = sum(memory_mib(child.pid, "VmRSS") for child in plane.children)
        figures.ready_seconds = statistics.median(starts)
    if "burst" in args.parts:
        with side(args.folder, args.berth, args.nodes) as cluster, contextlib.closing(Client(cluster.port)) as api:
            await_first_account(cluster)
            await_nodes(api, args.nodes)
            time.sleep(10)  # The work of adding the nodes would count against the burst.
            figures.burst_seconds = time_burst(cluster, args.replicas)
            figures.burst_mib = sum(memory_mib(child.pid, "VmHWM") for child in cluster.children)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--berth", default="build/berth")
    parser.add_argument("--folder", type=Path, default=Path("/var/tmp"), help="both stores go here: use a real disk")
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--replicas", type=int, default=10000)
    parser.add_argument("--parts", nargs="+", choices=["start", "burst"], default=["start", "burst"])
    parser.add_argument("--no-peer", action="store_true", help="berth alone, to profile it")
    args = parser.parse_args()
    own = measure(Own, args)
    if args.no_peer:
        print(own)
        return
    peer = measure(Peer, args)
    rows = [
        ("ready, s", peer.ready_seconds, own.ready_seconds, 20),
        ("idle, MiB", peer.idle_mib, own.idle_mib, 20),
        ("burst, s", peer.burst_seconds, own.burst_seconds, 5),
        ("burst, peak MiB", peer.burst_mib, own.burst_mib, 0),
    ]
    print(f"{'':16}{'Kubernetes':>12}{'berth':>10}{'ratio':>8}{'wanted':>8}")
    is_short = False
    for name, theirs, ours, wanted in rows:
        if ours:
            print(f"{name:16}{theirs:12.3f}{ours:10.3f}{theirs / ours:8.1f}{wanted or '':>8}")
            is_short |= theirs / ours < wanted
    raise SystemExit(is_short)


if __name__ == "__main__":
    main()

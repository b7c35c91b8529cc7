#!/usr/bin/env python3
"""Runs `berth agent` beside the kubelet, each on a containerd of its own, for one kube-apiserver. This takes root.

start:  from creating a pod that names its node until a watch shows it Ready; the median. The two take turns.
memory: the resident memory of the one process, once those pods run. berth's includes its Services and its DNS.

Each pod has the token that an API server adds, a ConfigMap volume, and a Service. The exit status is 1 if berth takes
more than a fifth of the kubelet's memory, or is slower.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import statistics
import time

import images
import isolation
from compare_speed import memory_mib
from kube import Client, ControlPlane, Object, make
from real_node import Node

SIDES = ("kubelet", "berth")
SETTLING_SECONDS = 30
LEAST_MEMORY_RATIO = 5


class Plane(ControlPlane):
    disabled_admission = "TaintNodesByCondition"


def furnish(api: Client, side: str) -> None:
    """What the controllers would give a namespace, and what its pods use."""
    api.create(make("v1", "Namespace", side))
    home = f"/api/v1/namespaces/{side}"
    api.call("POST", f"{home}/serviceaccounts", make("v1", "ServiceAccount", "default"))
    api.call("POST", f"{home}/configmaps", make("v1", "ConfigMap", "kube-root-ca.crt", data={"ca.crt": "none"}))
    api.call("POST", f"{home}/configmaps", make("v1", "ConfigMap", "settings", data={"mode": "test"}))
    api.call("POST", f"{home}/services", make("v1", "Service", "web", spec={"ports": [{"port": 80}]}))


def is_ready(pod: Object) -> bool:
    return any(c["type"] == "Ready" and c["status"] == "True" for c in pod["status"].get("conditions", []))


def time_start(api: Client, side: str, name: str) -> float:
    mount = {"name": "settings", "mountPath": "/settings"}
    container = {"name": "c", "image": images.BUSYBOX, "command": ["sleep", "86400"], "volumeMounts": [mount]}
    volume = {"name": "settings", "configMap": {"name": "settings"}}
    spec = {"nodeName": side, "containers": [container], "volumes": [volume]}
    pods = f"/api/v1/namespaces/{side}/pods"
    start = time.monotonic()
    version = api.call("POST", pods, make("v1", "Pod", name, spec=spec))["metadata"]["resourceVersion"]
    changes = api.send("GET", f"{pods}?watch=1&fieldSelector=metadata.name={name}&resourceVersion={version}")
    next(line for line in changes if is_ready(json.loads(line)["object"]))
    seconds = time.monotonic() - start
    api.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--berth", default="build/berth")
    parser.add_argument("--pods", type=int, default=20, help="on each node")
    args = parser.parse_args()
    if not isolation.isolate():
        raise SystemExit("this takes root, for namespaces of its own")

    with Plane() as plane, contextlib.closing(Client(plane.port)) as api:
        nodes = {side: Node(plane, side, number) for number, side in enumerate(SIDES)}
        nodes["kubelet"].start_kubelet()
        nodes["berth"].start_agent(args.berth)
        starts: dict[str, list[float]] = {side: [] for side in SIDES}
        for side in SIDES:
            furnish(api, side)
        for number in range(args.pods):
            for side in SIDES:
                starts[side].append(time_start(api, side, f"p{number}"))
        time.sleep(SETTLING_SECONDS)
        if not all(map(is_ready, api.call("GET", "/api/v1/pods")["items"])):
            raise SystemExit("not every pod has stayed Ready")
        memory = [memory_mib(nodes[side].agent.pid, "VmRSS") for side in SIDES]

    start = [1000 * statistics.median(starts[side]) for side in SIDES]
    print(f"{'':32}{SIDES[0]:>10}{SIDES[1]:>10}{'ratio':>8}")
    for title, (peer, own) in {f"memory with {args.pods} pods, MiB": memory, "create to Ready, ms": start}.items():
        print(f"{title:32}{peer:10.1f}{own:10.1f}{peer / own:8.1f}")
    raise SystemExit(memory[0] < LEAST_MEMORY_RATIO * memory[1] or start[0] < start[1])


if __name__ == "__main__":
    main()

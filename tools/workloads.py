#!/usr/bin/env python3
"""Benchmark clusters as a JSON List: nodes, bound pods, then pending pods.

usage: workloads.py NAME [SCALE] > cluster.json

The first five follow the sizes of Kubernetes' scheduler_perf suite. `fleet` is a mixed production-like
cluster, `unique` gives every pod its own requests and selector, and `openb` is a public production trace.

`openb` is Alibaba's 2023 GPU cluster trace (Weng et al., USENIX ATC 2023), as published under Apache-2.0 in
hkust-adsl/kubernetes-scheduler-simulator. It is not part of berth: set OPENB_TRACE to a folder that holds its node
list as nodes.csv and its pod list as pods.csv.
"""

from __future__ import annotations

import csv
import itertools
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kube import Object, as_list, make
from random_cluster import GPU, HOST, ZONE

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def node(
    i: int,
    cpu: str = "4",
    memory: str = "32Gi",
    labels: Object | None = None,
    taints: list[Object] | None = None,
    gpus: int = 0,
) -> Object:
    room = {"cpu": cpu, "memory": memory, "pods": "110", **({GPU: str(gpus)} if gpus else {})}
    return make(
        "v1",
        "Node",
        f"node-{i}",
        {"labels": {HOST: f"node-{i}", ZONE: f"z{i % 3}", **(labels or {})}},
        spec={"taints": taints or []},
        status={"capacity": room, "allocatable": room},
    )


def pod(
    name: str, app: str, cpu: str = "100m", memory: str = "500Mi", gpus: int = 0, on: int | None = None, **spec: Any
) -> Object:
    resources = {"requests": {"cpu": cpu, "memory": memory}, **({"limits": {GPU: str(gpus)}} if gpus else {})}
    return make(
        "v1",
        "Pod",
        name,
        {"namespace": "default", "labels": {"app": app}},
        spec={
            "containers": [{"name": "main", "image": f"{app}:1", "resources": resources}],
            "terminationGracePeriodSeconds": 0,
            **({} if on is None else {"nodeName": f"node-{on}"}),
            **spec,
        },
    )


def term(app: str, key: str) -> Object:
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def spread_over(app: str, key: str, skew: int, when: str = "DoNotSchedule") -> Object:
    return {"topologySpreadConstraints": [{**term(app, key), "maxSkew": skew, "whenUnsatisfiable": when}]}


def uniform(bound: int, pending: int, rules: Object) -> Callable[[float], list[Object]]:
    def build(scale: float) -> list[Object]:
        nodes = int(5000 * scale)
        return (
            [node(i) for i in range(nodes)]
            + [pod(f"old-{i}", "web", on=i % nodes, **rules) for i in range(int(bound * scale))]
            + [pod(f"new-{i}", "web", **rules) for i in range(int(pending * scale))]
        )

    return build


def preemption(scale: float) -> list[Object]:
    nodes = int(1000 * scale)
    return (
        [make("scheduling.k8s.io/v1", "PriorityClass", "high", value=10)]
        + [node(i) for i in range(nodes)]
        + [pod(f"old-{i}", "low", "900m", on=i % nodes) for i in range(4 * nodes)]
        + [pod(f"new-{i}", "high", "3", priorityClassName="high") for i in range(nodes)]
    )


def pooled_nodes(count: int, rng: random.Random) -> list[Object]:
    """Every tenth node is in a tainted pool of its own."""
    taint = [{"key": "pool", "value": "batch", "effect": "NoSchedule"}]
    return [
        node(
            i,
            *rng.choice([("16", "64Gi"), ("32", "128Gi"), ("64", "256Gi"), ("32", "256Gi")]),
            labels={
                "pool": "general" if i % 10 else "batch",
                "rack": f"r{i // 40}",
                "disk": rng.choice(["ssd", "hdd"]),
            },
            taints=[] if i % 10 else taint,
        )
        for i in range(count)
    ]


def fleet(scale: float) -> list[Object]:
    """500 services of skewed sizes, each with a Service (so default spreading applies), arriving interleaved.

    Four pods in five are already bound, each to a node of its pool and apart from its own replicas.
    """
    rng = random.Random(1)
    count = int(5000 * scale)
    nodes = pooled_nodes(count, rng)
    apps = []
    for i in range(max(7, int(500 * scale))):
        app = f"app{i}"
        rules: list[Object] = [
            {},
            spread_over(app, ZONE, 1),
            spread_over(app, HOST, 1, "ScheduleAnyway"),
            {"affinity": {"podAntiAffinity": {REQUIRED: [term(app, HOST)]}}},
            {
                "affinity": {
                    "podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term(app, HOST)}]},
                    "podAffinity": {PREFERRED: [{"weight": 20, "podAffinityTerm": term(f"app{i // 2}", "rack")}]},
                }
            },
            {"nodeSelector": {"pool": "batch"}, "tolerations": [{"key": "pool", "operator": "Exists"}]},
            {
                "affinity": {
                    "nodeAffinity": {
                        PREFERRED: [
                            {
                                "weight": 50,
                                "preference": {
                                    "matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]
                                },
                            }
                        ]
                    }
                }
            },
        ]
        apps.append(
            (
                app,
                rng.choice(["100m", "250m", "500m", "1", "2"]),
                rng.choice(["256Mi", "1Gi", "2Gi", "4Gi"]),
                rules[i % 7],
            )
        )
    drawn = rng.choices(apps, [1 / (i + 10) for i in range(len(apps))], k=5 * count)
    services = [make("v1", "Service", app, spec={"clusterIP": "None", "selector": {"app": app}}) for app, *_ in apps]
    pools = {True: itertools.cycle(range(0, count, 10)), False: itertools.cycle(i for i in range(count) if i % 10)}
    bound = sorted(drawn[: 4 * count], key=lambda app: app[0])
    return (
        nodes
        + services
        + [
            pod(f"old-{i}", app, cpu, memory, on=next(pools["nodeSelector" in rules]), **rules)
            for i, (app, cpu, memory, rules) in enumerate(bound)
        ]
        + [pod(f"new-{i}", app, cpu, memory, **rules) for i, (app, cpu, memory, rules) in enumerate(drawn[4 * count :])]
    )


def deployments(scale: float) -> list[Object]:
    """`fleet` as Deployments with no pods yet: for `berth audit` and `berth up`, not for a scheduler alone."""
    objects = fleet(scale)
    replicas: dict[str, list[Object]] = {}
    for obj in objects:
        if obj["kind"] == "Pod":
            replicas.setdefault(obj["metadata"]["labels"]["app"], []).append(obj)
    return [obj for obj in objects if obj["kind"] != "Pod"] + [
        make(
            "apps/v1",
            "Deployment",
            app,
            spec={
                "replicas": len(pods),
                "selector": {"matchLabels": {"app": app}},
                "template": {
                    "metadata": {"labels": {"app": app}},
                    "spec": {k: v for k, v in pods[0]["spec"].items() if k != "nodeName"},
                },
            },
        )
        for app, pods in replicas.items()
    ]


def unique(scale: float) -> list[Object]:
    rng = random.Random(2)
    count = int(5000 * scale)
    return pooled_nodes(count, rng) + [
        pod(
            f"new-{i}",
            f"job{i}",
            f"{rng.randint(50, 4000)}m",
            f"{rng.randint(64, 16000)}Mi",
            affinity={
                "nodeAffinity": {
                    REQUIRED: {
                        "nodeSelectorTerms": [
                            {
                                "matchExpressions": [
                                    {
                                        "key": "rack",
                                        "operator": "NotIn",
                                        "values": [f"r{rng.randrange(125)}" for _ in range(3)],
                                    }
                                ]
                            }
                        ]
                    }
                }
            },
        )
        for i in range(2 * count)
    ]


def openb(_scale: float) -> list[Object]:
    """All of the trace's pods at once. A pod that shares a GPU asks for a whole one, so some stay Pending."""
    if "OPENB_TRACE" not in os.environ:
        raise SystemExit("openb: set OPENB_TRACE to the trace's folder (see the top of workloads.py)")

    def rows(name: str) -> list[dict[str, str]]:
        with open(Path(os.environ["OPENB_TRACE"], name)) as file:
            return list(csv.DictReader(file))

    def on_models(models: str) -> Object:
        return (
            {
                "affinity": {
                    "nodeAffinity": {
                        REQUIRED: {
                            "nodeSelectorTerms": [
                                {
                                    "matchExpressions": [
                                        {"key": "gpu-model", "operator": "In", "values": models.split("|")}
                                    ]
                                }
                            ]
                        }
                    }
                }
            }
            if models
            else {}
        )

    return [
        node(i, r["cpu_milli"] + "m", r["memory_mib"] + "Mi", {"gpu-model": r["model"]}, gpus=int(r["gpu"]))
        for i, r in enumerate(rows("nodes.csv"))
    ] + [
        pod(
            r["name"],
            r["qos"].lower(),
            r["cpu_milli"] + "m",
            r["memory_mib"] + "Mi",
            int(r["num_gpu"]),
            **on_models(r["gpu_spec"]),
        )
        for r in rows("pods.csv")
    ]


WORKLOADS: dict[str, Callable[[float], list[Object]]] = {
    "basic": uniform(1000, 10000, {}),
    "spread": uniform(5000, 5000, spread_over("web", ZONE, 5)),
    "anti-affinity": uniform(1000, 2000, {"affinity": {"podAntiAffinity": {REQUIRED: [term("web", HOST)]}}}),
    "preferred-affinity": uniform(
        5000, 5000, {"affinity": {"podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": term("web", HOST)}]}}}
    ),
    "preemption": preemption,
    "fleet": fleet,
    "unique": unique,
    "openb": openb,
}


def available() -> list[str]:
    return [name for name in WORKLOADS if name != "openb" or "OPENB_TRACE" in os.environ]


def main() -> None:
    builders = {**WORKLOADS, "deployments": deployments}
    if len(sys.argv) < 2 or sys.argv[1] not in builders:
        raise SystemExit(f"usage: workloads.py {'|'.join(builders)} [SCALE]")
    print(as_list(builders[sys.argv[1]](float(sys.argv[2]) if len(sys.argv) > 2 else 1)))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Replays a whole `berth plan` on the real kube-scheduler.

usage: check_plan.py BERTH FIRST_SEED COUNT     every step, on random clusters
       check_plan.py BERTH WORKLOAD SCALE       24 of the steps, on a benchmark workload (not `preemption`)

Each placement must be one of kube-scheduler's top-scoring nodes given the placements before it, and each pod
left Pending must fit nowhere at the end. This finds stale caches, which a single `berth why` cannot.
"""

from __future__ import annotations

import itertools
import json
import random
import sys

from berth_process import conclude, run_berth
from kube import ControlPlane, Object, as_list, full_name, is_pending
from random_cluster import COMMON, Cluster
from recorder import Recorder, control_plane
from workloads import WORKLOADS

STEPS = 24


def replicas(cluster: Cluster) -> list[Object]:
    templates = cluster.rng.choices([cluster.pending("") for _ in range(4)], k=STEPS)
    return [{**pod, "metadata": {**pod["metadata"], "name": f"p{i}"}} for i, pod in enumerate(templates)]


def best_nodes(recorder: Recorder, pod: Object) -> list[str | None]:
    verdict = recorder.decide(pod)
    totals = {n: sum(verdict.get("scores", {}).get(n, {}).values()) for n in verdict["feasible"]}
    top = max(totals.values(), default=0)
    return [n for n in totals if totals[n] == top] or [None]


def first_wrong_step(berth: str, recorder: Recorder, pending: list[Object]) -> str | None:
    pods = {full_name(pod): pod for pod in pending}
    config = recorder.plane.scheduler_config(recorder.config)
    run = run_berth(
        berth,
        "plan",
        "--scheduler-only",
        "-f",
        "-",
        "-o",
        "json",
        "--config",
        config,
        stdin=as_list(COMMON + recorder.objects + pending),
    )
    if run.returncode == 2:
        return f"refused: {run.stderr[:300]}"
    steps = json.loads(run.stdout)["pods"]
    if sorted(step["pod"] for step in steps) != sorted(pods):
        return "`pods` does not list each pending pod once"
    asked = set(random.Random(0).sample(range(len(steps)), STEPS))
    for i, step in enumerate(steps):
        pod = pods[step["pod"]]
        if i in asked and step["node"] not in (best := best_nodes(recorder, pod)):
            return f"step {i}: {step['pod']} went to {step['node']}, kube-scheduler's best are {best[:12]}"
        if step["node"]:
            recorder.place(pod, step["node"])
    return None


def check_workload(berth: str, plane: ControlPlane, name: str, scale: float) -> str | None:
    objects = WORKLOADS[name](scale)
    with Recorder(plane, [obj for obj in objects if not is_pending(obj)], None) as recorder:
        problem = first_wrong_step(berth, recorder, list(filter(is_pending, objects)))
    return problem and f"{name}: {problem}"


def check_seeds(berth: str, plane: ControlPlane, first: int, count: int) -> list[str | None]:
    problems: list[str | None] = []
    for seed in itertools.count(first):
        cluster = Cluster(seed)
        if {"preemption", "volumes"} & set(cluster.features):  # A placement would change more than one pod.
            continue
        with Recorder(plane, cluster.objects, cluster.config) as recorder:
            problem = first_wrong_step(berth, recorder, replicas(cluster))
        problems.append(problem and f"seed {seed} {cluster.features}: {problem}")
        if len(problems) >= count:
            break
    return problems


def main() -> None:
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    berth, what, size = sys.argv[1:]
    with control_plane() as plane:
        if what in WORKLOADS:
            problems = [check_workload(berth, plane, what, float(size))]
        else:
            problems = check_seeds(berth, plane, int(what), int(size))
    conclude(problems, "plans are ones that kube-scheduler could have made")


if __name__ == "__main__":
    main()

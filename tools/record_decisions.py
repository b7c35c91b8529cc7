#!/usr/bin/env python3
"""Records what the real kube-scheduler decides on seeded random clusters, one cluster a line.

usage: record_decisions.py [--unusual] FIRST_SEED COUNT | gzip > decisions.jsonl.gz

Seeds from 10000000 on give large clusters. --unusual takes the clusters from unusual_cluster.py.
kube-scheduler is set to score every node.
"""

from __future__ import annotations

import json
import sys

from kube import ControlPlane, Object
from random_cluster import COMMON, Cluster
from recorder import Recorder, control_plane
from unusual_cluster import UnusualCluster

PODS_PER_CLUSTER = 8


def record(plane: ControlPlane, generator: type[Cluster], seed: int) -> Object:
    cluster = generator(seed)
    questions = [cluster.question(f"p{i}") for i in range(PODS_PER_CLUSTER)]
    with Recorder(plane, cluster.objects, cluster.config) as recorder:
        for question in questions:
            question["expected"] = recorder.decide(question["pod"], question.get("objects"))
    return {
        "seed": seed,
        "features": cluster.features,
        "config": cluster.config,
        "objects": COMMON + cluster.objects,
        "questions": questions,
    }


def main() -> None:
    numbers = [word for word in sys.argv[1:] if word != "--unusual"]
    if len(numbers) != 2 or not all(word.isdigit() for word in numbers):
        raise SystemExit(__doc__)
    first, count = map(int, numbers)
    generator = UnusualCluster if "--unusual" in sys.argv else Cluster
    with control_plane() as plane:
        for seed in range(first, first + count):
            print(json.dumps(record(plane, generator, seed), separators=(",", ":"), sort_keys=True), flush=True)


if __name__ == "__main__":
    main()

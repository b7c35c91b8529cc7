#!/usr/bin/env python3
"""Asks `berth why` every recorded question and compares its answer with kube-scheduler's.

usage: check_decisions.py BERTH DECISIONS.jsonl.gz [SEED]

With SEED, checks that cluster alone and keeps its files in the current folder.
"""

from __future__ import annotations

import gzip
import json
import sys
import tempfile
from pathlib import Path

from berth_process import conclude, run_berth
from kube import Object, as_list, as_scheduler_config


def same_message(ours: str, theirs: str) -> bool:
    """Compares the filters' sentence, and preemption's where kube-scheduler gives one. Not what lies between."""

    def parts(message: str) -> list[str]:
        return [message.split(". ")[0].rstrip("."), message.partition("preemption: ")[2].rstrip(".")]

    return all(a == b or not b for a, b in zip(parts(ours), parts(theirs), strict=True))


def nonzero(scores: dict[str, int]) -> dict[str, int]:
    return {plugin: score for plugin, score in scores.items() if score}


def difference(expected: Object, answer: Object) -> str | None:
    if "nominated" in expected:  # kube-scheduler looked at no other node.
        return None if answer["node"] == expected["nominated"] else f"chose {answer['node']}, not its nominated node"
    if expected.get("unjudged"):  # kube-scheduler gave no verdict on the nodes.
        same = answer["node"] is None and answer["message"] == expected["message"]
        return (
            None if same else f"node {answer['node']}, message {answer['message']!r}, expected {expected['message']!r}"
        )
    feasible = {n["name"]: n for n in answer["nodes"] if n["feasible"]}
    if sorted(feasible) != expected["feasible"]:
        return f"feasible nodes {sorted(feasible)}, expected {expected['feasible']}"
    for node, scores in expected.get("scores", {}).items():
        if nonzero(feasible[node]["scores"]) != nonzero(scores):
            return f"scores on {node} {nonzero(feasible[node]['scores'])}, expected {nonzero(scores)}"
    if feasible:
        totals = {n: sum(expected.get("scores", {}).get(n, {}).values()) for n in feasible}
        return None if totals.get(answer["node"]) == max(totals.values()) else f"chose {answer['node']} of {totals}"
    if not same_message(answer["message"], expected["message"]):
        return f"message {answer['message']!r}, expected {expected['message']!r}"
    preemption = answer.get("preemption")
    preemption = preemption and {"node": preemption["node"], "victims": sorted(preemption["victims"])}
    if preemption != expected.get("preemption"):
        return f"preemption {preemption}, expected {expected.get('preemption')}"
    return None


def ask(berth: str, folder: Path, cluster: Object, question: Object) -> str | None:
    meta = question["pod"]["metadata"]
    pod = folder / f"{meta['name']}.json"
    pod.write_text(as_list([question["pod"], *question.get("objects", [])]))
    config = ["--config", str(folder / "config.json")] if cluster["config"] else []
    run = run_berth(
        berth,
        "why",
        meta["name"],
        "-n",
        meta["namespace"],
        "-f",
        folder / "cluster.json",
        "-f",
        pod,
        "-o",
        "json",
        *config,
    )
    if run.returncode == 2:
        return f"refused: {run.stderr[:300]}"
    answer = json.loads(run.stdout)
    if run.returncode != (answer["node"] is None):
        return f"status {run.returncode} with node {answer['node']}"
    return difference(question["expected"], answer)


def check_cluster(berth: str, cluster: Object, keep_in: Path | None = None) -> list[str | None]:
    problems = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep_in or Path(scratch)
        (folder / "cluster.json").write_text(as_list(cluster["objects"]))
        (folder / "config.json").write_text(as_scheduler_config(cluster["config"]))
        for question in cluster["questions"]:
            problem = ask(berth, folder, cluster, question)
            name = question["pod"]["metadata"]["name"]
            problems.append(problem and f"seed {cluster['seed']} {name} {cluster['features']}: {problem}")
    return problems


def read_clusters(path: Path) -> list[Object]:
    with gzip.open(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def main() -> None:
    if len(sys.argv) not in (3, 4):
        raise SystemExit(__doc__)
    berth, corpus, *only = sys.argv[1:]
    problems = []
    for cluster in read_clusters(Path(corpus)):
        if not only or cluster["seed"] == int(only[0]):
            problems += check_cluster(berth, cluster, Path() if only else None)
    conclude(problems, "decisions equal kube-scheduler's")


if __name__ == "__main__":
    main()

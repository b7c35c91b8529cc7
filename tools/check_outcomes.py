#!/usr/bin/env python3
"""Runs `berth plan` on each NAME.yaml of a folder and compares with NAME.expected.json from a real cluster.

usage: check_outcomes.py BERTH FOLDER

A nodes.yaml in the folder is read before each case.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from berth_process import Run, conclude, run_berth
from check_decisions import same_message
from kube import Object


def difference(expected: Object, run: Run) -> str | None:
    if "refused" in expected:
        named = run.returncode == 2 and expected["refused"] in run.stderr
        return None if named else f"status {run.returncode}, expected 2 and an error naming {expected['refused']}"
    if run.returncode not in (0, 1):
        return f"status {run.returncode}: {run.stderr[:200]}"
    plan = json.loads(run.stdout)
    bad_news = expected["pending"] > 0 or any(not pod["replaced"] for pod in plan["removed"])
    if run.returncode != bad_news:
        return f"status {run.returncode}, expected {int(bad_news)}"
    if expected.get("unchanged") and (plan["removed"] or any(pod["node"] for pod in plan["pods"])):
        return "pods were placed or removed in a cluster that had settled"
    found = {
        "scheduled": plan["summary"]["scheduled"],
        "pending": plan["summary"]["pending"],
        "nodes": {node["name"]: node["pods"] for node in plan["nodes"] if node["pods"]},
    }
    for key, value in found.items():
        if expected.get(key, value) != value:
            return f"{key} {value}, expected {expected[key]}"
    ours, theirs = {pod["message"] for pod in plan["pods"] if not pod["node"]}, expected["messages"]
    if not (
        all(any(same_message(a, b) for a in ours) for b in theirs)
        and all(any(same_message(a, b) for b in theirs) for a in ours)
    ):
        return f"messages {sorted(ours)}, expected {theirs}"
    return None


def check_folder(berth: str, folder: Path) -> list[str | None]:
    first = ["-f", str(folder / "nodes.yaml")] if (folder / "nodes.yaml").exists() else []
    problems = []
    for expected in sorted(folder.glob("*.expected.json")):
        name = expected.name.removesuffix(".expected.json")
        run = run_berth(berth, "plan", *first, "-f", folder / f"{name}.yaml", "-o", "json")
        problem = difference(json.loads(expected.read_text()), run)
        problems.append(problem and f"{name}: {problem}")
    return problems


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    conclude(check_folder(sys.argv[1], Path(sys.argv[2])), "outcomes equal a real cluster's")


if __name__ == "__main__":
    main()

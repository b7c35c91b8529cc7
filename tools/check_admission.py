#!/usr/bin/env python3
"""Runs `berth validate` on each recorded object and compares with what kube-apiserver did.

usage: check_admission.py BERTH ADMISSION.jsonl

An accepted object must get the same labels and spec. A refused one must get an error at the same field.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

from berth_process import Run, conclude, run_berth
from kube import Object

UID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"


def comparable(stored: Object) -> str:
    spec = {k: v for k, v in stored.get("spec", {}).items() if not k.startswith("clusterIP")}
    text = json.dumps([stored["metadata"].get("labels"), spec], sort_keys=True)
    return re.sub(TIME, "TIME", re.sub(UID, "UID", text))


def steps(field: str) -> list[str]:
    """A path without indexes and keys. kube-apiserver calls a Node's spec.taints `metadata.taints`."""
    return re.sub(r"\[.*?\]|\.\{.*", "", field).replace("metadata.taints", "spec.taints").split(".")


def difference(case: Object, run: Run) -> str | None:
    if run.returncode != (0 if "stored" in case else 2):
        return f"status {run.returncode}: {run.stdout[:200]}{run.stderr[:200]}"
    answer = json.loads(run.stdout)
    if "stored" in case:
        ours, theirs = comparable(answer["objects"][0]), comparable(case["stored"])
        return None if ours == theirs else f"stored\n  {ours}\nexpected\n  {theirs}"
    fields = [error["field"] for error in answer["errors"]]
    for field in case["fields"][:1]:
        if not any(steps(ours)[: len(steps(field))] == steps(field) for ours in fields):
            return f"errors at {fields}, expected one at or under {field}"
    return None if fields else "no error listed"


def read_cases(path: Path) -> list[Object]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def check_case(berth: str, case: Object) -> str | None:
    problem = difference(case, run_berth(berth, "validate", "-f", "-", "-o", "json", stdin=json.dumps(case["object"])))
    return problem and f"{case['name']}: {problem}"


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    conclude(
        [check_case(sys.argv[1], case) for case in read_cases(Path(sys.argv[2]))],
        "objects get kube-apiserver's verdict",
    )


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Asks kube-apiserver about each object of a file of admission cases, and prints the cases with its verdicts.

usage: record_admission.py CASES.jsonl > RECORDED.jsonl

A case needs only `name` and `object`. Any verdict that it has is replaced.
"""

from __future__ import annotations

import json
import re
import sys
from functools import cache
from pathlib import Path

from check_admission import TIME, UID, read_cases
from kube import Client, ControlPlane, Object


class AdmittingPlane(ControlPlane):
    disabled_admission = "ServiceAccount"


@cache
def collection(api: Client, version: str, kind: str) -> str:
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    resource = next(r for r in api.call("GET", root)["resources"] if r["kind"] == kind and "/" not in r["name"])
    return f"{root}{'/namespaces/default' if resource['namespaced'] else ''}/{resource['name']}"


def repeatable(stored: Object, sent: Object) -> Object:
    """Without what the server chooses anew each time."""
    for key in ("uid", "creationTimestamp", "managedFields", "resourceVersion"):
        stored["metadata"].pop(key, None)
    if stored["kind"] == "Service" and not (sent.get("spec") or {}).get("clusterIP"):
        stored["spec"].pop("clusterIP", None)
        stored["spec"].pop("clusterIPs", None)
    text = re.sub(UID, "00000000-0000-0000-0000-000000000000", json.dumps(stored))
    result: Object = json.loads(re.sub(TIME, "2000-01-01T00:00:00Z", text))
    return result


def faulty_fields(status: Object) -> list[str]:
    if causes := status.get("details", {}).get("causes"):
        return [cause["field"] for cause in causes if cause.get("field")]
    if unknown := re.findall(r'unknown field "(.*?)"', status["message"]):
        return unknown
    return re.findall(r"Go struct field \w*\.(\S+) of type", status["message"])


def verdict(api: Client, obj: Object) -> Object:
    path = collection(api, obj["apiVersion"], obj["kind"])
    response = api.send("POST", f"{path}?dryRun=All&fieldValidation=Strict", obj)
    answer = json.load(response)
    if response.status < 300:
        return {"stored": repeatable(answer, obj)}
    return {"status": response.status, "message": answer["message"], "fields": faulty_fields(answer)}


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with AdmittingPlane() as plane:
        api = Client(plane.port)
        for case in read_cases(Path(sys.argv[1])):
            recorded = {"name": case["name"], "object": case["object"], **verdict(api, case["object"])}
            print(json.dumps(recorded, separators=(",", ":")))


if __name__ == "__main__":
    main()

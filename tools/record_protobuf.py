#!/usr/bin/env python3
"""Prints objects as kube-apiserver answers them in protobuf and in JSON, one pair a line.

usage: record_protobuf.py ADMISSION_CASES.jsonl > RECORDED.jsonl

It creates the accepted cases, and then takes the two largest objects of each kind that the server holds.
"""

from __future__ import annotations

import base64
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from check_admission import read_cases
from kube import TOKEN, Client, ControlPlane, Object
from record_admission import collection


def listable(api: Client) -> Iterator[tuple[str, str]]:
    groups = api.call("GET", "/apis")["groups"]
    for root in ["/api/v1", *(f"/apis/{version['groupVersion']}" for group in groups for version in group["versions"])]:
        for resource in api.call("GET", root)["resources"]:
            if "watch" in resource["verbs"] and resource["name"] != "customresourcedefinitions":
                yield root, resource["name"]


def both_forms(api: Client, root: str, plural: str, obj: Object) -> Object:
    scope = f"/namespaces/{obj['metadata']['namespace']}" if "namespace" in obj["metadata"] else ""
    path = f"{root}{scope}/{plural}/{obj['metadata']['name']}"
    headers = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/vnd.kubernetes.protobuf"}
    api.connection.request("GET", path, headers=headers)
    return {"protobuf": base64.b64encode(api.connection.getresponse().read()).decode(), "json": api.call("GET", path)}


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with ControlPlane() as plane:
        api = Client(plane.port)
        for number, case in enumerate(case for case in read_cases(Path(sys.argv[1])) if "stored" in case):
            obj = case["object"]
            if "Webhook" not in obj["kind"] and obj["kind"] not in ("LimitRange", "ResourceQuota"):
                named = obj | {"metadata": obj.get("metadata", {}) | {"name": f"case-{number}"}}
                api.send("POST", collection(api, obj["apiVersion"], obj["kind"]), named).read()
        for root, plural in listable(api):
            # The server's own Lease names the machine.
            found = api.call("GET", f"{root}/{plural}?labelSelector=!apiserver.kubernetes.io/identity")["items"]
            items = sorted(found, key=lambda item: -len(json.dumps(item)))
            for obj in items[:2]:
                print(json.dumps(both_forms(api, root, plural, obj), separators=(",", ":")))


if __name__ == "__main__":
    main()

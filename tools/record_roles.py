#!/usr/bin/env python3
"""Records the roles and bindings that kube-apiserver starts with, one object a line, as the server's built-in ones.

usage: record_roles.py data/built-in-roles.jsonl
"""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from kube import Client, ControlPlane, Object, program, wait_for

VERSION = "rbac.authorization.k8s.io/v1"
# The accounts of kube-controller-manager's loops, which berth's controllers do not use.
LEFT_OUT = "system:controller:"


def built_in_roles(api: Client) -> Iterator[Object]:
    for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"):
        for item in api.call("GET", f"/apis/{VERSION}/{kind.lower()}s")["items"]:
            metadata = {
                k: v for k, v in item["metadata"].items() if k in ("name", "namespace", "labels", "annotations")
            }
            if not metadata["name"].startswith(LEFT_OUT):
                yield {"kind": kind, "apiVersion": VERSION, **item, "metadata": metadata}


def aggregate(plane: ControlPlane, api: Client) -> None:
    """Leaves kube-controller-manager running, once it has filled view, edit and admin."""
    flags = ["--controllers=clusterrole-aggregation", "--leader-elect=false", "--secure-port=0"]
    plane.spawn("aggregator", [program("kube-controller-manager"), f"--kubeconfig={plane.kubeconfig}", *flags])

    def rules(name: str) -> list[Object]:
        return api.call("GET", f"/apis/{VERSION}/clusterroles/{name}").get("rules") or []

    parts = [rule for name in ("view", "edit", "admin") for rule in rules(f"system:aggregate-to-{name}")]
    wait_for("the aggregation", lambda: all(rule in whole for whole in [rules("admin")] for rule in parts))


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with ControlPlane() as plane, contextlib.closing(Client(plane.port)) as api:
        aggregate(plane, api)
        lines = [json.dumps(role, separators=(",", ":")) + "\n" for role in built_in_roles(api)]
    Path(sys.argv[1]).write_text("".join(lines))


if __name__ == "__main__":
    main()

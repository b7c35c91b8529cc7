#!/usr/bin/env python3
"""Saves a store in the format that berth writes now, with the objects in it, for later versions to be tested on.

usage: record_store.py BERTH FOLDER
"""

from __future__ import annotations

import contextlib
import gzip
import json
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path

from berth_cluster import BerthServer, BerthUp
from kube import Client, Object

ROOT = Path(__file__).resolve().parents[1]
# The server lets events expire, and rewrites what tells its own address.
CHANGING = ("/events/", "/endpoints/kubernetes", "/endpointslices/kubernetes", "/componentstatuses/")


def fill(cluster: BerthUp) -> None:
    (cluster.dir / "bytes").write_bytes(bytes(range(256)))
    cluster.kubectl("create", "secret", "generic", "binary", f"--from-file={cluster.dir}/bytes")
    cluster.kubectl("create", "configmap", "text", '--from-literal=greeting=grüß "dich"\n\t\\ 🙂')
    cluster.kubectl("apply", "--server-side", "-f", ROOT / "examples" / "zookeeper")
    cluster.kubectl("create", "cronjob", "yearly", "--image=report:1", "--schedule=@yearly")
    cluster.kubectl("create", "service", "nodeport", "outer", "--tcp=80")
    cluster.kubectl("create", "namespace", "gone")
    cluster.kubectl("delete", "namespace", "gone")


def stored_objects(api: Client) -> Iterator[tuple[str, Object]]:
    groups = [f"/apis/{group['preferredVersion']['groupVersion']}" for group in api.call("GET", "/apis")["groups"]]
    for root in ["/api/v1", *groups]:
        for name in [found["name"] for found in api.call("GET", root)["resources"] if "list" in found["verbs"]]:
            for meta in [item["metadata"] for item in api.call("GET", f"{root}/{name}")["items"]]:
                scope = f"/namespaces/{meta['namespace']}" if "namespace" in meta else ""
                path = f"{root}{scope}/{name}/{meta['name']}"
                if not any(part in path for part in CHANGING):
                    yield path, api.call("GET", path)


def main(berth: str, folder: Path) -> None:
    with BerthUp(berth, "-f", ROOT / "tests" / "data" / "dumps" / "whole.yaml") as cluster:
        fill(cluster)
        cluster.terminate()
        with BerthServer(berth, data=cluster.data) as server, contextlib.closing(Client(server.port)) as api:
            objects = dict(stored_objects(api))
        store = cluster.data / "state.db"
        with contextlib.closing(sqlite3.connect(store)) as database:
            name = f"format-{database.execute('PRAGMA user_version').fetchone()[0]}"
        for suffix, data in ((".db.gz", store.read_bytes()), (".json.gz", json.dumps(objects).encode())):
            with open(folder / (name + suffix), "xb") as file:
                file.write(gzip.compress(data, mtime=0))
    print(f"{name}: {len(objects)} objects")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))

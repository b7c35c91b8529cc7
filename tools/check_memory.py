#!/usr/bin/env python3
"""Shows that `berth scheduler` keeps nothing of what has gone: its memory stays flat while pods come and go.

A stand-in API server on loopback creates the pods in batches, and deletes each batch some rounds later. No two pods
share their labels, requests, image, affinity terms or owner; a tenth fit nowhere; and each batch brings a namespace and
a node of its own. It fails if resident memory at the end exceeds that at a quarter of the way by more than a tenth.
"""

from __future__ import annotations

import argparse
import asyncio
import itertools
import json
import re
import subprocess
import tempfile
from collections import Counter, defaultdict, deque
from pathlib import Path

from compare_speed import cpu_seconds, memory_mib
from kube import PATIENCE_SECONDS, Object, as_scheduler_config, collection, make
from random_cluster import HOST, ZONE
from workloads import PREFERRED, REQUIRED, node, pod, spread_over, term

BATCH = 250
BATCHES_ALIVE = 4
NODES = 200
MOST_GROWTH = 0.1
HEAD = "HTTP/1.1 %d OK\r\nContent-Type: application/json\r\n%s\r\n\r\n"
KINDS = [
    "CSIDriver",
    "CSINode",
    "CSIStorageCapacity",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodDisruptionBudget",
    "ReplicaSet",
    "ReplicationController",
    "Service",
    "StatefulSet",
    "StorageClass",
    "VolumeAttachment",
]
LISTS = {collection(make("v1", kind, "")).rpartition("/")[2]: kind + "List" for kind in KINDS}


class StandIn:
    """Every list is empty, so that all comes by the watches. It takes bindings, conditions and events."""

    def __init__(self) -> None:
        self.versions = itertools.count(2)
        self.watches: dict[str, asyncio.StreamWriter] = {}
        self.missed: defaultdict[str, list[bytes]] = defaultdict(list)  # Between one watch and the next.
        self.pods: dict[str, Object] = {}
        self.unheard: set[str] = set()  # The pods that have had no event yet.
        self.reasons: Counter[str] = Counter()

    def tell(self, change: str, obj: Object) -> None:
        obj["metadata"] |= {"resourceVersion": str(next(self.versions)), "uid": "uid-" + obj["metadata"]["name"]}
        line = json.dumps({"type": change, "object": obj}).encode() + b"\n"
        plural, chunk = obj["kind"].lower() + "s", b"%x\r\n%s\r\n" % (len(line), line)
        if plural in self.watches:
            self.watches[plural].write(chunk)
        else:
            self.missed[plural].append(chunk)

    async def watch(self, plural: str, seconds: int, writer: asyncio.StreamWriter) -> None:
        writer.write((HEAD % (200, "Transfer-Encoding: chunked")).encode() + b"".join(self.missed.pop(plural, [])))
        self.watches[plural] = writer
        await asyncio.sleep(seconds)
        self.watches.pop(plural).write(b"0\r\n\r\n")

    def create(self, obj: Object) -> None:
        if obj["kind"] == "Pod":
            self.pods[obj["metadata"]["name"]] = obj
            self.unheard.add(obj["metadata"]["name"])
        self.tell("ADDED", obj)

    def delete(self, obj: Object) -> None:
        self.pods.pop(obj["metadata"]["name"], None)
        self.tell("DELETED", obj)

    def write(self, path: list[str], body: Object) -> int:
        if "events" in path:
            self.reasons[body.get("reason", "repeat")] += 1
            self.unheard.discard(body.get("regarding", {}).get("name"))
            return 201
        if not (target := self.pods.get(path[-2])):
            return 404
        if body["metadata"]["resourceVersion"] != target["metadata"]["resourceVersion"]:
            return 409
        if path[-1] == "binding":
            target["spec"]["nodeName"] = body["target"]["name"]
        else:
            target["status"] = body["status"]
        self.tell("MODIFIED", target)
        return 200

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
                method, target, _ = head.split(" ", 2)
                path = target.partition("?")[0].split("/")
                body = await reader.readexactly(int(head.partition("content-length:")[2].partition("\r")[0] or 0))
                if timeout := re.search(r"watch=.*timeoutseconds=(\d+)", target):
                    await self.watch(path[-1], int(timeout[1]), writer)
                    continue
                status = 200 if method == "get" else self.write(path, json.loads(body))
                answer = json.dumps({"kind": LISTS.get(path[-1], "Status"), "metadata": {"resourceVersion": "1"}})
                writer.write((HEAD % (status, f"Content-Length: {len(answer)}") + answer).encode())
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            writer.close()


def lone_pod(i: int, namespace: str) -> Object:
    app = f"app-{i}"
    rules: list[Object] = [
        {"affinity": {"podAntiAffinity": {REQUIRED: [term(app, HOST)]}}},
        {"affinity": {"podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": term(app, f"key-{i}")}]}}},
        spread_over(app, ZONE, 1),
        {"tolerations": [{"key": app, "operator": "Exists"}]},
    ]
    obstacles: list[Object] = [{"nodeSelector": {app: "yes"}}, {"overhead": {f"example.com/{app}": "1"}}]
    spec = obstacles[i // 10 % 2] if i % 10 == 0 else rules[i % 4]
    made = pod(f"pod-{i}", app, "10m", str(2**20 + i), schedulerName="default-scheduler", **spec)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": f"uid-{app}", "controller": True}
    made["metadata"] |= {"namespace": namespace, "ownerReferences": [owner], "labels": {"app": app, app: str(i)}}
    return made


def batch(number: int) -> list[Object]:
    namespace, first = f"team-{number}", number * BATCH
    selector = {"matchLabels": {"app": f"app-{first + 1}"}}
    return [
        make("v1", "Namespace", namespace),
        node(NODES + number, labels={namespace: "yes"}, taints=[{"key": namespace, "effect": "NoSchedule"}]),
        make("apps/v1", "ReplicaSet", f"app-{first + 1}", {"namespace": namespace}, spec={"selector": selector}),
        *(lone_pod(i, namespace) for i in range(first, first + BATCH)),
    ]


async def churn(server: StandIn, scheduler: subprocess.Popen[bytes], pods: int) -> list[float]:
    """Returns the resident memory after each batch."""

    async def pause() -> None:
        if scheduler.poll() is not None:
            raise SystemExit(f"berth scheduler ended with status {scheduler.returncode}")
        await asyncio.sleep(0.005)

    async with asyncio.timeout(PATIENCE_SECONDS):
        while len(server.watches) < len(KINDS):
            await pause()
    for i in range(NODES):
        server.create(node(i))
    alive: deque[list[Object]] = deque()
    sizes = []
    batches = pods // BATCH
    for number in range(batches):
        alive.append(batch(number))
        for obj in alive[-1]:
            server.create(obj)
        async with asyncio.timeout(PATIENCE_SECONDS):
            while server.unheard:
                await pause()
        for obj in reversed(alive.popleft()) if len(alive) > BATCHES_ALIVE else ():
            server.delete(obj)
        sizes.append(memory_mib(scheduler.pid, "VmRSS"))
        if (number + 1) % max(batches // 10, 1) == 0:
            print(f"{(number + 1) * BATCH:>9,} pods: {sizes[-1]:.1f} MiB", flush=True)
    return sizes


def write_settings(folder: Path, port: int) -> Path:
    kubeconfig = {
        "current-context": "local",
        "clusters": [{"name": "local", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
        "contexts": [{"name": "local", "context": {"cluster": "local"}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    connection = {"kubeconfig": str(folder / "kubeconfig"), "qps": 100000, "burst": 100000}
    path = folder / "scheduler.json"
    path.write_text(as_scheduler_config({"leaderElection": {"leaderElect": False}, "clientConnection": connection}))
    return path


async def measure(berth: str, pods: int) -> list[float]:
    server = StandIn()
    async with await asyncio.start_server(server.serve, "127.0.0.1", 0, backlog=512) as listener:
        with tempfile.TemporaryDirectory() as folder:
            config = write_settings(Path(folder), listener.sockets[0].getsockname()[1])
            with subprocess.Popen([berth, "scheduler", f"--config={config}", "--secure-port=0"]) as scheduler:
                try:
                    sizes = await churn(server, scheduler, pods)
                    print(f"CPU {cpu_seconds(scheduler.pid):.1f} s; events: {dict(server.reasons)}")
                    return sizes
                finally:
                    scheduler.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--berth", default="build/berth")
    parser.add_argument("--pods", type=int, default=100_000)
    args = parser.parse_args()
    if args.pods < 4 * BATCH:
        parser.error(f"--pods must be at least {4 * BATCH}")
    sizes = asyncio.run(measure(args.berth, args.pods))
    growth = sizes[-1] / sizes[len(sizes) // 4] - 1
    print(f"memory grew by {growth:.1%} over the last three quarters")
    raise SystemExit(growth > MOST_GROWTH)


if __name__ == "__main__":
    main()

"""Clients that write and watch through faults, and keep a record of all that they were told."""

import contextlib
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

from spread_cluster import UNANSWERED, Caller

from kube import make

MAPS = "/api/v1/namespaces/traffic/configmaps"
PACE_SECONDS = 0.05  # It only saves the processor.


class Traffic:
    """Four clients raise one counter by compare-and-swap, two create objects, and two watch the counter."""

    def __init__(self, cluster):
        self.cluster, self.is_over = cluster, threading.Event()
        self.increments = {}  # By the name of each try: the status of its answer, and the count that it wrote.
        self.creations = {}  # Likewise, the status.
        self.progress = [0] * 6  # The acknowledged writes of each writer.
        self.highest = 0  # Of the acknowledged counts.
        self.stale_reads = []
        self.watched = [[], []]
        self.final = None
        cluster.api.call("POST", "/api/v1/namespaces", make("v1", "Namespace", "traffic"))
        cluster.api.call("POST", MAPS, make("v1", "ConfigMap", "counter", data={"count": "0"}))
        start = cluster.api.call("GET", f"{MAPS}/counter")["metadata"]["resourceVersion"]
        self.pool = ThreadPoolExecutor(8)
        self.writers = [self.pool.submit(self.write, n, self.increment if n < 4 else self.create) for n in range(6)]
        self.watchers = [self.pool.submit(self.watch, n, start) for n in range(2)]

    def close(self):
        self.is_over.set()
        self.final = 0
        self.pool.shutdown()

    def write(self, number, step):
        with contextlib.closing(Caller(self.cluster, number)) as api:
            for serial in itertools.count():
                if self.is_over.wait(PACE_SECONDS):
                    return
                self.progress[number] += step(api, f"w{number}-{serial}") in (200, 201)
                if serial % 50 == 49:  # Back to a server that it has left.
                    api.turn()

    def increment(self, api, name):
        acknowledged = self.highest
        status, counter = api.attempt("GET", f"{MAPS}/counter")
        if status != 200:
            return status
        count = int(counter["data"]["count"])
        if count < acknowledged:
            self.stale_reads.append((count, acknowledged))
        status, _ = api.attempt("PUT", f"{MAPS}/counter", counter | {"data": {"count": str(count + 1), "by": name}})
        self.increments[name] = status, count + 1
        if status == 200:
            self.highest = max(self.highest, count + 1)
        return status

    def create(self, api, name):
        self.creations[name], _ = api.attempt("POST", MAPS, make("v1", "ConfigMap", name))
        return self.creations[name]

    def watch(self, number, version):
        seen = self.watched[number]

        def is_done():
            return self.final is not None and len(seen) >= self.final

        with contextlib.closing(Caller(self.cluster, number, timeout=2)) as api:
            while not is_done():
                with contextlib.suppress(*UNANSWERED):
                    path = f"{MAPS}?watch&fieldSelector=metadata.name=counter&resourceVersion={version}"
                    stream = api.send("GET", path)
                    while stream.status == 200 and not is_done() and (line := stream.readline()).endswith(b"\n"):
                        event = json.loads(line)
                        assert event["type"] == "MODIFIED", event
                        seen.append((event["object"]["data"]["by"], int(event["object"]["data"]["count"])))
                        version = event["object"]["metadata"]["resourceVersion"]
                self.is_over.wait(PACE_SECONDS)
                api.turn()

    def await_progress(self):
        before = list(self.progress)

        def has_each_written():
            for task in filter(lambda task: task.done(), self.writers + self.watchers):
                task.result()
            return all(now >= then + 5 for now, then in zip(self.progress, before, strict=True))

        self.cluster.wait_for("every writer to get on", has_each_written)

    def finish(self):
        """Gives the count, and the names of the objects."""
        self.is_over.set()
        for writer in self.writers:
            writer.result()
        stored = {each["metadata"]["name"]: each for each in self.cluster.api.call("GET", MAPS)["items"]}
        self.final = int(stored["counter"]["data"]["count"])
        self.cluster.wait_for("the watches to reach the end", lambda: all(task.done() for task in self.watchers))
        for watcher in self.watchers:
            watcher.result()
        return self.final, set(stored)

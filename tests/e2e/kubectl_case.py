"""Tests that drive a running cluster with kubectl, each in a namespace of its own, and a suite that runs them at once.

kubectl does what a user would do, and shows the result. Waiting goes through a plain client, which is far cheaper.
"""

import contextlib
import itertools
import json
import shlex
import subprocess
import threading
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from unittest.mock import Mock

from scenario import CONTROL_PLANE, HOST, pod
from support import TestCase

from kube import PATIENCE_SECONDS, ApiError, Client, make, program, wait_for

serial = itertools.count()


class SideBySide(unittest.TestSuite):
    """Runs `width` tests at once, and meanwhile those of `in_turn` one after the other. None may need setUpClass."""

    def __init__(self, tests, width, in_turn=()):
        self.free, self.width, self.in_turn = list(tests), width, list(in_turn)
        super().__init__(self.in_turn + self.free)

    def run(self, result, debug=False):
        def run_alone(test):
            record = Mock(spec=unittest.TestResult, failfast=False)
            test.run(record)
            return record.method_calls

        with ThreadPoolExecutor(1) as lane, ThreadPoolExecutor(self.width) as pool:
            for calls in itertools.chain(lane.map(run_alone, self.in_turn), pool.map(run_alone, self.free)):
                for method, args, _ in calls:
                    getattr(result, method)(*args)
        return result


def acting(obj, **annotations):
    """A pod or a workload whose containers do as told: acting(pod(), exit_code=3)."""
    holder = obj["spec"].get("template", obj)
    told = {"berth/" + key.replace("_", "-"): str(value) for key, value in annotations.items()}
    holder.setdefault("metadata", {}).setdefault("annotations", {}).update(told)
    return obj


def name_of(obj):
    return obj["metadata"]["name"]


def condition(obj, kind):
    return next((c for c in obj["status"].get("conditions", []) if c["type"] == kind), {})


def is_ready(obj):
    return condition(obj, "Ready").get("status") == "True"


def is_leaving(obj):
    return "deletionTimestamp" in obj["metadata"]


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


class KubectlCase(TestCase):
    def connect(self, plane, has_controllers=True):
        """Each subclass calls it from setUp."""
        self.plane, self.namespace = plane, f"case-{next(serial)}"
        self.api = self.enterContext(contextlib.closing(Client(plane.port)))
        self.api.call("POST", "/api/v1/namespaces", make("v1", "Namespace", self.namespace))
        if has_controllers:
            self.until(lambda: self.read("serviceaccounts/default"), bool)

    def await_nodes(self):
        """Until cp, n1 and n2 are there, and the node controller has taken its first taint off them."""
        self.until(lambda: all(map(self.node, ("cp", "n1", "n2"))))
        self.until(lambda: self.taints("cp") | self.taints("n1") | self.taints("n2"), {f"{CONTROL_PLANE}:NoSchedule"})

    # Acting.

    def argv(self, command):
        where = [f"--kubeconfig={self.plane.kubeconfig}", f"--cache-dir={self.plane.dir}/cache"]
        return [program("kubectl"), *where, f"--namespace={self.namespace}", *shlex.split(command)]

    def attempt(self, command, stdin):
        text = stdin if isinstance(stdin, str) else json.dumps(stdin)
        return subprocess.run(
            self.argv(command), input=text, capture_output=True, text=True, check=False, timeout=PATIENCE_SECONDS
        )

    def kubectl(self, command, stdin=""):
        run = self.attempt(command, stdin)
        self.assertEqual(run.returncode, 0, f"kubectl {command}\n{run.stderr}")
        return run.stdout

    def assert_fails(self, command, *words, stdin=""):
        run = self.attempt(command, stdin)
        self.assertEqual(run.returncode, 1, f"kubectl {command}\n{run.stdout}{run.stderr}")
        self.assert_says(run.stderr, *words)

    def apply(self, *objects):
        return self.kubectl("apply -f -", "\n".join(map(json.dumps, objects)))

    def set_status(self, node, **status):
        self.kubectl(f"patch node {node} --subresource=status -p {shlex.quote(json.dumps({'status': status}))}")

    def inform_scheduler(self):
        """Returns once the scheduler has heard of all changes to nodes and pods so far, which its watches bring in
        order: it has then placed a pod that needs a label that is newer than they are."""
        mark = f"mark-{next(serial)}"
        self.api.call("PATCH", "/api/v1/nodes/cp", {"metadata": {"labels": {"mark": mark}}})
        marker = pod(mark, nodeSelector={HOST: "cp", "mark": mark}, tolerations=[{"operator": "Exists"}])
        self.api.call("POST", self.path("pods"), marker)
        self.until(lambda: self.read(f"pods/{mark}")["spec"].get("nodeName"), "cp")
        self.api.call("DELETE", self.path(f"pods/{mark}"), {"gracePeriodSeconds": 0})

    def submit(self, *objects):
        """Applies what the scheduler must judge by the cluster as it is now."""
        self.inform_scheduler()
        return self.apply(*objects)

    def clear(self):
        """Removes every pod of the namespace at once, and what would bring it back."""
        for kind in ("deployments", "replicasets", "daemonsets"):
            self.api.call("DELETE", self.path(kind, "apis/apps/v1"))
        self.api.call("DELETE", self.path("jobs", "apis/batch/v1"), {"propagationPolicy": "Background"})
        self.until(lambda: self.api.call("DELETE", self.path("pods"), {"gracePeriodSeconds": 0}) and self.pods(), [])

    # Looking.

    def path(self, what, group="api/v1"):
        return f"/{group}/namespaces/{self.namespace}/{what}"

    def read(self, what, group="api/v1"):
        """None for what is not there."""
        try:
            return self.api.call("GET", what if what.startswith("/") else self.path(what, group))
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def pods(self, app=None):
        return self.read(f"pods?labelSelector=app%3D{app}" if app else "pods")["items"]

    def node(self, name):
        return self.read(f"/api/v1/nodes/{name}")

    def taints(self, name):
        return {f"{taint['key']}:{taint['effect']}" for taint in self.node(name)["spec"].get("taints", [])}

    def container(self, name, index=0):
        statuses = self.read(f"pods/{name}")["status"].get("containerStatuses")
        return statuses[index] if statuses else {"state": {}, "restartCount": 0}

    def phase(self, name):
        return self.read(f"pods/{name}")["status"]["phase"]

    def events(self, name, namespace=None):
        """Each as "Reason: message"."""
        path = f"/api/v1/namespaces/{namespace or self.namespace}/events?fieldSelector=involvedObject.name%3D{name}"
        return [f"{event['reason']}: {event['message']}" for event in self.read(path)["items"]]

    def table(self, command, *columns):
        """Those columns of each row that a `get` prints. A cell is what stands under its heading."""
        head, *rows = self.kubectl(command).splitlines() or [""]
        starts = [(head + " ").index(column + " ") for column in columns] if rows else []
        return [tuple(row[start:].split("  ")[0] for start in starts) for row in rows]

    @contextlib.contextmanager
    def watching(self, command):
        """The lines of a `get -w`, as they come."""
        with subprocess.Popen(self.argv(command), stdout=subprocess.PIPE, text=True) as child:
            limit = threading.Timer(PATIENCE_SECONDS, child.kill)
            limit.start()
            try:
                yield child.stdout
            finally:
                limit.cancel()
                child.kill()

    # Waiting and asserting.

    def until(self, look, expected=True):
        """Waits for a value, or for one that a function accepts, and returns it."""
        accepts = expected if callable(expected) else lambda found: found == expected
        last = []

        def ask():
            self.plane.check_running()
            last[:] = [look()]
            return accepts(last[0])

        try:
            wait_for("a value", ask)
        except TimeoutError:
            raise AssertionError(f"gave up waiting for {expected!r}; the last was {last}") from None
        return last[0]

    def assert_says(self, text, *words):
        for word in words:
            self.assertIn(word, text)

    def assert_event(self, name, *texts):
        """Each text starts an event's "Reason: message"."""
        self.until(lambda: self.events(name), lambda told: all(any(e.startswith(t) for e in told) for t in texts))

    def await_running(self, app, count=1):
        def staying():
            return [p for p in self.pods(app) if is_ready(p) and not is_leaving(p)]

        return self.until(staying, lambda pods: len(pods) == count)

    def assert_runs(self, **placements):
        """assert_runs(web={"n1": 2}, solo="n2"). Returns the names of those pods."""
        wanted = {app: {on: 1} if isinstance(on, str) else on for app, on in placements.items()}
        names = {app: set(map(name_of, self.await_running(app, sum(on.values())))) for app, on in wanted.items()}
        rows = self.table("get pods -o wide", "NAME", "READY", "STATUS", "NODE")
        running = {name: node for name, *state, node in rows if state == ["1/1", "Running"]}
        self.assertEqual({app: dict(Counter(map(running.get, names[app]))) for app in wanted}, wanted)
        return set().union(*names.values())

    def assert_stay(self, names):
        self.inform_scheduler()
        self.assertLessEqual(names, {name_of(p) for p in self.pods() if is_ready(p) and not is_leaving(p)})

    def assert_waits(self, app, words, count=1):
        """That many pods have no node, and the scheduler says so in their condition and in an event."""

        def verdicts():
            waiting = (p for p in self.pods(app) if "nodeName" not in p["spec"])
            return {name_of(p): condition(p, "PodScheduled").get("message", "") for p in waiting}

        names = self.until(verdicts, lambda said: len(said) == count and all(words in text for text in said.values()))
        name = min(names)
        self.until(lambda: self.events(name), lambda told: any(words in event for event in told))
        described = self.kubectl(f"describe pod {name}")
        self.assertRegex(described, r"Status: +Pending")
        self.assertTrue(any("FailedScheduling" in line and words in line for line in described.splitlines()), described)

    def await_gone(self, *names):
        self.until(lambda: set(names) & set(map(name_of, self.pods())), set())

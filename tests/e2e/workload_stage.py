"""Where the cases of workload_cases.py are played: nodes that start any pod, and a portrait of each namespace.

A portrait has a line for each object and each event, less what differs from run to run. A recording holds the portraits
that kube-controller-manager leaves at each step of each case, as the lines that came and went.
"""

import collections
import concurrent.futures
import contextlib
import http.client
import json
import queue
import re
import socket
import threading
import time
import uuid
import zlib

from support import DATA

from kube import PATIENCE_SECONDS, ApiError, Client, make, wait_for

RECORDING = DATA / "workloads.txt"
QUIET_SECONDS = 6  # For recording only: after so long with no change, a step has had its effect.
KUBELETS = 8
NODES = ("n1", "n2", "n3")
LONG_AGO = "2020-01-01T00:00:00Z"  # A pod that ended then has its back-off behind it.
VERSIONS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ControllerRevision"), "apps/v1"),
    **dict.fromkeys(("ReplicationController", "Pod", "PersistentVolumeClaim", "Event"), "v1"),
    "Job": "batch/v1",
}
SOURCES = {
    f"{name}-controller" for name in ("deployment", "replicaset", "replication", "statefulset", "daemonset", "job")
}
METADATA = ("generateName", "labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp")
SPEC = {
    "ReplicaSet": ("replicas", "minReadySeconds", "selector"),
    "Pod": ("hostname", "subdomain", "volumes", "affinity"),
    "PersistentVolumeClaim": ("accessModes", "resources"),
}


def path(kind, namespace=None, name=None):
    version = VERSIONS.get(kind, "v1")
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{kind.lower()}s" + (f"/{name}" if name else "")


def pick(mapping, keys):
    return {key: mapping[key] for key in keys if key in mapping}


def image_of(holder):
    return holder["spec"]["containers"][0]["image"]


def flow(value):
    """Like YAML on one line, with its keys in order."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {flow(value[key])}" for key in sorted(value)) + "}"
    return "[" + ", ".join(map(flow, value)) + "]" if isinstance(value, list) else str(value)


def describe(kind, obj):
    if kind == "Event":
        subject = obj["involvedObject"]
        what = f"{obj['source']['component']} {obj['type']} {obj['reason']}"
        return f"Event {subject['kind']} {subject['name']}: {what}: {obj['message']}"
    metadata, spec, status = obj["metadata"], obj.get("spec", {}), dict(obj.get("status", {}))
    facts = pick(metadata, METADATA) | pick(spec, SPEC.get(kind, ()))
    if owners := facts.pop("ownerReferences", None):
        facts["owners"] = [" ".join([o["kind"], o["name"], *(k for k in sorted(o) if o[k] is True)]) for o in owners]
    if "observedGeneration" in status:
        status["observedGeneration"] = "latest" if status["observedGeneration"] == metadata["generation"] else "old"
    if kind == "Pod":
        facts |= pick(spec["containers"][0], ("image", "env")) | {
            "phase": status["phase"] if "nodeName" in spec else "Unbound"
        }
        if "affinity" in spec:
            facts["tolerations"] = [" ".join(map(str, t.values())) for t in spec["tolerations"]]
    elif kind == "ControllerRevision":  # Its bytes count, so the order of its keys does.
        facts |= {"revision": obj["revision"], "data": zlib.crc32(json.dumps(obj["data"]).encode())}
    elif kind != "PersistentVolumeClaim":
        facts["status"] = status | {"conditions": sorted(status.get("conditions", []), key=lambda c: c["type"])}
    return f"{kind} {metadata['name']} {flow(facts)}"


class Namespace:
    def __init__(self, name):
        self.name = name
        self.objects = {}
        self.images = {}  # By the hash of their template, which each controller manager works out in its own way.
        self.pods_made = self.changes = 0

    def see(self, kind, change, obj):
        if kind == "Event" and obj.get("source", {}).get("component") not in SOURCES:
            return
        self.changes += 1
        self.pods_made += kind == "Pod" and change == "ADDED"
        self.objects[kind, obj["metadata"]["name"]] = obj
        if change == "DELETED":
            del self.objects[kind, obj["metadata"]["name"]]
        if kind in ("ReplicaSet", "ControllerRevision") and "-" in obj["metadata"]["name"]:
            self.images[obj["metadata"]["name"].rpartition("-")[2]] = image_of(obj.get("data", obj)["spec"]["template"])

    def portrait(self):
        text = "\n".join(describe(kind, obj) for (kind, _), obj in self.objects.items())
        for template_hash, image in self.images.items():
            text = text.replace(template_hash, f"<{image}>")
        text = re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<uid>", text.replace(self.name, "<namespace>"))
        text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "<time>", text)
        text = text.replace('-" is forbidden', '-<random>" is forbidden')  # berth names a pod before it asks for it.
        lines = collections.Counter(re.sub(r"-[b-df-hj-np-tv-xz24-9]{5}\b", "-<random>", text).splitlines())
        counted = {line if n == 1 or line.startswith("Event") else f"{line} x{n}" for line, n in lines.items()}
        return counted | {f"Pods made: {self.pods_made}"}


class Stage:
    """Follows a cluster, and is the scheduler and the kubelet of its pods. One whose image is `stuck` never starts."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.namespaces = {}
        self.lock = threading.Lock()
        self.is_over = False
        self.changed_pods = queue.SimpleQueue()
        self.watches = {kind: Client(cluster.port) for kind in VERSIONS}

    def __enter__(self):
        with contextlib.closing(Client(self.cluster.port)) as api:
            for name in NODES:
                ready = {"conditions": [{"type": "Ready", "status": "True"}]}
                api.call("POST", path("Node"), make("v1", "Node", name, {"labels": {"name": name}}, status=ready))
                api.call("PATCH", path("Node", name=name), {"spec": {"taints": None}})
            versions = {kind: api.call("GET", path(kind))["metadata"]["resourceVersion"] for kind in VERSIONS}
        self.pool = concurrent.futures.ThreadPoolExecutor(len(VERSIONS) + KUBELETS)
        self.followers = [self.pool.submit(self.follow, *start) for start in versions.items()]
        self.followers += [self.pool.submit(self.tend_pods) for _ in range(KUBELETS)]
        return self

    def __exit__(self, *_):
        self.is_over = True
        for _ in range(KUBELETS):
            self.changed_pods.put(None)
        for watch in self.watches.values():
            with contextlib.suppress(OSError, AttributeError):
                watch.connection.sock.shutdown(socket.SHUT_RDWR)
        self.pool.shutdown()

    def follow(self, kind, version):
        with contextlib.closing(self.watches[kind]) as watch:
            while not self.is_over:
                query = f"?watch=true&allowWatchBookmarks=true&timeoutSeconds=60&resourceVersion={version}"
                with contextlib.suppress(http.client.IncompleteRead):
                    for event in map(json.loads, watch.send("GET", path(kind) + query)):
                        version = event["object"]["metadata"]["resourceVersion"]
                        self.see(kind, event["type"], event["object"])

    def see(self, kind, change, obj):
        if namespace := self.namespaces.get(obj["metadata"].get("namespace")):
            with self.lock:
                namespace.see(kind, change, obj)
            if kind == "Pod" and change != "DELETED":
                self.changed_pods.put(obj)

    def tend_pods(self):
        with contextlib.closing(Client(self.cluster.port)) as api:
            for pod in iter(self.changed_pods.get, None):
                try:
                    self.tend(api, pod)
                except ApiError as error:
                    if error.status not in (404, 409):  # It has changed since, and the watch will say how.
                        raise

    @staticmethod
    def tend(api, pod):
        metadata, spec, phase = pod["metadata"], pod["spec"], pod["status"]["phase"]
        where, this_version = path("Pod", metadata["namespace"], metadata["name"]), pick(metadata, ("resourceVersion",))
        if "deletionTimestamp" in metadata:
            if metadata["deletionGracePeriodSeconds"] > 0 and "lingers" not in metadata.get("annotations", {}):
                api.call("DELETE", where, {"gracePeriodSeconds": 0, "preconditions": this_version})
        elif "nodeName" not in spec:
            target = {"name": next((node for node in NODES if node in flow(spec.get("affinity"))), NODES[0])}
            api.call("POST", where + "/binding", make("v1", "Binding", metadata["name"], this_version, target=target))
        elif phase == "Pending" and image_of(pod) != "stuck":
            ready = {"type": "Ready", "status": "True", "lastTransitionTime": time.strftime("%FT%TZ", time.gmtime())}
            status = {"phase": "Running", "conditions": [ready]}
            api.call("PATCH", where + "/status", {"metadata": this_version, "status": status})

    def check_running(self):
        self.cluster.check_running()
        for follower in self.followers:
            if follower.done():
                follower.result()

    def play(self, cases, prefix, recording=None, is_lenient=False):
        """Plays the cases side by side, and gives each one's future. Without a recording, its result is a new one."""

        def play_one(number, case):
            name = f"{prefix}{number}x"
            self.namespaces[name] = Namespace(name)
            with contextlib.closing(Client(self.cluster.port)) as api:
                scene = Scene(self, api, name, recording and iter(recording[case.__name__]), is_lenient)
                case(scene)
                return scene.steps

        with concurrent.futures.ThreadPoolExecutor(len(cases)) as pool:
            return {case.__name__: pool.submit(play_one, number, case) for number, case in enumerate(cases)}


class Scene:
    """What one case can do, in a namespace of its own."""

    def __init__(self, stage, api, name, recorded, is_lenient):
        self.stage, self.api, self.name, self.namespace = stage, api, name, stage.namespaces[name]
        self.recorded, self.is_lenient, self.steps = recorded, is_lenient, []
        self.has_written_pods = False
        api.call("POST", path("Namespace"), make("v1", "Namespace", name))

    def before_writing(self, kind):
        if kind != "Pod" and self.has_written_pods:
            self.lets_pods_be_seen()
        self.has_written_pods = kind == "Pod"

    def make(self, kind, name, meta=None, **fields):
        self.before_writing(kind)
        return self.api.call("POST", path(kind, self.name), make(VERSIONS.get(kind, "v1"), kind, name, meta, **fields))

    def patch(self, kind, name, **fields):
        self.before_writing(kind)
        self.api.call("PATCH", path(kind, self.name, name) + ("/status" if "status" in fields else ""), fields)

    def delete(self, kind, name, **options):
        self.before_writing(kind)
        self.api.call("DELETE", path(kind, self.name, name), {"propagationPolicy": "Background", **options})

    def lets_pods_be_seen(self):
        """Each kind has its own watch, so a controller may hear of a change to an owner before an earlier one to a pod.

        Once it has counted a later pod, which is made elsewhere, it knows these.
        """
        with self.stage.lock:
            if not any(kind == "Pod" for kind, _ in self.namespace.objects):
                return
        aside, labels = f"{self.name}-{uuid.uuid4().hex[:8]}", {"app": "marker"}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "marker"}]}}
        marker = make("apps/v1", "ReplicaSet", "m", spec={"selector": {"matchLabels": labels}, "template": template})
        self.api.call("POST", path("Namespace"), make("v1", "Namespace", aside))
        self.api.call("POST", path("ReplicaSet", aside), marker)
        wait_for("the marker's pod", lambda: self.api.call("GET", path("ReplicaSet", aside, "m"))["status"]["replicas"])

    def kubectl(self, command):
        return self.stage.cluster.kubectl("--namespace", self.name, *command.split())

    def pod(self, part=""):
        """The name of a running pod that has part in its description."""
        with self.stage.lock:
            pods = {name: describe(kind, obj) for (kind, name), obj in self.namespace.objects.items() if kind == "Pod"}
        return next(name for name, text in pods.items() if "phase: Running" in text and part in text)

    def end(self, pod, code, conditions=()):
        state = {"terminated": {"exitCode": code, "finishedAt": LONG_AGO}}
        status = {"containerStatuses": [{"name": "c", "state": state}], "conditions": list(conditions)}
        self.patch("Pod", pod, status=status | {"phase": "Failed" if code else "Succeeded"})

    def rests(self, title, once=""):
        """Waits for the recorded portrait. Where that takes a timer, `once` is a part of it for the recorder."""
        recorded_title, wanted = next(self.recorded) if self.recorded else (title, None)
        assert recorded_title == title, f"the recording has no step {title!r}"
        start = changed = time.monotonic()
        changes, found = None, set()
        while time.monotonic() < start + PATIENCE_SECONDS:
            self.stage.check_running()
            with self.stage.lock:
                if changes != self.namespace.changes:
                    changes, changed, found = self.namespace.changes, time.monotonic(), self.namespace.portrait()
            if wanted is None:
                if time.monotonic() > changed + QUIET_SECONDS and once in "\n".join(found):
                    break
            elif found == wanted or (self.is_lenient and less_history(found) == less_history(wanted)):
                break
            time.sleep(0.05)
        else:
            raise AssertionError("\n".join([f"at {title!r}:", *difference(wanted or set(), found)]))
        self.steps.append((title, found))


def less_history(portrait):
    """When its caches lag, kube-controller-manager may do a thing twice, or tell of a failure that passes."""
    return {line for line in portrait if not line.startswith(("Event", "Pods made"))}


def difference(before, after):
    return [f"{'+' if line in after else '-'} {line}" for line in sorted(before ^ after)]


def write_recording(recording):
    lines = []
    for name, steps in recording.items():
        before = set()
        for title, portrait in steps:
            lines += [f"# {name}: {title}", *difference(before, portrait), ""]
            before = portrait
    RECORDING.write_text("\n".join(lines))


def read_recording():
    recording = collections.defaultdict(list)
    for heading, *lines in map(str.splitlines, RECORDING.read_text().split("\n\n")):
        name, title = heading.removeprefix("# ").split(": ", 1)
        before = recording[name][-1][1] if recording[name] else set()
        recording[name].append((title, before ^ {line[2:] for line in lines}))
    return recording

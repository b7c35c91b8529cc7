"""A kube-apiserver with two real nodes, one run by the kubelet and one by berth, and all that their pods go through."""

import base64
import contextlib
import copy
import http.client
import json
import threading
from collections import defaultdict
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import BERTH

import images
import real_node
from kube import Client, ControlPlane, make, wait_for

NODES = ("kubelet", "berth")  # Each has a namespace of its name.
LOGIN = ("puller", "right-password")
HANG = "hang"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in (headers | {"Content_Length": len(body)}).items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")


class Target(Handler):
    """/NODE/NAME/A,B,C answers with A, then B, and then always C: a status, `hang`, or a redirect to `here-STATUS` or
    `away`."""

    def do_GET(self):
        seen = self.server.requests[self.path.rsplit("/", 1)[0]]
        script = self.path.rsplit("/", 1)[1].split(",")
        step = script[min(len(seen), len(script) - 1)]
        seen.append(dict(self.headers))
        if step == HANG:
            self.rfile.read()
        elif step == "away":
            self.answer(302, Location="http://127.0.0.2:1/")
        elif step.startswith("here-"):
            self.answer(302, Location=f"/redirected/{step.removeprefix('here-')}")
        else:
            self.answer(int(step))


class Registry(Handler):
    """Serves its images by tag, to LOGIN only where the repository is `private`."""

    def do_GET(self):
        _, _, repository, _, reference = self.path.partition("?")[0].split("/")
        login = "Basic " + base64.b64encode(":".join(LOGIN).encode()).decode()
        if repository == "private" and self.headers["Authorization"] != login:
            self.answer(401, WWW_Authenticate='Basic realm="test"')
        elif blob := self.server.blobs.get(reference):
            self.answer(
                200, blob, Content_Type=f"{images.MEDIA}.manifest.v1+json", Docker_Content_Digest=images.digest(blob)
            )
        else:
            self.answer(404)

    do_HEAD = do_GET


class Stage(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.versions = defaultdict(list)  # Of each pod, by node and name. None follows the last one.
        self.events = defaultdict(set)

    def open(self):
        self.plane = self.enter_context(ControlPlane())
        self.api = self.enter_context(contextlib.closing(Client(self.plane.port)))
        self.target, self.registry = self._serve(Target), self._serve(Registry)
        self.target.requests, self.registry.blobs = defaultdict(list), {}
        self._follow("pods", self._note_pod)
        self._follow("events", self._note_event)
        self.nodes = {name: real_node.Node(self.plane, name, number) for number, name in enumerate(NODES)}
        for name in NODES:
            self.api.create(make("v1", "Namespace", name))
            self.start(name)

    def start(self, name):
        if name == "kubelet":
            self.nodes[name].start_kubelet(serializeImagePulls=False)
        else:
            self.nodes[name].start_agent(BERTH)

    def share_runtime(self, node, name):
        """Another `berth agent` on the same containerd."""
        other = copy.copy(node)
        other.name, other.port, other.folder, other.logs = (
            name,
            node.port + 10,
            node.folder / name,
            node.folder / name / "logs",
        )
        other.start_agent(BERTH, "--dns-server=false", "--service-proxy=false", "--cni-conf-dir=")
        return other

    def _serve(self, handler):
        server = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        return server

    def _follow(self, resource, note):
        api = Client(self.plane.port)
        changes = api.send("GET", f"/api/v1/{resource}?watch=true&resourceVersion=0")
        api.connection.sock.settimeout(None)

        def read():
            with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(api):
                for change in map(json.loads, changes):
                    note(change["object"], change["type"])

        threading.Thread(target=read, daemon=True).start()

    def _note_pod(self, pod, change):
        meta = pod["metadata"]
        self.versions[meta["namespace"], meta["name"]] += [pod, None] if change == "DELETED" else [pod]

    def _note_event(self, event, _):
        about, mark = event["involvedObject"], "(W) " if event["type"] == "Warning" else ""
        self.events[about.get("namespace"), about["name"]].add(f"{mark}{event['reason']}: {event.get('message', '')}")

    def image(self, name):
        return f"127.0.0.1:{self.registry.server_port}/{name}"

    def publish(self, name):
        """Each tag is an image of its own."""
        image = images.busybox(self.image(name), Labels={"name": name})
        self.registry.blobs |= image.blobs | {name.partition(":")[2]: image.manifest}
        return image

    def create(self, node, name, spec):
        defaults = {"nodeName": node, "tolerations": [{"key": "usual", "operator": "Exists"}]}
        self.api.create(make("v1", "Pod", name, {"namespace": node}, spec=defaults | spec))
        return Pod(self, node, name)


class Pod:
    def __init__(self, stage, node, name):
        self.stage, self.node, self.name = stage, node, name
        self.path = f"/api/v1/namespaces/{node}/pods/{name}"
        self.versions, self.events = stage.versions[node, name], stage.events[node, name]
        self.requests = stage.target.requests[f"/{node}/{name}"]

    def history(self):
        return [Status(version) for version in self.versions if version]

    def wait(self, look):
        def checked():
            self.stage.plane.check_running()
            return look()

        try:
            return wait_for("a pod", checked)
        except TimeoutError:
            last = json.dumps(self.history()[-1])
            raise AssertionError("\n".join([f"{self.path} is stuck at {last}", *sorted(self.events)])) from None

    def reaches(self, holds):
        """The first status of which that holds."""
        return self.wait(lambda: next(filter(holds, self.history()), None))

    def is_now(self, holds):
        return self.wait(lambda: next(filter(holds, self.history()[-1:]), None))

    def ends(self):
        return self.reaches(lambda status: status["phase"] in ("Succeeded", "Failed"))

    def is_told(self, *starts):
        """Waits for events that begin so."""
        self.wait(lambda: all(self.told(start) for start in starts))

    def told(self, start):
        return {event for event in set(self.events) if event.startswith(start)}

    def delete(self, **options):
        self.stage.api.call("DELETE", self.path, options)

    def is_removed(self):
        """Its last status."""
        self.wait(lambda: self.versions[-1] is None)
        return self.history()[-1]


class Status(dict):
    """With its first container at hand."""

    def __init__(self, pod):
        super().__init__(pod["status"])
        self.meta = pod["metadata"]
        self.conditions = {condition["type"]: condition for condition in self.get("conditions", [])}
        self.is_ready = self.conditions.get("Ready", {}).get("status") == "True"
        self.container = self.get("containerStatuses", [{}])[0]
        self.restarts = self.container.get("restartCount", 0)
        state = self.container.get("state", {})
        self.waiting, self.running, self.exit = (state.get(key, {}) for key in ("waiting", "running", "terminated"))
        self.last_exit = self.container.get("lastState", {}).get("terminated", {})
        self.id = self.container.get("containerID", "").removeprefix("containerd://")

    def essence(self):
        """All that two nodes must agree on. Only the kubelet reports a `user`, with containerd 2."""
        own = {"containerID", "startedAt", "finishedAt", "startTime", "lastTransitionTime", "ip", "podIP", "hostIP"}

        def strip(value):
            if isinstance(value, dict):
                return {key: "*" if key in own else strip(member) for key, member in value.items() if key != "user"}
            return [strip(item) for item in value] if isinstance(value, list) else value

        return strip(self | {"conditions": self.conditions})


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()

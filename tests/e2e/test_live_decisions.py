"""`berth scheduler` in kube-scheduler's place, under the RBAC of deploy/, decides and writes as the real one does."""

import contextlib
import json
import re
import uuid
from collections import Counter

from support import BERTH, DATA, ROOT, TestCase, needs

from full_cluster import FullCluster
from kube import ApiError, Client, collection, free_ports, location, make, program, wait_for
from random_cluster import HOST
from settled import condition, is_active, unrest
from workloads import node, pod

SELECTED_NODE = "volume.kubernetes.io/selected-node"
IN_NAMESPACES = {
    "/apis/apps/v1": ["deployments", "replicasets", "statefulsets", "daemonsets", "controllerrevisions"],
    "/apis/batch/v1": ["jobs"],
    "/apis/policy/v1": ["poddisruptionbudgets"],
    "/api/v1": ["limitranges", "pods", "persistentvolumeclaims", "events"],
}
CLUSTER_WIDE = [
    "/api/v1/nodes",
    "/api/v1/persistentvolumes",
    "/apis/storage.k8s.io/v1/storageclasses",
    "/apis/storage.k8s.io/v1/csidrivers",
    "/apis/scheduling.k8s.io/v1/priorityclasses",
]


class Cluster(FullCluster):
    def _start_scheduler(self):
        """Each test starts the one that it wants."""
        self.kubectl("apply", "-f", ROOT / "deploy" / "beside" / "account.yaml")
        self.account = self.write_kubeconfig("account", {"token": self.account_token("kube-system", "berth-scheduler")})

    @contextlib.contextmanager
    def scheduling(self, is_berth):
        """Gives the port of its metrics."""
        connection = {"clientConnection": {"kubeconfig": str(self.account)}} if is_berth else {}
        timeout = {"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 1}}
        profiles = [{"schedulerName": "default-scheduler"}, {"schedulerName": "hasty", "pluginConfig": [timeout]}]
        config = self.scheduler_config({"profiles": profiles, "podMaxBackoffSeconds": 1, **connection})
        port = free_ports(1)[0]
        flags = [f"--secure-port={port}", "--bind-address=127.0.0.1", "--authorization-always-allow-paths=/metrics"]
        command = [BERTH, "scheduler"] if is_berth else [program("kube-scheduler")]
        child = self.spawn("scheduler", [*command, f"--config={config}", *flags])
        try:
            yield port
            child.terminate()
            log = child.wait() and is_berth and (self.dir / "scheduler.log").read_text()
            assert not log, log
        finally:
            self.stop(child)

    def empty(self, api):
        at_once = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}

        def is_empty():
            found = False
            for group, plurals in IN_NAMESPACES.items():
                for plural in plurals:
                    for namespace in {
                        o["metadata"]["namespace"] for o in api.call("GET", f"{group}/{plural}")["items"]
                    }:
                        api.call("DELETE", f"{group}/namespaces/{namespace}/{plural}", at_once)
                        found = True
            return not found

        wait_for("the workloads to go", is_empty)
        for path in CLUSTER_WIDE:
            for name in (o["metadata"]["name"] for o in api.call("GET", path)["items"]):
                if not name.startswith("system-"):
                    api.call("DELETE", f"{path}/{name}")


def outcome_of(pods):
    pods = list(filter(is_active, pods))
    pending = [pod for pod in pods if "nodeName" not in pod["spec"]]
    return {
        "scheduled": len(pods) - len(pending),
        "pending": len(pending),
        "messages": sorted({condition(pod, "PodScheduled").get("message", "") for pod in pending}),
        "nodes": dict(Counter(pod["spec"]["nodeName"] for pod in pods if "nodeName" in pod["spec"])),
    }


def claim(name, storage_class):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    meta = {"annotations": {"made": "for a test"}}
    return make("v1", "PersistentVolumeClaim", name, meta, spec={"storageClassName": storage_class, **spec})


def volume(name, storage_class, on, **spec):
    reach = {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOST, "operator": "In", "values": [on]}]}]}
    spec |= {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "nodeAffinity": {"required": reach}}
    return make(
        "v1", "PersistentVolume", name, spec={"storageClassName": storage_class, "local": {"path": "/d"}, **spec}
    )


def storage_class(name, provisioner):
    late = "WaitForFirstConsumer"
    return make("storage.k8s.io/v1", "StorageClass", name, provisioner=provisioner, volumeBindingMode=late)


def mounting(name, **spec):
    return pod(name, name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}], **spec)


class Witness:
    """Plays a story, and notes what a scheduler wrote at each point of it, less what differs from run to run."""

    def __init__(self, api):
        self.api, self.notes = api, []
        self.prod = lambda: None

    def create(self, *objects):
        for obj in objects:
            self.api.create(obj)

    def get(self, kind, name):
        return self.api.call("GET", location(make("v1", kind, name)))

    def note(self, what):
        text = json.dumps(what, sort_keys=True)
        text = re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", "UID", text)
        self.notes.append(json.loads(re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", text)))

    def note_event(self, name, reason, pattern):
        def find():
            events = self.api.call("GET", "/apis/events.k8s.io/v1/namespaces/default/events")["items"]
            about = (e for e in events if e["regarding"]["name"] == name and e["reason"] == reason)
            return next((event for event in about if re.search(pattern, event["note"])), None)

        event = wait_for(f"the event {reason} /{pattern}/ of {name}", find)
        for reference in (event["regarding"], event.get("related", {})):
            reference.pop("resourceVersion", None)
        self.note({key: value for key, value in event.items() if key not in ("metadata", "series")})

    def note_pod(self, name, what, is_ready):
        def look():
            self.prod()
            return is_ready(now := self.get("Pod", name)) and now

        found = wait_for(f"{name} to be {what}", look)
        self.note({"pod": name, "node": found["spec"].get("nodeName"), "status": found["status"]})

    def note_pending(self, name, pattern, nominated=None):
        def is_ready(found):
            message = condition(found, "PodScheduled").get("message", "")
            return re.search(pattern, message) and found["status"].get("nominatedNodeName") == nominated

        self.note_pod(name, f"Pending with /{pattern}/", is_ready)
        self.note_event(name, "FailedScheduling", pattern)

    def note_bound(self, name):
        self.note_pod(name, "bound", lambda found: "nodeName" in found["spec"])
        self.note_event(name, "Scheduled", "")


def tell_of_waiting(witness):
    witness.create(pod("first", "a", "3"))
    witness.note_pending("first", "no nodes")
    witness.create(node(0, taints=[{"key": "a", "effect": "NoSchedule"}]))
    witness.note_pending("first", "untolerated")
    witness.api.call("PATCH", "/api/v1/nodes/node-0", {"spec": {"taints": None}})
    witness.note_bound("first")
    witness.create(pod("gated", "a", "3", schedulingGates=[{"name": "wait"}]), pod("second", "a", "3"))
    witness.note_pending("second", "Insufficient cpu")
    witness.note_pod("gated", "there", bool)
    witness.api.remove(pod("first", "a"))
    witness.note_bound("second")
    witness.api.call("PATCH", location(pod("gated", "a")), {"spec": {"schedulingGates": None}})
    witness.note_pending("gated", "Insufficient cpu")
    for name in "gated", "second":
        witness.api.remove(pod(name, "a"))


def tell_of_preemption(witness):
    for name, value in {"middle": 10, "high": 20}.items():
        witness.create(make("scheduling.k8s.io/v1", "PriorityClass", name, value=value))
    witness.create(pod("low", "a", "3", terminationGracePeriodSeconds=600))
    witness.note_bound("low")
    witness.create(pod("middle", "a", "3", priorityClassName="middle"))
    witness.note_event("middle", "FailedScheduling", r"Insufficient cpu\.$")
    witness.note_pod("low", "terminating", lambda found: "deletionTimestamp" in found["metadata"])
    witness.note(witness.get("Pod", "low")["metadata"]["deletionGracePeriodSeconds"])
    witness.note_event("low", "Preempted", "")
    witness.api.call("PATCH", "/api/v1/nodes/node-0/status", {"status": {"allocatable": {"cpu": "5"}}})
    witness.note_pending("middle", "terminating pod", nominated="node-0")
    witness.create(pod("high", "a", "3", priorityClassName="high"))
    witness.note_pending("middle", "preemption: 0/1")
    witness.api.remove(pod("low", "a"))
    witness.note_bound("high")


def tell_of_volumes(witness):
    api = witness.api
    witness.create(storage_class("local", "kubernetes.io/no-provisioner"), claim("static", "local"))
    witness.create(mounting("static"))
    witness.note_pending("static", "2 node.s. didn't find available")
    witness.create(volume("disk", "local", "node-1"))
    witness.note_bound("static")
    disk = witness.get("PersistentVolume", "disk")
    disk["spec"]["claimRef"].pop("resourceVersion", None)
    witness.note([disk["metadata"]["annotations"], disk["spec"]["claimRef"]])

    driver = make("storage.k8s.io/v1", "CSIDriver", "disks.example.com", spec={"storageCapacity": True})
    witness.create(driver, storage_class("made", "disks.example.com"), claim("dynamic", "made"), claim("late", "made"))
    witness.create(mounting("too-large"), claim("too-large", "made"))
    witness.note_pending("too-large", "2 node.s. did not have enough free storage")
    api.remove(mounting("too-large"))
    offer = {"storageClassName": "made", "capacity": "5Gi", "nodeTopology": {"matchLabels": {HOST: "node-0"}}}
    capacity = make("storage.k8s.io/v1", "CSIStorageCapacity", "on-0", **offer)
    witness.create(capacity, mounting("dynamic"), mounting("late", schedulerName="hasty"))

    def is_asked_for():
        annotations = witness.get("PersistentVolumeClaim", "dynamic")["metadata"]["annotations"]
        return "volume.kubernetes.io/storage-provisioner" in annotations and annotations.get(SELECTED_NODE)

    witness.note(wait_for("the claim's node", is_asked_for))
    api.call("PATCH", location(claim("dynamic", "")), {"metadata": {"annotations": {SELECTED_NODE: None}}})
    witness.note_pending("dynamic", "provisioning failed")
    wait_for("the claim's node again", is_asked_for)
    uid = witness.get("PersistentVolumeClaim", "dynamic")["metadata"]["uid"]
    witness.create(volume("new", "made", "node-0", claimRef={"namespace": "default", "name": "dynamic", "uid": uid}))
    witness.note_bound("dynamic")
    witness.note_pending("late", "deadline")
    api.remove(capacity)


def forms_of_metrics(port):
    """Each scheduler metric's type, and the labels and bounds of its samples."""
    with contextlib.closing(Client(port)) as client:
        client.connection.request("GET", "/metrics")
        text = client.connection.getresponse().read().decode()
    forms = set(re.findall(r"^# TYPE (scheduler_\w+) (\w+)", text, re.MULTILINE))
    for name, labels in re.findall(r"^(scheduler_\w+)\{(.*)\}", text, re.MULTILINE):
        pairs = dict(re.findall(r'(\w+)="([^"]*)"', labels))
        forms.add((name, *sorted(pairs), pairs.get("queue", ""), f"{float(pairs.get('le', 0)):.6g}"))
    return forms


@needs("etcd", "openssl", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
class LiveDecisions(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster(node_lifecycle=False))

    def setUp(self):
        self.api = self.enterContext(contextlib.closing(Client(self.cluster.port)))
        self.cluster.kubelets.away = set()
        self.addCleanup(self.cluster.empty, self.api)

    def assert_ends_as(self, expected):
        found = None

        def has_ended():
            nonlocal found
            state = self.cluster.state()
            found = outcome_of(state["Pod"])
            return found == expected and not any(unrest(state, set())) and state == self.cluster.state()

        try:
            wait_for("the recorded outcome", has_ended)
        except TimeoutError:
            self.assertEqual(found, expected)
            raise

    def relabel_a_node(self):
        self.api.call("PATCH", location(node(1)), {"metadata": {"labels": {"version": str(uuid.uuid4())}}})

    def test_the_report_cases_end_as_recorded(self):
        """The scheduler starts after each file is applied, so that no watch can lag behind another."""
        for recorded in sorted((DATA / "reports").glob("*.expected.json")):
            with self.subTest(recorded.name):
                self.cluster.kubectl("apply", "-f", str(recorded).replace(".expected.json", ".yaml"))
                with self.cluster.scheduling(is_berth=True):
                    self.assert_ends_as(json.loads(recorded.read_text()))
            self.cluster.empty(self.api)

    def test_it_writes_what_kube_scheduler_writes(self):
        self.cluster.kubelets.away = {"node-0", "node-1"}
        notes, forms = {}, {}
        for is_berth in False, True:
            witness = Witness(self.api)
            with self.cluster.scheduling(is_berth) as port:
                tell_of_waiting(witness)
                tell_of_preemption(witness)
                self.api.create(node(1))
                if not is_berth:  # It may retry a pod before its cache has the volume, and then not for five minutes.
                    witness.prod = self.relabel_a_node
                tell_of_volumes(witness)
                notes[is_berth], forms[is_berth] = witness.notes, forms_of_metrics(port)
            self.cluster.empty(self.api)
            self.api.wait_for_caches()
        self.assertEqual(notes[True], notes[False])
        self.assertEqual(forms[True] - forms[False], set())
        self.assertGreaterEqual(sum(len(form) == 2 for form in forms[True]), 12)

    def test_the_fix_in_the_second_event_places_the_pod(self):
        witness = Witness(self.api)
        with_claims = pod("claims", "a", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])
        witness.create(node(0, taints=[{"key": "gpu", "effect": "NoSchedule"}]), pod("web", "a"), with_claims)
        with self.cluster.scheduling(is_berth=True):
            witness.note_pending("claims", "berth does not model dynamic resource allocation")
            witness.note_event("web", "SchedulingExplained", "node-0: taint gpu:NoSchedule is not tolerated")
            command = re.search(r"\(kubectl (.*) '(.*)'\)\. That placed", witness.notes[-1]["note"])
            self.cluster.kubectl(*command[1].split(), command[2])
            witness.note_bound("web")

    def test_the_server_refuses_a_binding_of_an_earlier_version(self):
        """berth gives back the room of a binding that went unanswered on the strength of this."""
        stored = self.api.create(pod("web", "a"))
        self.api.call("PATCH", location(stored) + "/status", {"status": {"message": "a later version"}})
        meta = {"resourceVersion": stored["metadata"]["resourceVersion"]}
        with self.assertRaises(ApiError) as refusal:
            binding = make("v1", "Binding", "web", meta, target={"kind": "Node", "name": "node-0"})
            self.api.call("POST", collection(stored) + "/web/binding", binding)
        self.assertEqual(refusal.exception.status, 409)

"""What the controllers around the workloads must do, whoever runs them. Each case plays the kubelet itself.

The cases run side by side on one cluster, each with a namespace, a zone and names of its own.
"""

import datetime
import threading
import time

import support  # noqa: F401  (It puts tools/ on the path.)

from kube import PATIENCE_SECONDS, ApiError

CASES = []
GRACE_SECONDS = 10
PATHS = {
    "ConfigMap": "v1/configmaps",
    "Endpoints": "v1/endpoints",
    "Event": "v1/events",
    "Namespace": "v1/namespaces",
    "Node": "v1/nodes",
    "PersistentVolume": "v1/persistentvolumes",
    "PersistentVolumeClaim": "v1/persistentvolumeclaims",
    "Pod": "v1/pods",
    "ResourceQuota": "v1/resourcequotas",
    "Secret": "v1/secrets",
    "Service": "v1/services",
    "ServiceAccount": "v1/serviceaccounts",
    "CronJob": "batch/v1/cronjobs",
    "Job": "batch/v1/jobs",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1/customresourcedefinitions",
    "EndpointSlice": "discovery.k8s.io/v1/endpointslices",
    "Lease": "coordination.k8s.io/v1/leases",
    "PodDisruptionBudget": "policy/v1/poddisruptionbudgets",
    "PriorityClass": "scheduling.k8s.io/v1/priorityclasses",
    "StorageClass": "storage.k8s.io/v1/storageclasses",
    "Widget": "example.com/v1/widgets",
}
CLUSTER_WIDE = {"Namespace", "Node", "PersistentVolume", "CustomResourceDefinition", "PriorityClass", "StorageClass"}
ZONE = "topology.kubernetes.io/zone"
TAINT = "node.kubernetes.io/"
HOLD = "example.com/hold"
CONTAINERS = [{"name": "c", "image": "x"}]


def case(function):
    CASES.append(function)
    return function


def slow_upstream(function):
    """kube-controller-manager takes a minute over it, and has no flag for that."""
    function.is_slow_upstream = True
    return function


def berth_only(function):
    function.is_berth_only = True
    return function


def stamp(seconds_ago=0, form="%Y-%m-%dT%H:%M:%SZ"):
    return (datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=seconds_ago)).strftime(form)


def conditions(obj, *fields):
    return {c["type"]: tuple(c.get(f) for f in fields) for c in obj.get("status", {}).get("conditions", [])}


def owner(obj, **more):
    return {
        "apiVersion": obj["apiVersion"],
        "kind": obj["kind"],
        **{k: obj["metadata"][k] for k in ("name", "uid")},
        **more,
    }


class Scene:
    def __init__(self, api, name):
        self.api, self.name = api, name

    def path(self, kind, name="", namespace=None):
        version, _, plural = PATHS[kind].rpartition("/")
        scope = "" if kind in CLUSTER_WIDE else f"/namespaces/{namespace or self.name}"
        return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}/{name}".rstrip("/")

    def make(self, kind, name, meta=None, **fields):
        version = PATHS[kind].rpartition("/")[0]
        body = {"apiVersion": version, "kind": kind, "metadata": {"name": name, **(meta or {})}, **fields}
        return self.api.call("POST", self.path(kind, namespace=body["metadata"].get("namespace")), body)

    def get(self, kind, name):
        try:
            return self.api.call("GET", self.path(kind, name))
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind):
        return self.api.call("GET", self.path(kind))["items"]

    def patch(self, kind, name, **fields):
        return self.api.call("PATCH", self.path(kind, name) + ("/status" if "status" in fields else ""), fields)

    def delete(self, kind, name, **options):
        return self.api.call("DELETE", self.path(kind, name), options)

    def expect(self, wanted, look):
        deadline = time.monotonic() + PATIENCE_SECONDS
        pause = 0.05
        while True:
            try:
                found = look()
            except (KeyError, IndexError, TypeError, ApiError) as error:  # It is not there yet.
                found = error
            if found == wanted:
                return
            if time.monotonic() > deadline:
                raise AssertionError(f"wanted {wanted!r}\n found {found!r}")
            time.sleep(pause)
            pause = min(pause * 1.5, 0.5)

    def expect_gone(self, kind, name):
        self.expect(None, lambda: self.get(kind, name))

    def expect_event(self, name, *wanted):
        """wanted is its source, type, reason and message."""

        def look():
            events = self.api.call("GET", f"/api/v1/events?fieldSelector=involvedObject.name={name}")["items"]
            found = [(e["source"].get("component"), e["type"], e["reason"], e["message"]) for e in events]
            return wanted if wanted in found else found

        self.expect(wanted, look)

    def begin(self):
        self.make("Namespace", self.name)
        self.expect(True, lambda: bool(self.get("ServiceAccount", "default")))

    def pod(self, name, meta=None, ip=None, **spec):
        pod = self.make("Pod", name, meta, spec={"containers": CONTAINERS, "nodeName": "steady", **spec})
        if ip:
            self.patch("Pod", name, status={"phase": "Running", "podIP": ip, "podIPs": [{"ip": ip}]})
            self.set_ready(name, True)
        return pod

    def set_ready(self, pod, is_ready):
        self.patch("Pod", pod, status={"conditions": [{"type": "Ready", "status": str(is_ready)}]})

    def node(self, name, **truths):
        self.make("Node", name, {"labels": {ZONE: self.name}})
        self.report(name, **truths)

    def report(self, node, **truths):
        stated = [
            {"type": t, "status": s, "lastHeartbeatTime": stamp()} for t, s in {"Ready": "True", **truths}.items()
        ]
        self.patch("Node", node, status={"conditions": stated})

    def taints(self, node):
        return {
            f"{t['key'].removeprefix(TAINT)}:{t['effect']}" for t in self.get("Node", node)["spec"].get("taints", [])
        }


class Heartbeats(threading.Thread):
    """Renews the Lease of every node in `alive`."""

    def __init__(self, api):
        super().__init__(daemon=True)
        self.scene, self.alive, self.stopped = Scene(api, "kube-node-lease"), set(), threading.Event()

    def run(self):
        known = set()
        while not self.stopped.wait(0.5):
            for name in list(self.alive):
                spec = {"holderIdentity": name, "renewTime": stamp(form="%Y-%m-%dT%H:%M:%S.%fZ")}
                (self.scene.patch if name in known else self.scene.make)("Lease", name, spec=spec)
                known.add(name)


@case
def a_silent_node_is_lost_sheds_its_pods_and_can_come_back(s):
    s.alive.add("silent")
    s.node("silent", MemoryPressure="False")
    s.expect(set(), lambda: s.taints("silent"))
    brief = [{"key": TAINT + "unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1}]
    s.pod("hasty", ip="10.1.0.1", nodeName="silent", tolerations=brief)
    s.pod("patient", ip="10.1.0.2", nodeName="silent")
    s.alive.remove("silent")
    stopped = ("Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.")
    never = ("Unknown", "NodeStatusNeverUpdated", "Kubelet never posted node status.")
    s.expect(
        {"Ready": stopped, "MemoryPressure": stopped, "DiskPressure": never, "PIDPressure": never},
        lambda: conditions(s.get("Node", "silent"), "status", "reason", "message"),
    )
    s.expect({"unreachable:NoSchedule", "unreachable:NoExecute"}, lambda: s.taints("silent"))
    s.expect({"Ready": ("False",)}, lambda: conditions(s.get("Pod", "patient"), "status"))
    s.expect(True, lambda: "deletionTimestamp" in s.get("Pod", "hasty")["metadata"])
    assert conditions(s.get("Pod", "hasty"), "status", "reason", "message")["DisruptionTarget"] == (
        "True",
        "DeletionByTaintManager",
        "Taint manager: deleting due to NoExecute taint",
    )
    evictor = ("taint-eviction-controller", "Normal", "TaintManagerEviction")
    s.expect_event("hasty", *evictor, f"Marking for deletion Pod {s.name}/hasty")
    s.expect_event("patient", "node-controller", "Warning", "NodeNotReady", "Node is not ready")
    s.expect_event("silent", "node-controller", "Normal", "NodeNotReady", "Node silent status is now: NodeNotReady")
    registered = "Node silent event: Registered Node silent in Controller"
    s.expect_event("silent", "node-controller", "Normal", "RegisteredNode", registered)
    s.alive.add("silent")
    s.report("silent")
    s.expect(set(), lambda: s.taints("silent"))
    s.expect_event("patient", *evictor, f"Cancelling deletion of Pod {s.name}/patient")
    assert "deletionTimestamp" not in s.get("Pod", "patient")["metadata"]


@case
def taints_follow_conditions_and_the_cordon(s):
    s.alive.add("pressed")
    s.node("pressed", DiskPressure="True")
    s.pod("unmoved", ip="10.1.1.1", nodeName="pressed")
    s.expect({"disk-pressure:NoSchedule"}, lambda: s.taints("pressed"))
    s.patch("Node", "pressed", metadata={"labels": {"kubernetes.io/arch": "arm64"}})
    s.patch("Node", "pressed", spec={"unschedulable": True, "taints": []})
    s.expect({"disk-pressure:NoSchedule", "unschedulable:NoSchedule"}, lambda: s.taints("pressed"))
    s.expect("arm64", lambda: s.get("Node", "pressed")["metadata"]["labels"]["beta.kubernetes.io/arch"])
    s.patch("Node", "pressed", spec={"unschedulable": False})
    s.report("pressed", Ready="False")
    s.expect({"not-ready:NoSchedule", "not-ready:NoExecute"}, lambda: s.taints("pressed"))
    assert conditions(s.get("Pod", "unmoved"), "status") == {"Ready": ("True",)}  # That is for its kubelet to say.
    s.delete("Node", "pressed")
    removed = "Node pressed event: Removing Node pressed from Controller"
    s.expect_event("pressed", "node-controller", "Normal", "RemovingNode", removed)


@case
@slow_upstream
def the_pods_of_a_missing_node_fail_and_go(s):
    s.pod("held", {"finalizers": [HOLD]}, nodeName="missing")
    s.pod("free", nodeName="missing")
    s.expect_gone("Pod", "free")
    s.expect(0, lambda: s.get("Pod", "held")["metadata"]["deletionGracePeriodSeconds"])
    held = s.get("Pod", "held")
    assert held["status"]["phase"] == "Failed"
    assert conditions(held, "reason", "message") == {
        "DisruptionTarget": ("DeletionByPodGC", "PodGC: node no longer exists")
    }


@case
def a_budget_counts_its_pods_and_forgets_disruptions(s):
    def status():
        budget = s.get("PodDisruptionBudget", "b")
        condition = conditions(budget, "status", "reason", "observedGeneration")
        return {**budget["status"], "conditions": condition["DisruptionAllowed"]}

    def wanted(healthy, desired, generation):
        allows = healthy > desired
        return {
            "expectedPods": 3,
            "currentHealthy": healthy,
            "desiredHealthy": desired,
            "disruptionsAllowed": healthy - desired,
            "observedGeneration": generation,
            "conditions": (str(allows), "SufficientPods" if allows else "InsufficientPods", generation),
        }

    s.make("PodDisruptionBudget", "b", spec={"minAvailable": 2, "selector": {"matchLabels": {"a": "b"}}})
    s.expect_event("b", "controllermanager", "Normal", "NoPods", "No matching pods found")
    for i in range(3):
        s.pod(f"budgeted-{i}", {"labels": {"a": "b"}}, ip=f"10.2.0.{i + 1}")
    s.expect(wanted(3, 2, 1), status)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "budgeted-0"}}
    s.api.call("POST", s.path("Pod", "budgeted-0") + "/eviction", eviction)
    s.expect(wanted(2, 2, 1), status)
    s.patch("PodDisruptionBudget", "b", spec={"minAvailable": 1})
    s.expect(wanted(2, 1, 2), status)
    fresh = {"budgeted-1": stamp(-3600)}
    s.patch("PodDisruptionBudget", "b", status={"disruptedPods": {**fresh, "budgeted-2": stamp(119)}})
    s.expect({**wanted(1, 1, 2), "disruptedPods": fresh}, status)
    lapsed = f"Pod was expected by PDB {s.name}/{s.name} to be deleted but it wasn't"
    s.expect_event("budgeted-2", "controllermanager", "Warning", "NotDeleted", lapsed)


@case
def a_disruption_that_did_not_come_is_withdrawn(s):
    s.pod("spared")
    mark = {
        "type": "DisruptionTarget",
        "status": "True",
        "reason": "R",
        "message": "m",
        "lastTransitionTime": stamp(119),
    }
    s.patch("Pod", "spared", status={"conditions": [mark]})
    s.expect(
        {"DisruptionTarget": ("False", None, None, 1)},
        lambda: conditions(s.get("Pod", "spared"), "status", "reason", "message", "observedGeneration"),
    )


@case
def a_budget_over_pods_with_no_scale_allows_nothing(s):
    job = {
        "suspend": True,
        "managedBy": "example.com/nobody",
        "template": {"spec": {"containers": CONTAINERS, "restartPolicy": "Never"}},
    }
    s.pod(
        "p",
        {"labels": {"a": "b"}, "ownerReferences": [owner(s.make("Job", "j", spec=job), controller=True)]},
        "10.3.0.1",
    )
    s.make("PodDisruptionBudget", "unscaled", spec={"maxUnavailable": 1, "selector": {"matchLabels": {"a": "b"}}})
    s.expect(
        {"DisruptionAllowed": ("False", "SyncFailed", "jobs.batch does not implement the scale subresource")},
        lambda: conditions(s.get("PodDisruptionBudget", "unscaled"), "status", "reason", "message"),
    )


@case
def a_namespace_keeps_its_account_and_root_certificate(s):
    def has_root_ca():
        return s.get("ConfigMap", "kube-root-ca.crt")["data"] == {"ca.crt": s.root_ca}

    s.expect(True, has_root_ca)
    s.patch("ConfigMap", "kube-root-ca.crt", data={"ca.crt": "forged", "more": "x"})
    s.expect(True, has_root_ca)
    s.delete("ConfigMap", "kube-root-ca.crt")
    s.delete("ServiceAccount", "default")
    s.expect(True, lambda: has_root_ca() and bool(s.get("ServiceAccount", "default")))


def slices(s, service):
    """Each as its ports and its endpoints."""
    own = [x for x in s.list("EndpointSlice") if x["metadata"]["labels"]["kubernetes.io/service-name"] == service]
    found = [(x["ports"] or [], sorted(x["endpoints"] or [], key=lambda e: e["addresses"])) for x in own]
    return sorted(found, key=lambda each: [port["port"] for port in each[0]])


def subsets(s, service):
    def ips(subset, side):
        return sorted(address["ip"] for address in subset.get(side, []))

    found = s.get("Endpoints", service).get("subsets", [])
    return sorted(
        (sorted(p["port"] for p in x.get("ports", [])), ips(x, "addresses"), ips(x, "notReadyAddresses")) for x in found
    )


def endpoint(pod, ip, ready=True, serving=True, terminating=False, **more):
    reference = {"kind": "Pod", **{key: pod["metadata"][key] for key in ("namespace", "name", "uid")}}
    state = {"ready": ready, "serving": serving, "terminating": terminating}
    return {
        "addresses": [ip],
        "conditions": state,
        "targetRef": reference,
        "nodeName": "steady",
        "zone": "steady",
        **more,
    }


@case
def endpoints_follow_readiness_and_termination(s):
    s.make(
        "Service",
        "web",
        {"labels": {"l": "1"}},
        spec={"selector": {"a": "b"}, "ports": [{"port": 80, "targetPort": 8080}]},
    )
    s.expect([([], [])], lambda: slices(s, "web"))
    first = s.list("EndpointSlice")[0]["metadata"]
    managed = {
        "kubernetes.io/service-name": "web",
        "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
    }
    assert first["labels"] == {"l": "1", **managed}, first
    assert first["ownerReferences"] == [owner(s.get("Service", "web"), controller=True, blockOwnerDeletion=True)]
    a, b = (s.pod(name, {"labels": {"a": "b"}}, ip) for name, ip in (("a", "10.4.0.1"), ("b", "10.4.0.2")))
    s.pod("other", {"labels": {"a": "c"}}, "10.4.0.3")
    s.pod("no-address", {"labels": {"a": "b"}})
    s.set_ready("b", False)
    ports, unready = [{"name": "", "port": 8080, "protocol": "TCP"}], endpoint(b, "10.4.0.2", False, False)
    s.expect([(ports, [endpoint(a, "10.4.0.1"), unready])], lambda: slices(s, "web"))
    s.expect([([8080], ["10.4.0.1"], ["10.4.0.2"])], lambda: subsets(s, "web"))
    written = s.get("Endpoints", "web")
    assert written["metadata"]["labels"] == {"l": "1", "endpoints.kubernetes.io/managed-by": "endpoint-controller"}
    target = endpoint(a, "")["targetRef"]
    assert written["subsets"][0]["addresses"] == [{"ip": "10.4.0.1", "nodeName": "steady", "targetRef": target}]
    s.delete("Pod", "a")
    s.expect([(ports, [endpoint(a, "10.4.0.1", False, True, True), unready])], lambda: slices(s, "web"))
    s.expect([([8080], [], ["10.4.0.2"])], lambda: subsets(s, "web"))
    s.patch("Pod", "b", metadata={"labels": {"a": None}})
    s.patch("Pod", "a", status={"phase": "Succeeded"})
    s.expect([([], [])], lambda: slices(s, "web"))
    s.expect([], lambda: subsets(s, "web"))
    s.delete("Service", "web")
    s.expect([], lambda: s.list("EndpointSlice") + s.list("Endpoints"))


@case
def endpoints_have_named_ports_hostnames_and_hints(s):
    def serving(name, number, ip, **more):
        container = {**CONTAINERS[0], "ports": [{"name": "http", "containerPort": number}]}
        return s.pod(name, {"labels": {"a": "b"}}, ip, containers=[container], **more)

    a, b = serving("a", 81, "10.5.0.1", hostname="first", subdomain="peers"), serving("b", 82, "10.5.0.2")
    s.set_ready("b", False)
    ports = [
        {"name": "x", "port": 80, "targetPort": "http", "appProtocol": "http"},
        {"name": "y", "port": 9, "protocol": "UDP"},
    ]
    s.make("Service", "named", spec={"selector": {"a": "b"}, "ports": ports, "trafficDistribution": "PreferClose"})
    s.make("Service", "peers", spec={"selector": {"a": "b"}, "clusterIP": "None", "publishNotReadyAddresses": True})

    def written(number):
        return [
            {"name": "x", "port": number, "protocol": "TCP", "appProtocol": "http"},
            {"name": "y", "port": 9, "protocol": "UDP"},
        ]

    near = endpoint(a, "10.5.0.1", hints={"forZones": [{"name": "steady"}]})
    s.expect(
        [(written(81), [near]), (written(82), [endpoint(b, "10.5.0.2", False, False)])], lambda: slices(s, "named")
    )
    s.expect(
        [([9], ["10.5.0.1"], ["10.5.0.2"]), ([81], ["10.5.0.1"], []), ([82], [], ["10.5.0.2"])],
        lambda: subsets(s, "named"),
    )
    s.expect(
        [([], [endpoint(a, "10.5.0.1", hostname="first"), endpoint(b, "10.5.0.2", True, False)])],
        lambda: slices(s, "peers"),
    )
    s.expect([([], ["10.5.0.1", "10.5.0.2"], [])], lambda: subsets(s, "peers"))
    assert s.get("Endpoints", "peers")["metadata"]["labels"]["service.kubernetes.io/headless"] == ""


@case
def endpoints_written_by_hand_are_mirrored(s):
    subset = {
        "addresses": [{"ip": "10.6.0.1", "hostname": "h"}],
        "notReadyAddresses": [{"ip": "10.6.0.2"}],
        "ports": [{"port": 5}],
    }
    s.make("Service", "outside", spec={"ports": [{"port": 5}]})
    s.make("Endpoints", "outside", subsets=[subset])
    mirrored = [
        {"addresses": ["10.6.0.1"], "conditions": {"ready": True}, "hostname": "h"},
        {"addresses": ["10.6.0.2"], "conditions": {"ready": False}},
    ]
    s.expect([([{"name": "", "port": 5, "protocol": "TCP"}], mirrored)], lambda: slices(s, "outside"))
    s.patch("Endpoints", "outside", metadata={"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}})
    s.expect([], lambda: slices(s, "outside"))
    s.delete("Service", "outside")
    s.expect_gone("Endpoints", "outside")


def owned(s, name, *references, **meta):
    return s.make("Secret", name, {"ownerReferences": list(references), **meta})


def owners_of(s, name):
    return [reference["name"] for reference in s.get("Secret", name)["metadata"].get("ownerReferences", [])]


@case
def garbage_goes_with_its_last_owner(s):
    a, b, wide = s.make("ConfigMap", "a"), s.make("ConfigMap", "b"), s.make("PriorityClass", "owning", value=1)
    owned(s, "custom", {"apiVersion": "unknown.example.com/v1", "kind": "Thing", "name": "t", "uid": "1"})
    s.make("PriorityClass", "misowned", {"ownerReferences": [owner(a)]}, value=1)
    owned(s, "grandchild", owner(owned(s, "child", owner(a))))
    owned(s, "shared", owner(a), owner(b), owner(wide))
    owned(s, "of-a-namesake", owner(b, uid="another"))
    s.expect_gone("Secret", "of-a-namesake")
    s.delete("ConfigMap", "a")
    s.expect_gone("Secret", "grandchild")
    s.expect(["b", "owning"], lambda: owners_of(s, "shared"))
    s.delete("ConfigMap", "b")
    s.delete("PriorityClass", "owning")
    s.expect(["custom"], lambda: [secret["metadata"]["name"] for secret in s.list("Secret")])
    assert s.get("PriorityClass", "misowned")


@case
def a_foreground_deletion_waits_and_an_orphaning_one_lets_go(s):
    a, b = s.make("ConfigMap", "a"), s.make("ConfigMap", "b")
    middle = owned(s, "middle", owner(a, blockOwnerDeletion=True))
    owned(s, "blocker", owner(middle, blockOwnerDeletion=True), finalizers=[HOLD])
    owned(s, "bystander", owner(a), finalizers=[HOLD])
    owned(s, "orphan", owner(b))
    owned(s, "probe", owner(b, uid="another"))
    s.expect_gone("Secret", "probe")  # So the collector has seen the others.
    s.delete("ConfigMap", "a", propagationPolicy="Foreground")
    s.delete("ConfigMap", "b", propagationPolicy="Orphan")
    s.expect(True, lambda: "deletionTimestamp" in s.get("Secret", "blocker")["metadata"])
    s.expect_gone("ConfigMap", "b")
    assert owners_of(s, "orphan") == []
    assert s.get("ConfigMap", "a")["metadata"]["finalizers"] == ["foregroundDeletion"]
    assert s.get("Secret", "middle")["metadata"]["finalizers"] == ["foregroundDeletion"]
    s.patch("Secret", "blocker", metadata={"finalizers": None})
    s.expect_gone("ConfigMap", "a")
    s.expect(True, lambda: "deletionTimestamp" in s.get("Secret", "bystander")["metadata"])


@case
def a_deleted_namespace_is_emptied_pods_first(s):
    def troubles():
        found = conditions(s.get("Namespace", s.name), "status", "reason", "message")
        return len(found), {kind: rest for kind, (status, *rest) in found.items() if status == "True"}

    def remaining(resource):
        return 5, {
            "NamespaceContentRemaining": [
                "SomeResourcesRemain",
                f"Some resources are remaining: {resource} has 1 resource instances",
            ],
            "NamespaceFinalizersRemaining": [
                "SomeFinalizersRemain",
                f"Some content in the namespace has finalizers remaining: {HOLD} in 1 resource instances",
            ],
        }

    held, resource = ("Widget", "widgets.example.com") if s.has_widgets else ("ConfigMap", "configmaps.")
    s.make(held, "w", {"finalizers": [HOLD]})
    s.make("Secret", "s")
    s.pod("p", {"finalizers": [HOLD]}, nodeName="")
    s.delete("Namespace", s.name)
    s.expect(5, lambda: troubles()[0])
    assert s.is_upstream or troubles() == remaining("pods.")  # Upstream does not count the pods that it waits for.
    assert s.get("Secret", "s")
    s.patch("Pod", "p", metadata={"finalizers": None})
    s.expect(remaining(resource), troubles)
    assert not s.get("Secret", "s")
    s.patch(held, "w", metadata={"finalizers": None})
    s.expect_gone("Namespace", s.name)


def claim_spec(storage_class, size="1Gi", **more):
    return {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
        "storageClassName": storage_class,
        **more,
    }


def add_volume(s, name, size, **more):
    spec = {
        "accessModes": ["ReadWriteOnce", "ReadOnlyMany"],
        "capacity": {"storage": size},
        "nfs": {"server": "s", "path": "/"},
    }
    s.make("PersistentVolume", name, spec={**spec, "storageClassName": s.name, **more})
    s.expect("Available", lambda: phase(s, "PersistentVolume", name))


def phase(s, kind, name):
    return s.get(kind, name)["status"]["phase"]


@case
def a_claim_binds_is_protected_and_releases_its_volume(s):
    claims, volumes = "PersistentVolumeClaim", "PersistentVolume"
    add_volume(s, "large", "9Gi", persistentVolumeReclaimPolicy="Delete")
    add_volume(s, "small", "2Gi")
    s.make(claims, "c", spec=claim_spec(s.name))
    bound = {"phase": "Bound", "accessModes": ["ReadWriteOnce", "ReadOnlyMany"], "capacity": {"storage": "2Gi"}}
    s.expect(bound, lambda: s.get(claims, "c")["status"])
    chosen = {"pv.kubernetes.io/bound-by-controller": "yes"}
    assert s.get(claims, "c")["metadata"]["annotations"] == {**chosen, "pv.kubernetes.io/bind-completed": "yes"}
    assert s.get(volumes, "small")["metadata"]["annotations"] == chosen
    s.pod("user", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}])
    s.delete(claims, "c")
    s.make(claims, "greedy", spec=claim_spec(s.name, "10Gi", volumeName="large"))
    binder = "persistentvolume-controller"
    s.expect_event(
        "greedy",
        binder,
        "Warning",
        "VolumeMismatch",
        'Cannot bind to requested volume "large": requested PV is too small',
    )
    s.make(claims, "named", spec=claim_spec(s.name, volumeName="large"))
    s.expect("Bound", lambda: phase(s, claims, "named"))
    s.delete(claims, "named")
    s.expect("Failed", lambda: phase(s, volumes, "large"))
    message = 'error getting deleter volume plugin for volume "large": no deletable volume plugin matched'
    s.expect_event("large", binder, "Warning", "VolumeFailedDelete", message)
    assert s.get(claims, "c")
    s.delete("Pod", "user", gracePeriodSeconds=0)
    s.expect("Released", lambda: phase(s, volumes, "small"))
    s.patch(volumes, "small", spec={"claimRef": None})
    s.make(claims, "next", spec=claim_spec(s.name))
    s.expect("Bound", lambda: phase(s, claims, "next"))
    s.delete(volumes, "small")
    s.patch(volumes, "small", metadata={"finalizers": None})
    s.expect({"phase": "Lost"}, lambda: s.get(claims, "next")["status"])
    s.expect_event(
        "next", binder, "Warning", "ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!"
    )
    s.delete(volumes, "large")
    s.expect_gone(volumes, "large")


@case
def a_claim_says_what_it_waits_for(s):
    claims, binder = "PersistentVolumeClaim", "persistentvolume-controller"
    s.make("StorageClass", "late", provisioner="example.com/disks", volumeBindingMode="WaitForFirstConsumer")
    s.make(claims, "classless", spec=claim_spec(None))
    s.make(claims, "misnamed", spec=claim_spec("absent"))
    s.make(claims, "waiting", spec=claim_spec("late"))
    s.expect_event(
        "classless",
        binder,
        "Normal",
        "FailedBinding",
        "no persistent volumes available for this claim and no storage class is set",
    )
    s.expect_event(
        "misnamed", binder, "Warning", "ProvisioningFailed", 'storageclass.storage.k8s.io "absent" not found'
    )
    s.expect_event(
        "waiting", binder, "Normal", "WaitForFirstConsumer", "waiting for first consumer to be created before binding"
    )
    chosen = {"volume.kubernetes.io/selected-node": "steady"}
    s.patch(claims, "waiting", metadata={"annotations": chosen})
    asked = {f"volume.{beta}kubernetes.io/storage-provisioner": "example.com/disks" for beta in ("", "beta.")}
    s.expect({**chosen, **asked}, lambda: s.get(claims, "waiting")["metadata"]["annotations"])
    s.patch("StorageClass", "late", metadata={"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}})
    s.expect("late", lambda: s.get(claims, "classless")["spec"]["storageClassName"])


@case
def an_ephemeral_claim_comes_and_goes_with_its_pod(s):
    template = {"metadata": {"labels": {"l": "1"}}, "spec": claim_spec("absent")}
    pod = s.pod("p", volumes=[{"name": "v", "ephemeral": {"volumeClaimTemplate": template}}])
    reference = owner(pod, controller=True, blockOwnerDeletion=True)
    s.expect([reference], lambda: s.get("PersistentVolumeClaim", "p-v")["metadata"]["ownerReferences"])
    s.delete("Pod", "p", gracePeriodSeconds=0, propagationPolicy="Foreground")
    s.expect_gone("Pod", "p")
    s.expect_gone("PersistentVolumeClaim", "p-v")


@case
@berth_only
def the_simulated_provisioner_makes_and_deletes_a_volume(s):
    s.make("StorageClass", "simulated", provisioner="berth/simulated", volumeBindingMode="WaitForFirstConsumer")
    meta = {"annotations": {"volume.kubernetes.io/selected-node": "steady"}}
    name = "pvc-" + s.make("PersistentVolumeClaim", "c", meta, spec=claim_spec("simulated"))["metadata"]["uid"]
    s.expect({"storage": "1Gi"}, lambda: s.get("PersistentVolumeClaim", "c")["status"]["capacity"])
    terms = s.get("PersistentVolume", name)["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
    assert terms == [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["steady"]}]}]
    s.delete("PersistentVolumeClaim", "c")
    s.expect_gone("PersistentVolume", name)
    s.make("StorageClass", "copied", {"labels": {"berth/simulated": "true"}}, provisioner="disks.example.com")
    name = "pvc-" + s.make("PersistentVolumeClaim", "d", spec=claim_spec("copied"))["metadata"]["uid"]
    s.expect("Bound", lambda: phase(s, "PersistentVolumeClaim", "d"))
    assert s.get("PersistentVolume", name)["spec"]["csi"]["driver"] == "disks.example.com"
    s.delete("PersistentVolumeClaim", "d")
    s.expect_gone("PersistentVolume", name)


@case
def a_quota_shows_what_is_used(s):
    hard = {
        "pods": "5",
        "count/pods": "5",
        "requests.memory": "1Gi",
        "secrets": "5",
        "count/jobs.batch": "1",
        "services.nodeports": "2",
    }
    small = [{**CONTAINERS[0], "resources": {"requests": {"memory": "100Mi"}}}]
    s.pod("a", containers=small)
    s.make("Secret", "s")
    s.make("Service", "opened", spec={"type": "NodePort", "ports": [{"port": 1}]})
    s.make("ResourceQuota", "q", spec={"hard": hard})
    used = {**dict.fromkeys(hard, "1"), "requests.memory": "100Mi", "count/jobs.batch": "0"}
    s.expect({"hard": hard, "used": used}, lambda: s.get("ResourceQuota", "q")["status"])
    s.patch("Pod", "a", status={"phase": "Succeeded"})
    s.delete("Secret", "s")
    s.expect(
        {**used, "pods": "0", "requests.memory": "0", "secrets": "0"},
        lambda: s.get("ResourceQuota", "q")["status"]["used"],
    )


def finish(s, job):
    ended = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
    s.patch("Job", job, status={"startTime": stamp(), "completionTime": "2100-01-01T00:00:00Z", "conditions": ended})


@case
def a_cron_job_makes_up_its_last_missed_start(s):
    def names():
        return [job["metadata"]["name"] for job in s.list("Job")]

    def active():
        return [reference["name"] for reference in s.get("CronJob", "yearly")["status"].get("active", [])]

    def resume_with(**spec):
        s.patch("CronJob", "yearly", spec={"suspend": True, **spec})
        s.patch("CronJob", "yearly", spec={"suspend": False})

    def job_of(hour):
        """Tokyo is nine hours ahead all year."""
        tokyo = datetime.timezone(datetime.timedelta(hours=9))
        now = datetime.datetime.now(tokyo)
        start = datetime.datetime(now.year, 1, 1, hour, tzinfo=tokyo)
        start = start if start <= now else start.replace(year=now.year - 1)
        return f"yearly-{int(start.timestamp()) // 60}", start.isoformat()

    job = {
        "managedBy": "example.com/nobody",
        "template": {"spec": {"containers": CONTAINERS, "restartPolicy": "Never"}},
    }
    spec = {
        "schedule": "0 1 1 1 *",
        "timeZone": "Asia/Tokyo",
        "jobTemplate": {"metadata": {"labels": {"l": "1"}}, "spec": job},
    }
    s.make("CronJob", "yearly", spec={**spec, "suspend": True, "successfulJobsHistoryLimit": 1})
    (first, scheduled), (second, _), (third, _) = job_of(1), job_of(2), job_of(3)
    s.patch("CronJob", "yearly", status={"lastScheduleTime": "2020-01-01T00:00:00Z"})
    resume_with()
    s.expect([first], active)
    made = s.get("Job", first)["metadata"]
    assert made["annotations"] == {"batch.kubernetes.io/cronjob-scheduled-timestamp": scheduled}, made
    assert made["labels"] == {"l": "1"}
    controller = ("cronjob-controller", "Normal")
    s.expect_event("yearly", *controller, "SuccessfulCreate", f"Created job {first}")
    resume_with(schedule="0 2 1 1 *", concurrencyPolicy="Forbid")
    forbidden = "Not starting job because prior execution is running and concurrency policy is Forbid"
    s.expect_event("yearly", *controller, "JobAlreadyActive", forbidden)
    finish(s, first)
    s.expect([second], active)
    s.expect_event("yearly", *controller, "SawCompletedJob", f"Saw completed job: {first}, condition: Complete")
    assert s.get("CronJob", "yearly")["status"]["lastSuccessfulTime"] == "2100-01-01T00:00:00Z"
    resume_with(schedule="0 3 1 1 *", concurrencyPolicy="Replace")
    s.expect([first, third], names)
    s.expect([third], active)
    finish(s, third)
    s.expect(1, lambda: len(names()))

"""Small clusters in which something waits, one for each kind of fix."""

import json

from support import DATA

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
GPU = "nvidia.com/gpu"


def thing(version, kind, name, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def node(name, labels=None, taints=(), condition=None, more=None, **spec):
    room = {"cpu": "4", "memory": "8Gi", "pods": "110", **(more or {})}
    conditions = [{"type": kind, "status": "True"} for kind in ("Ready", condition) if kind]
    made = thing("v1", "Node", name, status={"capacity": room, "allocatable": room, "conditions": conditions})
    made["metadata"]["labels"] = {HOST: name, **(labels or {})}
    made["spec"] = spec | {"taints": [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in taints]}
    return made


def container(name="main", **requests):
    return {"name": name, "image": "example.com/app:1", "resources": {"requests": requests}}


def pod(name, cpu="100m", **spec):
    made = thing("v1", "Pod", name, spec={"containers": [container(cpu=cpu)], **spec})
    made["metadata"]["labels"] = {"app": name}
    return made


def workload(kind, name, replicas=1, cpu="100m", **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, cpu, **spec)["spec"]}
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
        return thing("batch/v1", kind, name, spec={"template": template})
    selector = {"matchLabels": {"app": name}}
    return thing("apps/v1", kind, name, spec={"replicas": replicas, "selector": selector, "template": template})


def web(replicas=1, cpu="100m", **spec):
    return workload("Deployment", "web", replicas, cpu, **spec)


def near(side, app):
    return {side: {REQUIRED: [{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOST}]}}


def node_affinity(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": term} for term in terms]}}}


def needs(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def with_port():
    return [container() | {"ports": [{"containerPort": 80, "hostPort": 8080}, {"containerPort": 81}]}]


def claim(name, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}
    return thing("v1", "PersistentVolumeClaim", name, spec=spec)


def storage_class(name):
    return thing("storage.k8s.io/v1", "StorageClass", name, provisioner="disk.example.com")


def volume(name, class_name):
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "5Gi"}, "storageClassName": class_name}
    return thing("v1", "PersistentVolume", name, spec=spec | {"hostPath": {"path": "/data"}})


def owned_by(kind, name, obj):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1", "controller": True}
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [owner]}}


DATA_VOLUME = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
GATES = [{"name": "example.com/wait"}]
SIDECAR = container("proxy", cpu="500m") | {"restartPolicy": "Always"}

CASES = {
    "cordon": [node("n1", unschedulable=True), web(2)],
    "taint-and-label": [node("n1", taints=[("storage", "ssd")]), web(nodeSelector={"storage": "ssd"})],
    "bare-pod-taint": [node("n1", taints=[("team", "a")]), pod("web")],
    "node-affinity": [
        node("n1", {"gen": "2", "spot": ""}),
        web(affinity=node_affinity([needs("gen", "Gt", "3"), needs("spot", "DoesNotExist")])),
    ],
    "pod-affinity": [node("n1"), web(affinity=near("podAffinity", "cache"))],
    "ordered-set": [node("n1"), workload("StatefulSet", "web", 2, cpu="5")],
    "host-port": [node("n1"), web(2, containers=with_port())],
    "gate": [node("n1"), pod("web", schedulingGates=GATES)],
    "others-anti-affinity": [
        node("n1"),
        workload("Deployment", "cache", nodeName="n1", affinity=near("podAntiAffinity", "web")),
        web(),
    ],
    "repelled-by-a-bare-pod": [node("n1"), pod("cache", nodeName="n1", affinity=near("podAntiAffinity", "web")), web()],
    "priority": [
        node("n1"),
        thing("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
        thing("scheduling.k8s.io/v1", "PriorityClass", "higher", value=200),
        pod("batch", "4", nodeName="n1"),
        web(),
    ],
    "default-class": [
        node("n1"),
        storage_class("fast"),
        volume("disk", "fast"),
        claim("data"),
        web(volumes=DATA_VOLUME),
    ],
    "quota": [node("n1"), thing("v1", "ResourceQuota", "team", spec={"hard": {"requests.cpu": "1"}}), web(5, "400m")],
}

# These have no commands of a new kind, or cannot be set up in a real cluster.
OFFLINE_CASES = {
    "pressure": [node("n1", taints=[("node.kubernetes.io/disk-pressure", "")], condition="DiskPressure"), web()],
    "bare-pod-too-large": [node("n1"), pod("other", "1234m", nodeName="n1"), pod("web", "5")],
    "sidecar": [node("n1"), web(cpu="4", initContainers=[SIDECAR])],
    "devices": [node("n1", more={GPU: "2"}), web(containers=[container() | {"resources": {"limits": {GPU: "4"}}}])],
    "gate-and-taint": [node("n1", taints=[("team", "a")]), pod("web", schedulingGates=GATES)],
    "absent-owner": [node("n1"), owned_by("ReplicaSet", "web-1", pod("web", nodeSelector={"disk": "ssd"}))],
    "movable": [
        node("n1", {"disk": "ssd"}),
        node("n2"),
        owned_by("ReplicaSet", "batch-1", pod("batch", "3", nodeName="n1")),
        pod("web", "2", nodeSelector={"disk": "ssd"}),
    ],
    "architecture": [node("n1", {"kubernetes.io/arch": "amd64"}), web(nodeSelector={"kubernetes.io/arch": "arm64"})],
    "many-replicas": [node("n1"), web(21, "1")],
    "one-on-each-node": [node("n1"), web(8, affinity=near("podAntiAffinity", "web"))],
    "missing-claim": [node("n1"), web(volumes=DATA_VOLUME)],
    "missing-class": [
        node("n1"),
        storage_class("fast"),
        claim("data", storageClassName="fsat"),
        web(volumes=DATA_VOLUME),
    ],
    "job": [node("n1"), workload("Job", "web", cpu="6")],
}


def text_of(name):
    """The documents of a case, or of a report."""
    objects = CASES.get(name) or OFFLINE_CASES.get(name)
    return "\n---\n".join(map(json.dumps, objects)) if objects else (DATA / "reports" / f"{name}.yaml").read_text()


def reports_with_pending_pods():
    outcomes = sorted((DATA / "reports").glob("*.expected.json"))
    return [path.name.split(".")[0] for path in outcomes if json.loads(path.read_text())["pending"]]

"""Changes to small clusters, for test_controllers.py. Each case has a namespace and three nodes of 4 CPUs to itself.

A case returns what to apply first, and what to apply over that once it has settled.
"""

import support  # noqa: F401  (It puts tools/ on the path.)

from kube import make

HOST = "kubernetes.io/hostname"
CASES = []


class Site:
    def __init__(self, name):
        self.name = name

    def make(self, version, kind, name, **fields):
        return make(version, kind, name, {"namespace": self.name}, **fields)

    def node(self, i, taint=None, **labels):
        name, room = f"{self.name}-{i}", {"cpu": "4", "memory": "8Gi", "pods": "110"}
        meta = {"labels": {HOST: name, "site": self.name, **labels}}
        spec = {"taints": [{"key": "k", "effect": taint}]} if taint else {}
        return make("v1", "Node", name, meta, spec=spec, status={"capacity": room, "allocatable": room})

    def ground(self):
        return [make("v1", "Namespace", self.name), *(self.node(i) for i in range(3))]

    def template(self, app, cpu="100m", version="1", where=None, ports=None, **spec):
        container = {"name": "c", "image": "app:1", "env": [{"name": "V", "value": version}], "ports": ports or []}
        container["resources"] = {"requests": {"cpu": cpu}}
        spec = {"containers": [container], "nodeSelector": {"site": self.name, **(where or {})}, **spec}
        return {"metadata": {"labels": {"app": app}}, "spec": spec}

    def workload(self, kind, spec, app="app", **pod):
        common = {"selector": {"matchLabels": {"app": app}}, "template": self.template(app, **pod)}
        return self.make("apps/v1", kind, app, spec=common | spec)

    def deployment(self, replicas, spec=None, **pod):
        return self.workload("Deployment", {"replicas": replicas, **(spec or {})}, **pod)

    def stateful_set(self, replicas, spec=None, **pod):
        return self.workload("StatefulSet", {"replicas": replicas, "serviceName": "app", **(spec or {})}, **pod)

    def daemon_set(self, spec=None, **pod):
        return self.workload("DaemonSet", spec or {}, **pod)

    def job(self, spec, **pod):
        template = self.template("app", restartPolicy="Never", **pod)
        return self.make("batch/v1", "Job", "app", spec={"template": template, **spec})

    def quota(self, **hard):
        return self.make("v1", "ResourceQuota", "quota", spec={"hard": hard})

    def storage_class(self, mode):
        fields = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": mode}
        return make("storage.k8s.io/v1", "StorageClass", self.name, **fields)

    def claim_spec(self, size="2Gi"):
        resources = {"requests": {"storage": size}}
        return {"accessModes": ["ReadWriteOnce"], "storageClassName": self.name, "resources": resources}

    def claims(self):
        return {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": self.claim_spec()}]}

    def volume(self, i, size="2Gi"):
        term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [f"{self.name}-{i}"]}]}
        spec = {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "storageClassName": self.name}
        spec |= {"local": {"path": "/mnt/disk"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
        return make("v1", "PersistentVolume", f"{self.name}-{i}", spec=spec)


def case(function):
    site = Site(function.__name__.replace("_", "-"))
    first, then = function(site)
    CASES.append((site, first, then))
    return function


def rolling(key="strategy", **limits):
    return {key: {"type": "RollingUpdate", "rollingUpdate": limits}}


PARALLEL = {"podManagementPolicy": "Parallel"}
TOO_MUCH = "5"
PORT = [{"containerPort": 80, "hostPort": 80}]


@case
def rollout(s):
    return [s.deployment(10)], [s.deployment(10, version="2")]


@case
def rollout_stuck(s):
    return [s.deployment(10)], [s.deployment(10, cpu=TOO_MUCH)]


@case
def rollout_stuck_and_grown(s):
    return [s.deployment(4)], [s.deployment(9, cpu=TOO_MUCH)]


@case
def rollout_with_no_spare_port(s):
    return [s.deployment(3, ports=PORT)], [s.deployment(3, ports=PORT, version="2")]


@case
def rollout_in_place(s):
    spec = rolling(maxSurge=0, maxUnavailable="10%")
    return [s.deployment(3, spec, ports=PORT)], [s.deployment(3, spec, ports=PORT, version="2")]


@case
def rollout_paused(s):
    return [s.deployment(3)], [s.deployment(5, {"paused": True}, version="2")]


@case
def rollout_waits_for_min_ready(s):
    spec = {"minReadySeconds": 1}
    return [s.deployment(2, spec)], [s.deployment(2, spec, version="2")]


@case
def rollout_over_quota(s):
    return [s.quota(pods="3"), s.deployment(3)], [s.deployment(3, version="2")]


@case
def rollout_repaired(s):
    return [s.deployment(4, cpu=TOO_MUCH)], [s.deployment(4)]


@case
def recreate(s):
    spec = {"strategy": {"type": "Recreate"}}
    return [s.deployment(3, spec, ports=PORT)], [s.deployment(4, spec, ports=PORT, version="2")]


@case
def scale_down_takes_pending_first(s):
    return [s.deployment(5, cpu="3")], [s.deployment(3, cpu="3")]


@case
def missing_priority_class(s):
    return [s.deployment(4)], [s.deployment(4, priorityClassName="absent")]


@case
def preemption(s):
    high = make("scheduling.k8s.io/v1", "PriorityClass", s.name, value=10)
    return [s.deployment(3, cpu="3")], [high, s.deployment(1, app="high", cpu="3", priorityClassName=s.name)]


@case
def ordered_stops_at_pending(s):
    return [s.stateful_set(2, cpu="3")], [s.stateful_set(6, cpu="3")]


@case
def ordered_rollout(s):
    return [s.stateful_set(3)], [s.stateful_set(3, version="2")]


@case
def ordered_rollout_stuck(s):
    return [s.stateful_set(3)], [s.stateful_set(3, cpu=TOO_MUCH)]


@case
def ordered_stays_broken(s):
    return [s.stateful_set(3, cpu=TOO_MUCH)], [s.stateful_set(3)]


@case
def ordered_shrinks_past_pending(s):
    return [s.stateful_set(6, cpu="3")], [s.stateful_set(2, cpu="3")]


@case
def parallel_is_repaired(s):
    return [s.stateful_set(3, PARALLEL, cpu=TOO_MUCH)], [s.stateful_set(3, PARALLEL)]


@case
def parallel_rollout_stuck(s):
    return [s.stateful_set(3, PARALLEL)], [s.stateful_set(3, PARALLEL, cpu=TOO_MUCH)]


@case
def partition(s):
    return [s.stateful_set(2)], [s.stateful_set(5, rolling("updateStrategy", partition=4), cpu=TOO_MUCH)]


@case
def ordinals_move(s):
    return [s.stateful_set(3)], [s.stateful_set(3, {"ordinals": {"start": 2}})]


@case
def stateful_on_delete(s):
    spec = {"updateStrategy": {"type": "OnDelete"}}
    return [s.stateful_set(2, spec)], [s.stateful_set(3, spec, version="2")]


@case
def local_volumes_run_out(s):
    storage = [s.storage_class("WaitForFirstConsumer"), s.volume(0), s.volume(1), s.volume(2, "1Gi")]
    return [*storage, s.stateful_set(1, s.claims())], [s.stateful_set(4, s.claims())]


@case
def volumes_come_late(s):
    first = [s.storage_class("Immediate"), s.stateful_set(3, s.claims() | PARALLEL)]
    return first, [s.volume(0), s.volume(1, "9Gi")]


@case
def ephemeral_volumes(s):
    volumes = [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": s.claim_spec()}}}]
    first = [s.storage_class("WaitForFirstConsumer"), s.volume(0), s.volume(1)]
    return first, [s.deployment(3, volumes=volumes)]


@case
def daemon_rollout(s):
    return [s.daemon_set()], [s.daemon_set(version="2")]


@case
def daemon_rollout_stuck(s):
    return [s.daemon_set()], [s.daemon_set(rolling("updateStrategy", maxUnavailable="50%"), cpu=TOO_MUCH)]


@case
def daemon_surge(s):
    spec = rolling("updateStrategy", maxSurge=1, maxUnavailable=0)
    return [s.daemon_set(spec)], [s.daemon_set(spec, version="2")]


@case
def daemon_surge_stuck(s):
    spec = rolling("updateStrategy", maxSurge=2, maxUnavailable=0)
    return [s.daemon_set(spec, ports=PORT)], [s.daemon_set(spec, ports=PORT, version="2")]


@case
def daemon_is_repaired(s):
    return [s.daemon_set(cpu=TOO_MUCH)], [s.daemon_set()]


@case
def daemon_narrows(s):
    return [s.node(3, disk="ssd"), s.daemon_set()], [s.daemon_set(where={"disk": "ssd"})]


@case
def daemon_meets_taints(s):
    return [s.daemon_set()], [s.node(0, "NoSchedule"), s.node(1, "NoExecute"), s.node(3, "NoSchedule"), s.node(4)]


@case
def taint_evicts(s):
    return [s.deployment(3, ports=PORT), s.stateful_set(3, app="set", cpu="3")], [s.node(0, "NoExecute")]


@case
def job_grows(s):
    return [s.job({"parallelism": 2, "completions": 4})], [s.job({"parallelism": 9, "completions": 4})]


@case
def job_shrinks(s):
    spec = {"completionMode": "Indexed", "completions": 5, "backoffLimit": 0}
    return [s.job({"parallelism": 4, **spec})], [s.job({"parallelism": 2, **spec})]


@case
def job_is_suspended(s):
    return [s.job({"parallelism": 2})], [s.job({"parallelism": 2, "suspend": True})]


@case
def job_fails_on_eviction(s):
    return [s.job({"parallelism": 3, "backoffLimit": 0}, ports=PORT)], [s.node(0, "NoExecute")]

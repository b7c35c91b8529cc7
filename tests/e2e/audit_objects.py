"""Small objects for the tests of `berth audit`."""

import support

from kube import as_list, make

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def node(name, zone=None, labels=None, taints=(), cpu="4", annotations=None):
    """A taint is written key or key=value, and is NoSchedule."""
    room = {"cpu": cpu, "memory": "8Gi", "pods": "110"}
    pairs = [taint.partition("=") for taint in taints]
    return make(
        "v1",
        "Node",
        name,
        {"labels": {HOST: name, **({ZONE: zone} if zone else {}), **(labels or {})}, "annotations": annotations or {}},
        spec={"taints": [{"key": key, "value": value, "effect": "NoSchedule"} for key, _, value in pairs]},
        status={"capacity": room, "allocatable": room},
    )


def pod_spec(cpu="100m", container=None, **spec):
    main = {"name": "main", "image": "app:1", "resources": {"requests": {"cpu": cpu}}, **(container or {})}
    return {"containers": [main], **spec}


def pod(name, metadata=None, **spec):
    return make("v1", "Pod", name, {"labels": {"app": name}, **(metadata or {})}, spec=pod_spec(**spec))


def template(name, **spec):
    return {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**spec)}


def workload(name, replicas=2, kind="Deployment", settings=None, metadata=None, **spec):
    own = {"selector": {"matchLabels": {"app": name}}, "template": template(name, **spec), **(settings or {})}
    return make(
        "apps/v1", kind, name, metadata or {}, spec=own | ({} if kind == "DaemonSet" else {"replicas": replicas})
    )


def job(name, backoff_limit=6, **spec):
    own = {"backoffLimit": backoff_limit, "template": template(name, restartPolicy="Never", **spec)}
    return make("batch/v1", "Job", name, spec=own)


def cron_job(name, **spec):
    return make(
        "batch/v1", "CronJob", name, spec={"schedule": "@daily", "jobTemplate": {"spec": job(name, **spec)["spec"]}}
    )


def budget(name, app, **spec):
    return make("policy/v1", "PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": app}}, **spec})


def term(app, key):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def apart(app, key=HOST):
    return {"podAntiAffinity": {REQUIRED: [term(app, key)]}}


def spread(app, key, when="ScheduleAnyway"):
    return [{**term(app, key), "maxSkew": 1, "whenUnsatisfiable": when}]


def requires(key, operator, *values):
    expression = {"key": key, "operator": operator, **({"values": list(values)} if values else {})}
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}}}


def tolerates(*keys):
    return [{"key": key, "operator": "Exists"} for key in keys]


def as_input(objects):
    return as_list(objects).encode()


class AuditCase(support.TestCase):
    def audit(self, objects, *flags, status=None):
        return self.answer("audit", "-f", "-", *flags, stdin=as_input(objects), status=status)

    def findings(self, objects, *flags):
        """By id, less the default namespace."""
        return {found["id"].replace(":default/", ":"): found for found in self.audit(objects, *flags)["findings"]}

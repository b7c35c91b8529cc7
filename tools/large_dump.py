#!/usr/bin/env python3
"""A running cluster at Kubernetes' supported limit, as `kubectl get -o json` prints it: 5,000 nodes and 150,000 pods.

usage: large_dump.py [SCALE] > dump.json

Each Deployment has two old ReplicaSets and a current one. Workloads differ in their sidecars, environments, probes and
placement rules; pods in their names, nodes, addresses, times, token volumes and restarts; nodes in their images.
Every hundredth Deployment is Pending. The text is written as it is made, so any scale takes little memory.
"""

from __future__ import annotations

import hashlib
import json
import random
import sys
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Object = dict[str, Any]

NODES, PODS = 5000, 150_000
REPLICAS = [2, 2, 3, 3, 3, 5, 5, 8, 10, 12, 20, 30, 50, 100, 200]
HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
START = 1_735_689_600  # 2025-01-01
DAY = 86_400
NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"

rng = random.Random(1)


@dataclass
class App:
    name: str
    namespace: str
    replicas: int
    is_pending: bool
    spec: Object
    uid: str
    set_uid: str
    hash: str


def printed(obj: Object) -> str:
    return " " * 8 + json.dumps(obj, indent=4, sort_keys=True).replace("\n", "\n" + " " * 8)


def stamp(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(START + seconds))


def new_uid() -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def letters(count: int) -> str:
    return "".join(rng.choices(NAME_LETTERS, k=count))


def digest(image: str) -> str:
    return f"{image.split(':')[0]}@sha256:{hashlib.sha256(image.encode()).hexdigest()}"


def stored(api_version: str, kind: str, metadata: Object, **rest: Any) -> Object:
    given = {"creationTimestamp": stamp(0), "resourceVersion": str(rng.randrange(10**8)), "uid": new_uid()}
    return {"apiVersion": api_version, "kind": kind, "metadata": given | metadata, **rest}


def owned_by(kind: str, name: str, uid: str) -> list[Object]:
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid}
    return [owner | {"blockOwnerDeletion": True, "controller": True}]


def container(name: str, image: str) -> Object:
    requests = {"cpu": rng.choice(["50m", "100m", "250m", "500m"]), "memory": rng.choice(["128Mi", "512Mi", "1Gi"])}
    return {
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "name": name,
        "resources": {"limits": {"memory": requests["memory"]}, "requests": requests},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    }


def pod_spec(name: str) -> Object:
    main = container("main", f"registry.example/apps/{name}:1.{rng.randrange(40)}")
    main["ports"] = [{"containerPort": rng.choice([80, 8080, 9000]), "name": "http", "protocol": "TCP"}]
    main["env"] = [{"name": f"SETTING_{i}", "value": letters(12)} for i in range(rng.randint(1, 8))]
    for probe in rng.sample(["livenessProbe", "readinessProbe"], rng.randint(0, 2)):
        times = {"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1}
        main[probe] = times | {"httpGet": {"path": "/healthz", "port": "http", "scheme": "HTTP"}}
    sidecars = [container("proxy", "registry.example/mesh/proxy:2.4")] if rng.random() < 0.25 else []
    selector = {"labelSelector": {"matchLabels": {"app": name}}}
    apart = [{"podAffinityTerm": selector | {"topologyKey": HOST}, "weight": 100}]
    spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}
    rules: list[Object] = [
        {},
        {},
        {"nodeSelector": {"kubernetes.io/os": "linux"}},
        {"topologySpreadConstraints": [selector | spread]},
        {"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": apart}}},
    ]
    return rng.choice(rules) | {
        "containers": [main, *sidecars],
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
    }


def make_apps(pods: int) -> list[App]:
    apps: list[App] = []
    while pods > 0:
        i, replicas = len(apps), min(pods, rng.choice(REPLICAS))
        name = f"app-{i}"
        apps.append(
            App(name, f"team-{i // 25}", replicas, i % 100 == 0, pod_spec(name), new_uid(), new_uid(), letters(10))
        )
        pods -= replicas
    return apps


def node_name(i: int) -> str:
    return f"node-{i:05}"


def node_address(i: int) -> str:
    return f"10.{i >> 16}.{i >> 8 & 255}.{i & 255}"


def node(i: int, apps: list[App]) -> Object:
    name = node_name(i)
    labels = {HOST: name, ZONE: f"zone-{i % 3}", "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"}
    images = [app.spec["containers"][0]["image"] for app in rng.sample(apps, min(len(apps), rng.randint(20, 50)))]
    times = {"lastHeartbeatTime": stamp(30 * DAY - rng.randrange(300)), "lastTransitionTime": stamp(60)}
    conditions = [
        ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
        ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
        ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
        ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
    ]
    room = {"ephemeral-storage": "203056560Ki", "hugepages-1Gi": "0", "hugepages-2Mi": "0", "pods": "110"}
    status = {
        "addresses": [{"address": node_address(i), "type": "InternalIP"}, {"address": name, "type": "Hostname"}],
        "allocatable": room | {"cpu": "31850m", "memory": "128544200Ki"},
        "capacity": room | {"cpu": "32", "memory": "131900872Ki"},
        "conditions": [times | {"type": t, "status": s, "reason": r, "message": m} for t, s, r, m in conditions],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        # An image that was pulled by its digest has no tag.
        "images": [
            {"names": [digest(image), image][: 1 + (rng.random() < 0.97)], "sizeBytes": 9_000_000 * len(image)}
            for image in images
        ],
        "nodeInfo": {
            "architecture": "amd64",
            "bootID": new_uid(),
            "containerRuntimeVersion": "containerd://2.1.4",
            "kernelVersion": "6.12.0",
            "kubeProxyVersion": "",
            "kubeletVersion": "v1.34.3",
            "machineID": new_uid().replace("-", ""),
            "operatingSystem": "linux",
            "osImage": "Debian GNU/Linux 13 (trixie)",
            "systemUUID": new_uid(),
        },
    }
    subnet = f"100.{64 + (i >> 8) % 64}.{i & 255}.0/24"
    metadata = {"annotations": {"node.alpha.kubernetes.io/ttl": "300"}, "labels": labels, "name": name}
    return stored("v1", "Node", metadata, spec={"podCIDR": subnet, "podCIDRs": [subnet]}, status=status)


def workload_spec(labels: Object, replicas: int, spec: Object) -> Object:
    template = {"metadata": {"labels": labels}, "spec": spec}
    return {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}


def ready_counts(app: App) -> Object:
    return {} if app.is_pending else {"availableReplicas": app.replicas, "readyReplicas": app.replicas}


def deployment(app: App) -> Object:
    names = {"name": app.name, "namespace": app.namespace}
    spec = workload_spec({"app": app.name}, app.replicas, app.spec)
    manifest = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": names, "spec": spec}
    annotations = {
        "deployment.kubernetes.io/revision": "3",
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest, separators=(",", ":")) + "\n",
    }
    strategy = {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}, "type": "RollingUpdate"}
    progress = {
        "lastTransitionTime": stamp(DAY),
        "lastUpdateTime": stamp(DAY),
        "message": f'ReplicaSet "{app.name}-{app.hash}" has successfully progressed.',
        "reason": "NewReplicaSetAvailable",
        "status": "True",
        "type": "Progressing",
    }
    counts = {"observedGeneration": 3, "replicas": app.replicas, "updatedReplicas": app.replicas}
    return stored(
        "apps/v1",
        "Deployment",
        names | {"annotations": annotations, "generation": 3, "uid": app.uid},
        spec=spec | {"progressDeadlineSeconds": 600, "revisionHistoryLimit": 10, "strategy": strategy},
        status=counts | ready_counts(app) | {"conditions": [progress]},
    )


def replica_set(app: App, revision: int) -> Object:
    is_current = revision == 3
    suffix, replicas = (app.hash, app.replicas) if is_current else (letters(10), 0)
    main, *sidecars = app.spec["containers"]
    old_spec = app.spec | {"containers": [main | {"image": f"{main['image']}-rc{revision}"}, *sidecars]}
    labels = {"app": app.name, "pod-template-hash": suffix}
    metadata = {
        "annotations": {"deployment.kubernetes.io/revision": str(revision)},
        "generation": 1,
        "labels": labels,
        "name": f"{app.name}-{suffix}",
        "namespace": app.namespace,
        "ownerReferences": owned_by("Deployment", app.name, app.uid),
        "uid": app.set_uid if is_current else new_uid(),
    }
    counts = ready_counts(app) | {"fullyLabeledReplicas": replicas} if is_current else {}
    return stored(
        "apps/v1",
        "ReplicaSet",
        metadata,
        spec=workload_spec(labels, replicas, app.spec if is_current else old_spec),
        status=counts | {"observedGeneration": 1, "replicas": replicas},
    )


def container_status(spec: Object, has_restarted: bool) -> Object:
    ended = {"exitCode": 137, "finishedAt": "%(ready)s", "reason": "OOMKilled", "startedAt": "%(created)s"}
    return {
        "allocatedResources": spec["resources"]["requests"],
        "containerID": "containerd://%(container)s",
        "image": spec["image"],
        "imageID": digest(spec["image"]),
        "lastState": {"terminated": ended} if has_restarted else {},
        "name": spec["name"],
        "ready": True,
        "resources": spec["resources"],
        "restartCount": int(has_restarted),
        "started": True,
        "state": {"running": {"startedAt": "%(ready)s"}},
        "volumeMounts": [mount | {"recursiveReadOnly": "Disabled"} for mount in spec["volumeMounts"]],
    }


def running_status(containers: list[Object], has_restarted: bool) -> Object:
    condition = {"lastProbeTime": None, "lastTransitionTime": "%(ready)s", "observedGeneration": 1, "status": "True"}
    types = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
    return {
        "conditions": [condition | {"type": name} for name in types],
        "containerStatuses": [container_status(spec, has_restarted) for spec in containers],
        "hostIP": "%(host)s",
        "hostIPs": [{"ip": "%(host)s"}],
        "observedGeneration": 1,
        "phase": "Running",
        "podIP": "%(address)s",
        "podIPs": [{"ip": "%(address)s"}],
        "startTime": "%(created)s",
    }


def pod_format(app: App, has_restarted: bool) -> str:
    """The text of a pod, for the % operator to fill."""
    mounts = [{"mountPath": TOKEN_PATH, "name": "kube-api-access-%(token)s", "readOnly": True}]
    own_namespace = {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}, "path": "namespace"}
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
        {"downwardAPI": {"items": [own_namespace]}},
    ]
    for_a_while = {"effect": "NoExecute", "operator": "Exists", "tolerationSeconds": 300}
    spec: Object = app.spec | {
        "containers": [given | {"volumeMounts": mounts} for given in app.spec["containers"]],
        "enableServiceLinks": True,
        "preemptionPolicy": "PreemptLowerPriority",
        "priority": 0,
        "serviceAccount": "default",
        "serviceAccountName": "default",
        "tolerations": [for_a_while | {"key": f"node.kubernetes.io/{key}"} for key in ("not-ready", "unreachable")],
        "volumes": [{"name": mounts[0]["name"], "projected": {"defaultMode": 420, "sources": sources}}],
    }
    owner = f"{app.name}-{app.hash}"
    metadata = {
        "creationTimestamp": "%(created)s",
        "generateName": f"{owner}-",
        "generation": 1,
        "labels": {"app": app.name, "pod-template-hash": app.hash},
        "name": f"{owner}-%(suffix)s",
        "namespace": app.namespace,
        "ownerReferences": owned_by("ReplicaSet", owner, app.set_uid),
        "resourceVersion": "%(version)s",
        "uid": "%(uid)s",
    }
    status = {"phase": "Pending"} if app.is_pending else running_status(spec["containers"], has_restarted)
    placed = spec if app.is_pending else spec | {"nodeName": "%(node)s"}
    return printed(stored("v1", "Pod", metadata, spec=placed, status=status | {"qosClass": "Burstable"}))


def pods(app: App, places: Iterator[int]) -> Iterator[str]:
    formats = [pod_format(app, has_restarted) for has_restarted in (False, True)]
    suffixes: set[str] = set()
    while len(suffixes) < app.replicas:
        suffixes.add(letters(5))
    for suffix in sorted(suffixes):
        place, created = next(places), rng.randrange(DAY, 29 * DAY)
        yield formats[rng.random() < 0.05] % {
            "address": f"100.{64 + (place >> 8) % 64}.{place & 255}.{rng.randrange(2, 255)}",
            "container": f"{rng.getrandbits(256):064x}",
            "created": stamp(created),
            "host": node_address(place),
            "node": node_name(place),
            "ready": stamp(created + 4),
            "suffix": suffix,
            "token": letters(5),
            "uid": new_uid(),
            "version": rng.randrange(10**8),
        }


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def items(scale: float) -> Iterator[str]:
    n_nodes, n_pods = scaled(NODES, scale), scaled(PODS, scale)
    apps = make_apps(n_pods)
    places = [i % n_nodes for i in range(n_pods)]
    rng.shuffle(places)
    for name in dict.fromkeys(app.namespace for app in apps):
        metadata = {"labels": {"kubernetes.io/metadata.name": name}, "name": name}
        yield printed(stored("v1", "Namespace", metadata, status={"phase": "Active"}))
    yield from (printed(node(i, apps)) for i in range(n_nodes))
    remaining = iter(places)
    yield from (text for app in apps for text in pods(app, remaining))
    yield from (printed(deployment(app)) for app in apps)
    yield from (printed(replica_set(app, revision)) for app in apps for revision in (1, 2, 3))


def main() -> None:
    before = '{\n    "apiVersion": "v1",\n    "items": [\n'
    for item in items(float(sys.argv[1]) if len(sys.argv) > 1 else 1):
        sys.stdout.write(before + item)
        before = ",\n"
    print('\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}')


if __name__ == "__main__":
    main()

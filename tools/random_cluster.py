"""Seeded random clusters and pending pods, written as a user would write them (no defaults filled in).

A seed must keep giving the same cluster, so new kinds of input go into unusual_cluster.py.
"""

from __future__ import annotations

import random
from typing import Any

from kube import Object, make

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
GPU, CSI = "nvidia.com/gpu", "disk.example.com"
ZONES, APPS = ["z1", "z2", "z3"], ["web", "db", "cache", "batch"]
EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"]
TAINTS = [("gpu", "true"), ("dedicated", "db"), ("dedicated", "web"), ("spot", "")]
IMAGES = {"web:1.2": 180_000_000, "db:15": 420_000_000, "ml:latest": 2_600_000_000, "tiny:1": 4_000_000}
PRIORITIES = {"idle": -10, "low": 10, "mid": 100, "high": 1000, "top": 100_000}
LARGE_FROM = 10_000_000  # Seeds from here on give clusters of 65 to 260 nodes.
FEATURES = [
    "resources",
    "taints",
    "node-affinity",
    "pod-affinity",
    "spread",
    "ports",
    "images",
    "preemption",
    "volumes",
    "profile",
]


COMMON = [
    make("v1", "Namespace", "team-a", {"labels": {"env": "prod"}}),
    make("v1", "Namespace", "team-b", {"labels": {"env": "dev"}}),
    *(make("scheduling.k8s.io/v1", "PriorityClass", n, value=v) for n, v in PRIORITIES.items()),
    make("scheduling.k8s.io/v1", "PriorityClass", "polite", value=5000, preemptionPolicy="Never"),
    make(
        "node.k8s.io/v1",
        "RuntimeClass",
        "sandboxed",
        handler="sandboxed",
        overhead={"podFixed": {"cpu": "250m", "memory": "120Mi"}},
    ),
]


class Cluster:
    """`objects` is the cluster; `pending()` gives a pod that is not part of it."""

    def __init__(self, seed: int, features: list[str] | None = None) -> None:
        self.rng = random.Random(seed)
        self.features = features or sorted(self.rng.sample(FEATURES, self.rng.choice([1, 1, 2, 2, 3, 4, 6, 10])))
        sizes = (2, 12) if seed < LARGE_FROM else (65, 100 if "preemption" in self.features else 260)
        self.names = [f"n{i}" for i in range(self.rng.randint(*sizes))]
        self.claims: list[str] = []
        self.objects = [self.node(name) for name in self.names]
        if "volumes" in self.features:
            self.add_storage()
        if "spread" in self.features:
            self.add_owners()
        if "preemption" in self.features:
            self.add_budgets()
        per_node = self.pick(2, 3, 4) if "preemption" in self.features else self.pick(0.5, 1, 2, 3)
        count = int(per_node * len(self.names))
        minutes = self.rng.sample(range(max(60, count)), count)
        self.objects += [self.bound(f"b{i}", minutes[i]) for i in range(count)]
        self.config = self.profile() if "profile" in self.features else None

    def chance(self, p: float, feature: str | None = None) -> bool:
        return (feature is None or feature in self.features) and self.rng.random() < p

    def pick(self, *options: Any) -> Any:
        return self.rng.choice(options)

    def some(self, options: list[Any], most: int = 2) -> list[Any]:
        return self.rng.sample(options, self.rng.randint(1, min(most, len(options))))

    def nodes(self) -> list[Object]:
        return [obj for obj in self.objects if obj["kind"] == "Node"]

    def node(self, name: str) -> Object:
        labels = {HOST: name}
        for key, values, p in [
            (ZONE, ZONES, 0.88),
            ("rack", ["r1", "r2", "r3", "r4", ""], 0.7),
            ("disk", ["ssd", "hdd"], 0.6),
            ("gen", ["2", "3", "10", "x"], 0.7),
        ]:
            if self.chance(p):
                labels[key] = self.pick(*values)
        room = {
            "cpu": self.pick("2", "4", "3900m", "8", "15.5"),
            "pods": self.pick("110", "110", "110", "4"),
            "memory": self.pick("4Gi", "8Gi", "16G", "7903412Ki", "32Gi"),
            "ephemeral-storage": "20Gi",
        }
        if self.chance(0.5, "resources"):
            room[GPU] = self.pick("1", "2", "4")
        spec: Object = {}
        if self.chance(0.6, "taints"):
            unique = {(k, e): v for k, v in self.some(TAINTS, 3) for e in self.some(EFFECTS + EFFECTS[1:2])}
            spec["taints"] = [{"key": k, "effect": e, **({"value": v} if v else {})} for (k, e), v in unique.items()]
        if self.chance(0.12, "taints"):
            spec["unschedulable"] = True
        status: Object = {"capacity": room, "allocatable": room}
        if self.chance(0.8, "images"):
            status["images"] = [{"names": [i], "sizeBytes": IMAGES[i]} for i in self.some(list(IMAGES), 3)]
        return make("v1", "Node", name, {"labels": labels}, spec=spec, status=status)

    def add_owners(self) -> None:
        for app in self.some(APPS):
            self.objects.append(
                make(
                    "v1", "Service", app, spec={"clusterIP": "None", "selector": {"app": app}, "ports": [{"port": 80}]}
                )
            )
        for app in APPS:
            labels = {"app": app, "rev": "1"}
            self.objects.append(
                make(
                    "apps/v1",
                    "ReplicaSet",
                    f"{app}-1",
                    spec={
                        "replicas": 0,
                        "selector": {"matchLabels": labels},
                        "template": {
                            "metadata": {"labels": labels},
                            "spec": {"containers": [{"name": "c", "image": "tiny:1"}]},
                        },
                    },
                )
            )

    def add_budgets(self) -> None:
        for app in self.some(APPS) if self.chance(0.6) else []:
            self.objects.append(
                make(
                    "policy/v1",
                    "PodDisruptionBudget",
                    app,
                    spec={"selector": {"matchLabels": {"app": app}}, "maxUnavailable": 1},
                    status={"disruptionsAllowed": self.pick(0, 0, 1), "observedGeneration": 1},
                )
            )

    def add_storage(self) -> None:
        late: Object = {"volumeBindingMode": "WaitForFirstConsumer"}
        self.objects += [
            make("storage.k8s.io/v1", "StorageClass", "now", provisioner=CSI),
            make("storage.k8s.io/v1", "StorageClass", "local", provisioner="kubernetes.io/no-provisioner", **late),
            make(
                "storage.k8s.io/v1",
                "StorageClass",
                "late",
                provisioner=CSI,
                **late,
                allowedTopologies=[{"matchLabelExpressions": [{"key": ZONE, "values": self.some(ZONES)}]}],
            ),
        ]
        for name in self.names:
            if self.chance(0.6):
                self.objects.append(
                    make(
                        "storage.k8s.io/v1",
                        "CSINode",
                        name,
                        spec={
                            "drivers": [{"name": CSI, "nodeID": name, "allocatable": {"count": self.pick(1, 2, 25)}}]
                        },
                    )
                )
        for i, name in enumerate(self.some(self.names, 3)):
            self.objects.append(
                make(
                    "v1",
                    "PersistentVolume",
                    f"local{i}",
                    status={"phase": "Available"},
                    spec={
                        "capacity": {"storage": self.pick("5Gi", "50Gi")},
                        "accessModes": ["ReadWriteOnce"],
                        "storageClassName": "local",
                        "local": {"path": "/mnt/disk"},
                        "nodeAffinity": self.pinned(HOST, [name]),
                    },
                )
            )
        for i in range(5):
            self.add_bound_claim(f"data{i}")
        for storage_class in ["now", "local", "late"]:
            self.objects.append(
                make(
                    "v1",
                    "PersistentVolumeClaim",
                    f"new-{storage_class}",
                    spec={
                        "accessModes": ["ReadWriteOnce"],
                        "storageClassName": storage_class,
                        "resources": {"requests": {"storage": "10Gi"}},
                    },
                )
            )

    @staticmethod
    def pinned(key: str, values: list[str]) -> Object:
        return {
            "required": {
                "nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]
            }
        }

    def add_bound_claim(self, name: str) -> None:
        modes = [self.pick("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod")]
        volume = make(
            "v1",
            "PersistentVolume",
            name,
            status={"phase": "Bound"},
            spec={
                "capacity": {"storage": "10Gi"},
                "accessModes": modes,
                "storageClassName": "now",
                "csi": {"driver": CSI, "volumeHandle": name},
                "claimRef": {"namespace": "default", "name": name},
            },
        )
        if self.chance(0.5):
            volume["spec"]["nodeAffinity"] = self.pinned(ZONE, self.some(ZONES))
        elif self.chance(0.6):
            volume["metadata"]["labels"] = {ZONE: "__".join(self.some(ZONES))}
        self.claims.append(name)
        self.objects += [
            volume,
            make(
                "v1",
                "PersistentVolumeClaim",
                name,
                {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
                status={"phase": "Bound"},
                spec={
                    "accessModes": modes,
                    "storageClassName": "now",
                    "volumeName": name,
                    "resources": {"requests": {"storage": "10Gi"}},
                },
            ),
        ]

    def profile(self) -> Object:
        fit: Object = {
            "type": self.pick("MostAllocated", "LeastAllocated", "RequestedToCapacityRatio"),
            "resources": [{"name": n, "weight": self.pick(1, 2, 5)} for n in self.some(["cpu", "memory", GPU], 3)],
        }
        if fit["type"] == "RequestedToCapacityRatio":
            fit["requestedToCapacityRatio"] = {
                "shape": [{"utilization": u, "score": self.rng.randint(0, 10)} for u in (0, self.pick(30, 70), 100)]
            }
        args: Object = {"NodeResourcesFit": {"scoringStrategy": fit}}
        if self.chance(0.3):
            args["NodeResourcesBalancedAllocation"] = {
                "resources": [{"name": n, "weight": 1} for n in ["cpu", "memory", "ephemeral-storage"]]
            }
        if self.chance(0.3):
            args["InterPodAffinity"] = {
                "hardPodAffinityWeight": self.pick(0, 10),
                "ignorePreferredTermsOfExistingPods": self.chance(0.5),
            }
        if self.chance(0.25):
            args["NodeAffinity"] = {"addedAffinity": self.node_affinity()}
        if self.chance(0.3):
            args["PodTopologySpread"] = {
                "defaultingType": "List",
                "defaultConstraints": [
                    {
                        "maxSkew": 1,
                        "topologyKey": ZONE,
                        "whenUnsatisfiable": self.pick("DoNotSchedule", "ScheduleAnyway"),
                    }
                ],
            }
        score: Object = {}
        if self.chance(0.4):
            score["disabled"] = [{"name": self.pick("ImageLocality", "NodeResourcesBalancedAllocation")}]
        if self.chance(0.4):
            score["enabled"] = [{"name": self.pick("NodeResourcesFit", "TaintToleration"), "weight": 7}]
        return {
            "profiles": [
                {
                    "schedulerName": "default-scheduler",
                    "plugins": {"score": score},
                    "pluginConfig": [{"name": n, "args": a} for n, a in args.items()],
                }
            ]
        }

    def container(self, name: str, large: bool) -> Object:
        container: Object = {"name": name, "image": self.pick(*IMAGES, "ml", "other:2")}
        amounts = {}
        if self.chance(0.85):
            amounts["cpu"] = self.pick("1", "2", "3", "3.5", "7") if large else self.pick("0", "100m", "250m", "0.5", 1)
        if self.chance(0.75):
            amounts["memory"] = self.pick("2Gi", "6Gi", "3G") if large else self.pick("64Mi", "500M", "1Gi", "129e6")
        if self.chance(0.15, "resources"):
            amounts["ephemeral-storage"] = self.pick("1Gi", "12Gi")
        if amounts:
            container["resources"] = {"limits" if self.chance(0.25, "resources") else "requests": amounts}
        if self.chance(0.2, "resources"):
            container.setdefault("resources", {}).setdefault("limits", {})[GPU] = self.pick(1, 2)
        return container

    def node_term(self) -> Object:
        if self.chance(0.12):
            return {
                "matchFields": [
                    {
                        "key": "metadata.name",
                        "operator": self.pick("In", "In", "NotIn"),
                        "values": [self.pick(*self.names)],
                    }
                ]
            }
        if self.chance(0.04):
            return {}
        return {
            "matchExpressions": self.some(
                [
                    {"key": ZONE, "operator": self.pick("In", "NotIn"), "values": self.some(ZONES)},
                    {"key": HOST, "operator": self.pick("In", "NotIn"), "values": self.some(self.names, 4)},
                    {"key": "disk", "operator": self.pick("In", "NotIn"), "values": ["ssd"]},
                    {"key": self.pick("disk", "rack"), "operator": self.pick("Exists", "DoesNotExist")},
                    {"key": "gen", "operator": self.pick("Gt", "Lt"), "values": [self.pick("2", "3", "9")]},
                ]
            )
        }

    def node_affinity(self) -> Object:
        affinity: Object = {}
        if self.chance(0.55):
            affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {
                "nodeSelectorTerms": [self.node_term() for _ in range(self.pick(1, 1, 2))]
            }
        if not affinity or self.chance(0.5):
            affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [
                {"weight": self.rng.randint(1, 100), "preference": self.node_term()} for _ in range(self.pick(1, 2, 3))
            ]
        return affinity

    def selector(self, own_app: str) -> Object:
        if self.chance(0.06):
            return {}
        if self.chance(0.6):
            return {"matchLabels": {"app": self.pick(own_app, own_app, *APPS)}}
        return {
            "matchExpressions": self.some(
                [
                    {"key": "app", "operator": self.pick("In", "In", "NotIn"), "values": self.some(APPS)},
                    {"key": "tier", "operator": self.pick("Exists", "DoesNotExist")},
                ]
            )
        }

    def pod_term(self, own_app: str) -> Object:
        term: Object = {"topologyKey": self.pick(HOST, HOST, ZONE, ZONE, "rack")}
        if self.chance(0.97):
            term["labelSelector"] = self.selector(own_app)
            if self.chance(0.12):
                term[self.pick("matchLabelKeys", "mismatchLabelKeys")] = ["rev"]
        if self.chance(0.15):
            term["namespaces"] = self.some(["default", "team-a", "team-b"])
        if self.chance(0.15):
            term["namespaceSelector"] = self.pick(
                {}, {"matchLabels": {"env": "prod"}}, {"matchLabels": {"kubernetes.io/metadata.name": "default"}}
            )
        return term

    def pod_affinity(self, own_app: str, p_required: float) -> Object:
        affinity: Object = {}
        if self.chance(p_required):
            affinity["requiredDuringSchedulingIgnoredDuringExecution"] = [
                self.pod_term(own_app) for _ in range(self.pick(1, 1, 2))
            ]
        if not affinity or self.chance(0.3):
            affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [
                {"weight": self.rng.randint(1, 100), "podAffinityTerm": self.pod_term(own_app)}
                for _ in range(self.pick(1, 1, 2))
            ]
        return affinity

    def spread(self, key: str, own_app: str) -> Object:
        rule = {
            "maxSkew": self.pick(1, 1, 2),
            "topologyKey": key,
            "labelSelector": self.selector(own_app),
            "whenUnsatisfiable": self.pick("DoNotSchedule", "ScheduleAnyway"),
        }
        if rule["whenUnsatisfiable"] == "DoNotSchedule" and self.chance(0.25):
            rule["minDomains"] = self.pick(2, 4)
        for field in ["nodeAffinityPolicy", "nodeTaintsPolicy"]:
            if self.chance(0.3):
                rule[field] = self.pick("Honor", "Ignore")
        if self.chance(0.2):
            rule["matchLabelKeys"] = ["rev"]
        return rule

    def toleration(self) -> Object:
        if self.chance(0.08):
            return {"operator": "Exists", **self.pick({}, {"effect": self.pick(*EFFECTS)})}
        key, value = self.pick(*TAINTS, ("node.kubernetes.io/unschedulable", ""))
        match = self.pick({"operator": "Exists"}, {"operator": "Equal", "value": value}, {"value": value}, {})
        return {"key": key, **match, **({"effect": self.pick(*EFFECTS)} if self.chance(0.5) else {})}

    def pod(self, name: str, is_pending: bool) -> Object:
        app = self.pick(*APPS)
        meta: Object = {
            "namespace": self.pick(*["default"] * 6, "team-a", "team-b"),
            "labels": {"app": app, "rev": self.pick("1", "1", "2")},
        }
        if self.chance(0.3):
            meta["labels"]["tier"] = "front"
        if meta["labels"]["rev"] == "1" and self.chance(0.7, "spread"):
            meta["ownerReferences"] = [
                {
                    "apiVersion": "apps/v1",
                    "kind": "ReplicaSet",
                    "name": f"{app}-1",
                    "uid": f"uid-{app}",
                    "controller": True,
                }
            ]
        large = self.chance(0.75 if is_pending else 0.3, "preemption") or (is_pending and self.chance(0.15))
        spec: Object = {"containers": [self.container(f"c{i}", large and i == 0) for i in range(self.pick(1, 1, 2))]}
        if self.chance(0.3, "resources"):
            spec["initContainers"] = [
                {**self.container(f"i{i}", self.chance(0.3)), **self.pick({}, {"restartPolicy": "Always"})}
                for i in range(self.pick(1, 2, 3))
            ]
        elif self.chance(0.1, "resources"):
            spec["containers"] = [{"name": "c0", "image": "tiny:1"}]
            spec["resources"] = {self.pick("requests", "limits"): {"cpu": "1500m", "memory": "1Gi"}}
        if self.chance(0.1, "resources"):
            spec["runtimeClassName"] = "sandboxed"
        if self.chance(0.6, "ports"):
            port = {"containerPort": self.pick(80, 443), "protocol": self.pick("TCP", "TCP", "UDP")}
            if self.chance(0.2):
                spec["hostNetwork"] = True
            else:
                port |= {
                    "hostPort": self.pick(80, 443),
                    **self.pick({}, {}, {"hostIP": "127.0.0.1"}, {"hostIP": "127.0.0.2"}),
                }
            self.pick(*spec["containers"], *spec.get("initContainers", []))["ports"] = [port]
        if self.chance(0.9, "preemption"):
            spec["priorityClassName"] = (
                self.pick("mid", "high", "high", "top", "polite")
                if is_pending
                else self.pick("idle", "low", "low", "mid", "high")
            )
        affinity = {
            side: self.pod_affinity(app, 0.5 if is_pending else 0.3)
            for side in ["podAffinity", "podAntiAffinity"]
            if self.chance(0.55 if is_pending else 0.25, "pod-affinity")
        }
        if is_pending and self.chance(0.7, "node-affinity"):
            affinity["nodeAffinity"] = self.node_affinity()
        if affinity:
            spec["affinity"] = affinity
        if meta["namespace"] == "default" and self.chance(0.75 if is_pending else 0.35, "volumes"):
            spec["volumes"] = self.volumes(is_pending)
        return make("v1", "Pod", name, meta, spec=spec)

    def volumes(self, is_pending: bool) -> list[Object]:
        if self.chance(0.25):
            return [
                {
                    "name": "v",
                    "iscsi": {
                        "targetPortal": "127.0.0.1:3260",
                        "lun": 0,
                        "readOnly": self.chance(0.5),
                        "iqn": "iqn.2020-01.com.example:disk",
                    },
                }
            ]
        unbound = ["new-now", "new-local", "new-local", "new-late", "new-late", "missing"] if is_pending else []
        return [
            {"name": f"v{i}", "persistentVolumeClaim": {"claimName": claim}}
            for i, claim in enumerate(dict.fromkeys(self.some(self.claims * 2 + unbound)))
        ]

    def bound(self, name: str, minute: int) -> Object:
        pod = self.pod(name, is_pending=False)
        pod["spec"]["nodeName"] = self.pick(*self.names)
        pod["status"] = {
            "phase": self.pick(*["Running"] * 18, "Succeeded", "Failed"),
            "startTime": f"2026-01-01T{minute // 60:02}:{minute % 60:02}:00Z",
        }
        if pod["status"]["phase"] == "Running" and "preemption" not in self.features and self.chance(0.08):
            pod["metadata"]["deletionTimestamp"] = "2026-01-01T01:00:00Z"
        return pod

    def pending(self, name: str) -> Object:
        pod = self.pod(name, is_pending=True)
        spec, app = pod["spec"], pod["metadata"]["labels"]["app"]
        if self.chance(0.8, "taints"):
            spec["tolerations"] = [self.toleration() for _ in range(self.pick(1, 2, 3))]
        if self.chance(0.25, "node-affinity"):
            spec["nodeSelector"] = self.pick({"disk": "ssd"}, {ZONE: self.pick(*ZONES)}, {"rack": ""})
        if self.chance(0.7, "spread"):
            spec["topologySpreadConstraints"] = [self.spread(key, app) for key in self.some([HOST, ZONE, "rack"])]
        return pod

    def question(self, name: str) -> Object:
        """A pending `pod`, and any `objects` that come and go with it."""
        return {"pod": self.pending(name)}

"""The clusters of random_cluster.py, with one or two twists that real clusters have and that one lacks."""

from __future__ import annotations

import random

import unusual_storage as storage
from kube import Object, make
from random_cluster import APPS, CSI, FEATURES, GPU, HOST, Cluster

HUGE = "hugepages-2Mi"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
TERMINATING = {"deletionTimestamp": "2026-01-01T01:00:00Z"}
PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
FILTERS = [
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
]
SCORERS = [
    "TaintToleration",
    "NodeAffinity",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
]

# Each twist, and the ordinary features of which it needs some in order to show.
TWISTS: dict[str, list[str]] = {
    **{kind: [] for kind in storage.KINDS},
    "ephemeral": [],
    "nominees": ["preemption", "pod-affinity", "spread", "ports"],
    "nominated": ["preemption", "taints", "pod-affinity"],
    "terminating": ["preemption", "spread", "pod-affinity"],
    "resized": ["resources", "preemption"],
    "hugepages": ["resources"],
    "pod-level": ["resources", "profile"],
    "owners": ["spread"],
    "odd-nodes": ["spread", "pod-affinity", "resources", "profile"],
    "overcommitted": ["resources", "profile", "preemption"],
    "bad-numbers": ["node-affinity", "spread"],
    "plugins": ["taints", "node-affinity", "pod-affinity", "spread", "ports", "resources", "preemption"],
    "ignored-resources": ["resources"],
}


class UnusualCluster(Cluster):
    def __init__(self, seed: int) -> None:
        rng = random.Random(f"twists {seed}")
        twists = {list(TWISTS)[seed % len(TWISTS)], *rng.sample(list(TWISTS), rng.choice([0, 1]))}
        features = {
            f for twist in sorted(twists) for f in TWISTS[twist] if len(TWISTS[twist]) == 1 or rng.random() < 0.6
        }
        features.add(rng.choice([f for f in FEATURES if f != "volumes"]))
        super().__init__(seed, sorted(features))
        self.twists = sorted(twists)
        self.features += self.twists
        self.volume_pool: list[Object] = []
        self.twist_nodes()
        self.twist_storage()
        self.twist_config()
        if "owners" in twists:
            self.add_more_owners()
        for pod in [obj for obj in self.objects if obj["kind"] == "Pod"]:
            self.twist_pod(pod, is_pending=False)
            self.twist_bound(pod)
        if "nominees" in twists:
            self.add_nominees()
        if "odd-nodes" in twists and self.chance(0.15):
            self.objects = [obj for obj in self.objects if obj["kind"] != "Node"]

    def question(self, name: str) -> Object:
        pod = self.pending(name)
        self.twist_pod(pod, is_pending=True)
        if self.chance(0.8, "nominated"):
            pod["status"] = {"nominatedNodeName": self.pick(*self.names * 4, "gone")}
        elif self.chance(0.3, "nominated"):
            pod["spec"]["schedulingGates"] = [{"name": "example.com/quota"}]
        if self.chance(0.6, "bad-numbers"):
            self.add_bad_number(pod["spec"])
        if self.chance(0.8, "ephemeral"):
            return {"pod": pod, "objects": self.add_ephemeral(pod, is_pending=True)}
        return {"pod": pod}

    def twist_nodes(self) -> None:
        for node in self.nodes():
            status = node["status"]
            if self.chance(0.7, "hugepages"):
                status["capacity"][HUGE] = self.pick("0", "128Mi", "1Gi")
            if self.chance(0.6, "overcommitted"):
                status["allocatable"] = status["capacity"] | dict(
                    self.some([("cpu", "300m"), ("memory", "400Mi"), ("pods", "1"), ("ephemeral-storage", "1Mi")])
                )
            if self.chance(0.4, "odd-nodes"):
                del node["metadata"]["labels"][HOST]
            elif self.chance(0.25, "odd-nodes"):
                node["metadata"]["labels"][HOST] = "localhost"
            if self.chance(0.25, "odd-nodes"):
                lacking = self.pick("cpu", "memory", "pods", "ephemeral-storage")
                status["allocatable"] = {name: amount for name, amount in status["capacity"].items() if name != lacking}
            elif self.chance(0.25, "odd-nodes"):
                for field in self.pick(["allocatable"], ["allocatable", "capacity"]):
                    del status[field]
            if self.chance(0.4, "bad-numbers"):
                node["metadata"]["labels"]["gen"] = self.pick(
                    "007", "1.5", "", "9223372036854775807", "9223372036854775808"
                )

    def twist_storage(self) -> None:
        kinds = [storage.KINDS[twist] for twist in self.twists if twist in storage.KINDS]
        if kinds or "ephemeral" in self.twists:
            storage.add_drivers(self)
        for add_kind in kinds:
            self.volume_pool += add_kind(self)

    def twist_config(self) -> None:
        if not {"plugins", "ignored-resources"} & set(self.twists):
            return
        self.config = self.config or {"profiles": [{"pluginConfig": [{"name": "NodeResourcesFit", "args": {}}]}]}
        profile = self.config["profiles"][0]
        if "plugins" in self.twists:
            profile["plugins"] = self.plugins()
        if "ignored-resources" in self.twists:
            ignored = self.pick(
                {"ignoredResources": [GPU, "cpu"]},
                {"ignoredResourceGroups": ["nvidia.com"]},
                {"ignoredResources": [HUGE, "example.com/other"]},
            )
            profile["pluginConfig"][0]["args"] |= ignored

    def plugins(self) -> Object:
        def named(names: list[str], weighted: bool = False) -> list[Object]:
            return [{"name": name, **({"weight": self.pick(0, 1, 4, 9)} if weighted else {})} for name in names]

        everything = [{"name": "*"}]
        shuffled = self.rng.sample(FILTERS, len(FILTERS))
        return (
            dict(
                self.some(
                    [
                        ("multiPoint", {"enabled": named(self.some(SCORERS, 3), weighted=True)}),
                        (
                            "multiPoint",
                            {"disabled": named(self.some(sorted({*FILTERS, *SCORERS, "DefaultPreemption"}), 3))},
                        ),
                        (
                            "multiPoint",
                            {
                                "disabled": everything,
                                "enabled": named(["PrioritySort", "SchedulingGates", *shuffled, "DefaultBinder"]),
                            },
                        ),
                        ("filter", {"enabled": named(self.some(FILTERS, 4))}),
                        ("filter", {"disabled": named(self.some(FILTERS))}),
                        ("filter", {"disabled": everything, "enabled": named(shuffled[:5])}),
                        ("score", {"enabled": named(self.some(SCORERS, 3), weighted=True)}),
                        ("score", {"disabled": everything, "enabled": named(self.some(SCORERS, 3), weighted=True)}),
                        ("postFilter", {"disabled": named(["DefaultPreemption"])}),
                    ],
                    3,
                )
            )
            | self.keep_pre_steps()
        )

    def keep_pre_steps(self) -> Object:
        """A plugin that filters or scores without its earlier step ends in an internal error."""
        prepared = ["NodeAffinity", "NodeResourcesFit", "PodTopologySpread", "InterPodAffinity"]
        return {
            "preFilter": {"enabled": [{"name": name} for name in [*prepared, "NodePorts"]]},
            "preScore": {
                "enabled": [
                    {"name": name} for name in [*prepared, "TaintToleration", "NodeResourcesBalancedAllocation"]
                ]
            },
        }

    def add_more_owners(self) -> None:
        for app in APPS[:3]:
            labels = {"app": app}
            spec: Object = {
                "replicas": 0,
                "template": {
                    "metadata": {"labels": labels},
                    "spec": {"containers": [{"name": "c", "image": "tiny:1"}]},
                },
            }
            selector = self.pick(
                {"matchLabels": labels},
                {"matchExpressions": [{"key": "app", "operator": "In", "values": [app, "batch"]}]},
            )
            self.objects += [
                make("v1", "ReplicationController", app, spec=spec | self.pick({}, {"selector": labels})),
                make("apps/v1", "StatefulSet", app, spec=spec | {"selector": selector}),
            ]
        service = {"clusterIP": "None", **self.pick({}, {"selector": {"tier": "front"}}, {"selector": {"rev": "1"}})}
        self.objects.append(make("v1", "Service", "wide", spec=service))

    def twist_pod(self, pod: Object, is_pending: bool) -> None:
        meta, spec = pod["metadata"], pod["spec"]
        if self.chance(0.85, "owners"):
            version, kind = self.pick(
                ("v1", "ReplicationController"),
                ("apps/v1", "StatefulSet"),
                ("apps/v1", "StatefulSet"),
                ("example.com/v1", "StatefulSet"),
            )
            meta["ownerReferences"] = [
                {
                    "apiVersion": version,
                    "kind": kind,
                    "name": meta["labels"]["app"],
                    "uid": "uid-owner",
                    "controller": self.chance(0.9),
                }
            ]
            spec.pop("topologySpreadConstraints", None)
        if self.chance(0.6, "pod-level"):
            self.add_pod_level(spec)
        elif "resources" not in spec and self.chance(0.5, "hugepages"):
            resources = self.pick(*spec["containers"], *spec.get("initContainers", [])).setdefault("resources", {})
            resources.setdefault("limits", {})[HUGE] = self.pick("64Mi", "512Mi")
            if not {"cpu", "memory"} & {*resources["limits"], *resources.get("requests", {})}:
                resources["limits"]["memory"] = "64Mi"
        if self.volume_pool and self.chance(0.9 if is_pending else 0.5):
            meta["namespace"] = "default"
            spec["volumes"] = [{"name": f"v{i}", **source} for i, source in enumerate(self.some(self.volume_pool, 3))]

    def add_pod_level(self, spec: Object) -> None:
        """The containers ask for little, because the pod's own amounts must cover theirs."""
        for container in spec["containers"] + spec.get("initContainers", []):
            container["resources"] = self.pick(
                {},
                {"requests": {"cpu": "100m"}},
                {"limits": {"memory": "100Mi"}},
                {"requests": {"ephemeral-storage": "1Gi"}},
            )
        amounts = dict(self.some([("cpu", self.pick("600m", "2")), ("memory", self.pick("1Gi", "5Gi"))]))
        spec["resources"] = self.pick(
            {"requests": amounts}, {"limits": amounts}, {"requests": amounts, "limits": {"cpu": "3", "memory": "6Gi"}}
        )
        if "limits" in spec["resources"] and self.chance(0.5, "hugepages"):
            spec["resources"]["limits"][HUGE] = "256Mi"

    def twist_bound(self, pod: Object) -> None:
        if pod["status"]["phase"] != "Running":
            return
        if self.chance(0.7, "resized"):
            self.add_resize(pod)
        if self.chance(0.4, "terminating") or self.chance(0.3, "nominated"):
            pod["metadata"] |= TERMINATING
            if self.chance(0.7):
                pod["status"].setdefault("conditions", []).append(PREEMPTED)
        if self.chance(0.4, "ephemeral"):
            self.objects += self.add_ephemeral(pod, is_pending=False)

    def add_resize(self, pod: Object) -> None:
        def amounts() -> Object:
            return dict(self.some([("cpu", self.pick("50m", "1", "2")), ("memory", self.pick("32Mi", "2Gi"))]))

        def status(container: Object) -> Object:
            fields = self.pick(
                {"resources": {"requests": amounts()}},
                {"allocatedResources": amounts()},
                {"resources": {}, "allocatedResources": amounts()},
                {"resources": {"requests": amounts()}, "allocatedResources": amounts()},
            )
            return {
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "ready": True,
                "restartCount": 0,
                **fields,
            }

        for field, statuses in [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")]:
            pod["status"][statuses] = [
                status(container) for container in pod["spec"].get(field, []) if self.chance(0.85)
            ]
        if self.chance(0.5):
            pod["status"]["conditions"] = [
                {"type": "PodResizePending", "status": "True", "reason": self.pick("Infeasible", "Deferred")}
            ]

    def add_ephemeral(self, pod: Object, is_pending: bool) -> list[Object]:
        """A claim names its pod by uid, and a pod with a uid is taken as stored: so this one needs no defaults."""
        meta = pod["metadata"]
        name, uid = f"{meta['name']}-scratch", f"uid-{meta['name']}"
        meta |= {"namespace": "default", "uid": uid}
        template = {"volumeClaimTemplate": {"spec": storage.claim(name, "anywhere")["spec"]}}
        pod["spec"] = {
            "containers": [{"name": "c0", "image": "other:2", "resources": {"requests": {"cpu": "100m"}}}],
            "schedulerName": "default-scheduler",
            "priority": 0,
            "volumes": [{"name": "scratch", "ephemeral": template}],
            **({} if is_pending else {"nodeName": pod["spec"]["nodeName"]}),
        }
        if is_pending and self.chance(0.15):
            return []
        if self.chance(0.5):
            objects = [storage.claim(name, "anywhere")]
        else:
            objects = storage.bound_pair(
                name, csi=storage.csi(name, CSI), nodeAffinity=self.pinned(HOST, self.some(self.names, 4))
            )
        owner = "uid-other" if is_pending and self.chance(0.15) else uid
        objects[-1]["metadata"]["ownerReferences"] = [
            {"apiVersion": "v1", "kind": "Pod", "name": meta["name"], "uid": owner, "controller": True}
        ]
        return objects

    def add_nominees(self) -> None:
        """A pod that fits nowhere and may not preempt keeps its nomination for as long as the recording takes."""
        for value in [10, 100, 1000]:
            self.objects.append(
                make("scheduling.k8s.io/v1", "PriorityClass", f"waits-{value}", value=value, preemptionPolicy="Never")
            )
        for i in range(self.rng.randint(1, len(self.names))):
            pod = self.pod(f"nominee{i}", is_pending=True)
            pod["spec"] |= {
                "nodeSelector": {"no-such": "label"},
                "priorityClassName": f"waits-{self.pick(10, 100, 1000)}",
            }
            self.objects.append(pod | {"status": {"nominatedNodeName": self.pick(*self.names)}})

    def add_bad_number(self, spec: Object) -> None:
        value = self.pick("abc", "1.5", "5", "007", "9223372036854775806", "9223372036854775808")
        term = {"matchExpressions": [{"key": "gen", "operator": self.pick("Gt", "Lt"), "values": [value]}]}
        if self.chance(0.5):
            affinity: Object = {REQUIRED: {"nodeSelectorTerms": self.pick([term], [term, self.node_term()])}}
        else:
            # In a preference, the API server does not even ask for label values.
            operator, values = self.pick(("Gt", ["-1"]), ("Lt", ["1 Gi"]), ("In", ["ssd", "a b"]))
            other = {"matchExpressions": [{"key": "disk", "operator": operator, "values": values}]}
            affinity = {PREFERRED: [{"weight": 10, "preference": t} for t in self.some([term, other, {}])]}
        spec.setdefault("affinity", {})["nodeAffinity"] = affinity

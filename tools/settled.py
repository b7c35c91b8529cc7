"""Tells from a real cluster's objects whether it has come to rest.

A controller writes its status after it has acted. So once each status agrees with the pods that exist, and no pod is
on its way in or out, every controller has seen this very state and found nothing to do.
"""

from __future__ import annotations

from collections.abc import Iterator

from kube import Object, full_name

State = dict[str, list[Object]]


def is_terminating(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def is_active(pod: Object) -> bool:
    return not is_terminating(pod) and pod["status"]["phase"] not in ("Succeeded", "Failed")


def condition(obj: Object, kind: str) -> Object:
    return next((c for c in obj["status"].get("conditions", []) if c["type"] == kind), {})


def holds(obj: Object, kind: str) -> bool:
    return condition(obj, kind).get("status") == "True"


def is_waiting(pod: Object) -> bool:
    """For the default scheduler."""
    spec = pod["spec"]
    return "nodeName" not in spec and spec["schedulerName"] == "default-scheduler" and "schedulingGates" not in spec


def controller_of(obj: Object) -> Object:
    return next((owner for owner in obj["metadata"].get("ownerReferences", []) if owner.get("controller")), {})


def owned(state: State, kind: str, owner: Object) -> list[Object]:
    return [obj for obj in state[kind] if controller_of(obj).get("uid") == owner["metadata"]["uid"]]


def tolerates_for_ever(pod: Object, taint: Object) -> bool:
    for toleration in pod["spec"].get("tolerations", []):
        if (
            toleration.get("key", taint["key"]) == taint["key"]
            and toleration.get("effect", taint["effect"]) == taint["effect"]
            and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        ):
            return "tolerationSeconds" not in toleration
    return False


def pod_unrest(pod: Object, nodes: dict[str, Object], away: set[str]) -> str | None:
    if is_waiting(pod):
        has_verdict = condition(pod, "PodScheduled").get("reason") == "Unschedulable"
        return None if has_verdict and "nominatedNodeName" not in pod["status"] else "awaits the scheduler"
    if not (node := pod["spec"].get("nodeName")):
        return None
    if node not in nodes:
        return "is on a missing node"
    if node not in away and (is_terminating(pod) or pod["status"]["phase"] == "Pending"):
        return "awaits its node"
    evicting = [taint for taint in nodes[node]["spec"].get("taints", []) if taint["effect"] == "NoExecute"]
    return "awaits eviction" if is_active(pod) and not all(tolerates_for_ever(pod, t) for t in evicting) else None


def true_status(state: State, kind: str, workload: Object) -> dict[str, int]:
    """What its controller will write on seeing this state."""
    spec, status = workload["spec"], workload["status"]
    if kind == "Deployment":
        sets = sorted(owned(state, "ReplicaSet", workload), key=revision)
        totals = {key: sum(s["status"].get(key, 0) for s in sets) for key in ("replicas", "availableReplicas")}
        updated = sets[-1]["status"]["replicas"] if sets else 0
        return totals if spec.get("paused") else totals | {"updatedReplicas": updated}
    pods = list(filter(is_active, owned(state, "Pod", workload)))
    ready = sum(holds(pod, "Ready") for pod in pods)
    if kind == "Job":
        return {"active": len(pods), "ready": ready}
    if kind == "DaemonSet":
        return {"numberReady": ready, "numberAvailable": ready}
    counts = {"readyReplicas": ready, "availableReplicas": ready}
    if kind == "ReplicaSet":
        return counts | {"replicas": len(pods)}
    updated = sum(p["metadata"]["labels"]["controller-revision-hash"] == status.get("updateRevision") for p in pods)
    return counts | {"replicas": len(owned(state, "Pod", workload)), "updatedReplicas": updated}


def revision(replica_set: Object) -> int:
    return int(replica_set["metadata"].get("annotations", {}).get("deployment.kubernetes.io/revision", 0))


def workload_unrest(state: State, kind: str, workload: Object) -> str | None:
    spec, status = workload["spec"], workload["status"]
    if is_terminating(workload):
        return "is terminating"
    if kind != "Job" and status.get("observedGeneration") != workload["metadata"]["generation"]:
        return "has not been observed"
    if any(status.get(key, 0) != value for key, value in true_status(state, kind, workload).items()):
        return "has an old status"
    if kind == "ReplicaSet" and status["replicas"] != spec["replicas"] and not holds(workload, "ReplicaFailure"):
        return "is scaling"
    if kind == "DaemonSet" and status["currentNumberScheduled"] != status["desiredNumberScheduled"]:
        return "is scaling"
    if kind == "Job" and not any(holds(workload, end) for end in ("Complete", "Failed", "Suspended")):
        wanted = min(spec["parallelism"], spec.get("completions", spec["parallelism"]) - status.get("succeeded", 0))
        return "is backing off" if status.get("active", 0) != wanted else None
    return None


def budget_unrest(state: State, budget: Object) -> str | None:
    """Knows matchLabels only."""
    labels = budget["spec"].get("selector", {}).get("matchLabels", {}).items()
    healthy = sum(
        is_active(pod) and holds(pod, "Ready") and labels <= pod["metadata"].get("labels", {}).items()
        for pod in state["Pod"]
        if pod["metadata"]["namespace"] == budget["metadata"]["namespace"]
    )
    is_observed = budget["status"].get("observedGeneration") == budget["metadata"]["generation"]
    return None if is_observed and budget["status"]["currentHealthy"] == healthy else "has an old status"


def unrest(state: State, away: set[str]) -> Iterator[str]:
    """Each sign that more will happen. away names the nodes whose kubelets do nothing."""
    nodes = {node["metadata"]["name"]: node for node in state["Node"]}
    uids = {obj["metadata"]["uid"] for objects in state.values() for obj in objects}
    for kind, objects in state.items():
        for obj in objects:
            owner = controller_of(obj)
            if owner.get("kind") in state and owner["uid"] not in uids and not is_terminating(obj):
                reason: str | None = "has lost its owner"
            elif kind == "Pod":
                reason = pod_unrest(obj, nodes, away)
            elif kind == "PodDisruptionBudget":
                reason = budget_unrest(state, obj)
            else:
                reason = None if kind == "Node" else workload_unrest(state, kind, obj)
            if reason:
                yield f"{kind} {full_name(obj)} {reason}"

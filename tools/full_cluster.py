"""A whole real control plane, with kube-scheduler and kube-controller-manager, whose nodes are stand-ins.

with FullCluster() as cluster:
    cluster.kubectl("apply", "-f", "-", stdin=nodes_and_workloads)
    pods = cluster.settle()["Pod"]
"""

from __future__ import annotations

import contextlib
import http.client
import json
import subprocess
import threading
import time
from pathlib import Path

from kube import PATIENCE_SECONDS, ApiError, Client, ControlPlane, Object, full_name, program, wait_for
from settled import State, is_waiting, unrest

COLLECTIONS = {
    "Node": "/api/v1/nodes",
    "Deployment": "/apis/apps/v1/deployments",
    "ReplicaSet": "/apis/apps/v1/replicasets",
    "StatefulSet": "/apis/apps/v1/statefulsets",
    "DaemonSet": "/apis/apps/v1/daemonsets",
    "Job": "/apis/batch/v1/jobs",
    "PodDisruptionBudget": "/apis/policy/v1/poddisruptionbudgets",
    "Pod": "/api/v1/pods",
}
CONTROLLERS = [
    "deployment",
    "replicaset",
    "replicationcontroller",
    "statefulset",
    "daemonset",
    "job",
    "disruption",
    "garbage-collector",
    "pod-garbage-collector",
    "namespace",
    "resourcequota",
    "taint-eviction",
    "persistentvolume-binder",
    "ephemeral-volume",
]


def pod_path(pod: Object) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


class Kubelets(threading.Thread):
    """Starts each bound pod, which is then Ready, and lets each terminating one go. It refuses none."""

    def __init__(self, port: int) -> None:
        super().__init__(daemon=True)
        self.port = port
        self.away: set[str] = set()  # The nodes that do neither.
        self.error: Exception | None = None

    def run(self) -> None:
        with contextlib.closing(Client(self.port)) as api, contextlib.closing(Client(self.port)) as watch:
            try:
                while True:
                    for line in watch.send("GET", "/api/v1/pods?watch=true&timeoutSeconds=120"):
                        event = json.loads(line)
                        if event["type"] in ("ADDED", "MODIFIED"):
                            self.tend(api, event["object"])
            except (OSError, ValueError, http.client.HTTPException, ApiError) as error:
                self.error = error  # Which is also how it ends, with the API server.

    def tend(self, api: Client, pod: Object) -> None:
        node, phase = pod["spec"].get("nodeName"), pod["status"]["phase"]
        is_terminating = "deletionTimestamp" in pod["metadata"]
        if not node or node in self.away or not (is_terminating or phase == "Pending"):
            return
        this_pod = {"uid": pod["metadata"]["uid"]}
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        ready = {"type": "Ready", "status": str(not is_terminating), "lastTransitionTime": now}
        others = [c for c in pod["status"].get("conditions", []) if c["type"] != "Ready"]
        status = {"phase": "Failed" if is_terminating else "Running", "conditions": [*others, ready]}
        try:
            api.call("GET", f"/api/v1/nodes/{node}")  # A node that does not exist has no kubelet.
            if phase in ("Pending", "Running"):
                status["startTime"] = pod["status"].get("startTime", now)
                api.call("PATCH", pod_path(pod) + "/status", {"metadata": this_pod, "status": status})
            if is_terminating:
                api.call("DELETE", pod_path(pod), {"gracePeriodSeconds": 0, "preconditions": this_pod})
        except ApiError as error:
            if error.status not in (404, 409, 422):  # The pod is gone, or a namesake has its place.
                raise


def placements(state: State) -> dict[str, str | None]:
    return {pod["metadata"]["uid"]: pod["spec"].get("nodeName") for pod in state["Pod"]}


class FullCluster(ControlPlane):
    """Without node_lifecycle, taints stay as they are written, whatever a node's conditions say.

    No node sends heartbeats, so each counts as lost once the grace period has passed.
    """

    def __init__(self, *, node_lifecycle: bool = True, grace_period: str = "24h") -> None:
        names = [*CONTROLLERS, "node-lifecycle"] if node_lifecycle else CONTROLLERS
        self.controller_flags = [
            "--controllers=" + ",".join(f"{name}-controller" for name in names),
            f"--node-monitor-grace-period={grace_period}",
            f"--node-startup-grace-period={grace_period}",
            "--node-monitor-period=1s",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
            "--leader-elect=false",
            "--secure-port=0",
        ]

    def _start(self) -> None:
        super()._start()
        manager = program("kube-controller-manager")
        self.spawn("controllers", [manager, f"--kubeconfig={self.kubeconfig}", *self.controller_flags])
        self._start_scheduler()
        self.kubelets = Kubelets(self.port)
        self.kubelets.start()

    def _start_scheduler(self) -> None:
        config = self.scheduler_config({"podInitialBackoffSeconds": 1, "podMaxBackoffSeconds": 1})
        self.scheduler = self.spawn("scheduler", [program("kube-scheduler"), f"--config={config}", "--secure-port=0"])

    def check_running(self) -> None:
        super().check_running()
        if hasattr(self, "kubelets") and self.kubelets.error:
            raise self.kubelets.error

    def try_kubectl(self, *args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """For a command that may fail."""
        argv = [program("kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/cache", *args]
        return subprocess.run(argv, input=stdin, capture_output=True, text=True, check=False, timeout=PATIENCE_SECONDS)

    def state(self) -> State:
        self.check_running()
        with contextlib.closing(Client(self.port)) as api:
            return {kind: api.call("GET", path)["items"] for kind, path in COLLECTIONS.items()}

    def settle(self) -> State:
        """Waits until nothing more will happen, and returns the objects by kind."""
        state = self._wait_for_rest()
        while True:
            self._ask_again(state)
            before, state = state, self._wait_for_rest()
            if placements(state) == placements(before):
                return state

    def _wait_for_rest(self) -> State:
        reason = None

        def look() -> State | None:
            nonlocal reason
            state = self.state()
            reason = next(unrest(state, self.kubelets.away), None)
            return state if not reason and state == self.state() else None  # Two equal readings are of one moment.

        try:
            return wait_for("the cluster to settle", look)
        except TimeoutError as error:
            raise TimeoutError(f"{error}: {reason}") from None

    def _ask_again(self, state: State) -> None:
        """Neither a DaemonSet's status nor a Pending pod's verdict says whether it dates from before a node changed."""
        with contextlib.closing(Client(self.port)) as api:
            for daemons in state["DaemonSet"]:
                namespace, name = full_name(daemons).split("/")
                new_generation = {"spec": {"revisionHistoryLimit": daemons["spec"]["revisionHistoryLimit"] + 1}}
                api.call("PATCH", f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}", new_generation)
            if waiting := list(filter(is_waiting, state["Pod"])):
                self.stop(self.scheduler)
                for pod in waiting:
                    with contextlib.suppress(ApiError):  # It has just gone, which the caller will see.
                        api.call("PATCH", pod_path(pod) + "/status", {"status": {"conditions": None}})
                self._start_scheduler()

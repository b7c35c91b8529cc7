"""Puts questions to the real kube-scheduler, and reads its verdicts from its log and from the API.

A verdict has `feasible` nodes with their `scores`; or no feasible node, a `message` and perhaps a `preemption`.
`nominated` marks a pod that went straight to its nominated node, and `unjudged` one that is gated or met an error.
"""

from __future__ import annotations

import contextlib
import itertools
import json
import re
import subprocess
from collections.abc import Iterator

from kube import Client, ControlPlane, Object, collection, full_name, make, program, wait_for
from random_cluster import COMMON

LOG_LEVELS = "schedule_one=10,binder=4,eventhandlers=3,default_preemption=5"
FAILED = "Updating pod condition and nominated node name"
SCORE = r'"Plugin scored node for pod".* plugin="(\w+)" node="([\w-]+)" score=(\d+)'
FEASIBLE = r'"Calculated node\'s final score for pod".* node="([\w-]+)"'
VICTIM = r'"Pod is a potential preemption victim on node".* pod="(\S+)" node="([\w-]+)"'


@contextlib.contextmanager
def control_plane() -> Iterator[ControlPlane]:
    """A control plane with the objects that every generated cluster relies on."""
    with ControlPlane() as plane:
        with contextlib.closing(Client(plane.port)) as api:
            for obj in COMMON:
                api.create(obj)
        yield plane


def scores(log: str, pod: Object, chosen: str) -> Object:
    log = "\n".join(line for line in log.splitlines() if f'pod="{full_name(pod)}"' in line)
    by_node: dict[str, dict[str, int]] = {node: {} for node in re.findall(FEASIBLE, log)}
    for plugin, node, score in re.findall(SCORE, log):
        by_node[node][plugin] = int(score)
    if by_node:
        return {"feasible": sorted(by_node), "scores": by_node}
    # With one node left, kube-scheduler scores nothing.
    if chosen == pod.get("status", {}).get("nominatedNodeName"):
        return {"feasible": [chosen], "nominated": chosen}
    return {"feasible": [chosen]}


def refusal(status: Object) -> Object | None:
    for condition in status.get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            judged = condition["reason"] == "Unschedulable"
            return {"feasible": [], "message": condition["message"], **({} if judged else {"unjudged": True})}
    return None


class Recorder:
    """A cluster on a control plane, for the length of a `with` block.

    A new scheduler reads the whole cluster before it decides anything. While one runs only pods change, and a
    barrier proves that it has seen them.
    """

    def __init__(self, plane: ControlPlane, objects: list[Object], config: Object | None) -> None:
        self.plane, self.objects, self.api = plane, list(objects), Client(plane.port)
        self.config = {**(config or {}), "percentageOfNodesToScore": 100}
        self.scheduler: subprocess.Popen[bytes] | None = None
        self.log_offset = 0
        self.barriers = itertools.count()

    def __enter__(self) -> Recorder:
        for obj in self.objects:
            self.api.create(obj)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_scheduler()
        for obj in self.objects:
            self.api.remove(obj)
        self.api.wait_for_caches()
        self.api.close()

    def place(self, pod: Object, node: str) -> None:
        bound = {**pod, "spec": {**pod["spec"], "nodeName": node}}
        self.objects.append(bound)
        self.api.create(bound)

    def decide(self, pod: Object, companions: list[Object] | None = None) -> Object:
        """Asks about one pod, and leaves the cluster as it was."""
        if companions or "status" in pod:  # The pod takes more than one request, and must not be seen half made.
            self._stop_scheduler()
        if self.scheduler:
            self._pass_barrier()
        stored = self.api.create(pod)
        for obj in companions or []:
            self.api.create(obj)
        if not self.scheduler:
            self._start_scheduler()
        verdict = refusal(stored["status"]) if "schedulingGates" in pod["spec"] else None
        verdict = verdict or self._verdict(pod, stored)
        for obj in [pod, *(companions or [])]:
            self.api.remove(obj)
        return verdict

    def _start_scheduler(self) -> None:
        self.api.wait_for_caches()
        config = self.plane.scheduler_config(self.config)
        argv = [program("kube-scheduler"), f"--config={config}", "--secure-port=0", f"--vmodule={LOG_LEVELS}"]
        self.scheduler = self.plane.spawn("scheduler", argv)
        self.log_offset = 0

    def _stop_scheduler(self) -> None:
        if self.scheduler:
            self.plane.stop(self.scheduler)
            self.scheduler = None

    def _read_log_until(self, pattern: str) -> re.Match[str]:
        """Waits for a whole line with the pattern, and consumes the log up to it: that is the match's `string`."""

        def look() -> re.Match[str] | None:
            self.plane.check_running()
            with open(self.plane.dir / "scheduler.log", encoding="latin-1", newline="") as log:
                log.seek(self.log_offset)
                return re.search(pattern + r".*\n", log.read())

        found = wait_for(f"{pattern} in kube-scheduler's log", look)
        self.log_offset += found.end()
        return found

    def _pass_barrier(self) -> None:
        """Bound pods reach the scheduler's cache in order, so once this one has, every earlier change has too."""
        spec = {"nodeName": "no-such-node", "containers": [{"name": "c", "image": "none"}]}
        barrier = make("v1", "Pod", f"barrier-{next(self.barriers)}", spec=spec)
        self.api.create(barrier)
        self._read_log_until(f'"Add event for scheduled pod".* pod="{full_name(barrier)}"')
        self.api.remove(barrier)

    def _verdict(self, pod: Object, stored: Object) -> Object:
        tag = f'.* pod="{full_name(pod)}"'
        self._read_log_until('"Attempting to schedule pod"' + tag)
        end = self._read_log_until(f'"(Successfully bound pod to node|BindPodVolumes|{FAILED})"{tag}')
        attempt = end.string[: end.end()]
        if end[1] == FAILED:
            return self._failure(stored, attempt)
        if end[1] == "BindPodVolumes":  # It would wait for a volume controller.
            self._restore("PersistentVolume", "PersistentVolumeClaim")
        return scores(attempt, pod, re.findall(r' node="([\w-]+)"', end[0])[0])

    def _failure(self, stored: Object, attempt: str) -> Object:
        status = self._first_refusal(stored)
        verdict = refusal(status)
        assert verdict
        node = status.get("nominatedNodeName")
        # The log, unlike the API, also shows victims that were terminating already.
        if victims := sorted(victim for victim, on in re.findall(VICTIM, attempt) if on == node):
            verdict["preemption"] = {"node": node, "victims": victims}
            self._restore("Pod")
        return verdict

    def _first_refusal(self, stored: Object) -> Object:
        """A later attempt may word it differently, so follow the pod from its creation."""
        meta = stored["metadata"]
        query = f"?watch=1&fieldSelector=metadata.name%3D{meta['name']}&resourceVersion={meta['resourceVersion']}"
        with contextlib.closing(Client(self.plane.port)) as watcher:
            for line in watcher.send("GET", collection(stored) + query):
                status: Object = json.loads(line)["object"]["status"]
                if refusal(status):
                    return status
        raise TimeoutError(f"the watch on {full_name(stored)} ended without a verdict")

    def _restore(self, *kinds: str) -> None:
        """Undoes what the scheduler did to objects of these kinds. Claims follow their pods' new uids."""
        self._stop_scheduler()
        changed = [obj for obj in self.objects if obj["kind"] in (*kinds, "PersistentVolumeClaim")]
        for obj in changed:
            self.api.remove(obj)
        for obj in changed:
            self.api.create(obj)

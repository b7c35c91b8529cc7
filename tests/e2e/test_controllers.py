"""`berth plan` ends where a running kube-controller-manager does: from manifests, and from a dump with a change."""

import contextlib
import json
import time
from collections import Counter

from controller_cases import CASES
from support import TestCase, needs

from kube import ApiError, Client, ControlPlane, as_list, full_name, location, program, wait_for

WHOLE_DUMP = "ns,nodes,pods,deploy,rs,sts,ds,jobs,controllerrevisions,pvc,pv,sc,pc,quota"
QUIET_POLLS = 30


def run_kubelet(api, pods):
    """Makes each bound pod Ready, and lets each terminating one go."""
    for pod in pods:
        path = location(pod | {"apiVersion": "v1", "kind": "Pod"})
        with contextlib.suppress(ApiError):
            if "deletionTimestamp" in pod["metadata"]:
                api.call("PATCH", f"{path}/status", {"status": {"phase": "Failed"}})
                api.call("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}})
            elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
                ready = {"type": "Ready", "status": "True", "lastTransitionTime": now}
                api.call("PATCH", f"{path}/status", {"status": {"phase": "Running", "conditions": [ready]}})


def tally_of_cluster(pods, earlier_pods):
    """Per namespace: the Ready pods, the Pending ones, and how many of the earlier ones have gone."""
    tally = Counter((pod["metadata"]["namespace"], "ready" if "nodeName" in pod["spec"] else "pending") for pod in pods)
    uids = {pod["metadata"]["uid"] for pod in pods}
    tally.update((pod["metadata"]["namespace"], "gone") for pod in earlier_pods if pod["metadata"]["uid"] not in uids)
    return dict(tally)


def tally_of_plan(plan, earlier_pods):
    tally = Counter()
    for workload in plan["workloads"]:
        for state in ("ready", "pending"):
            tally[workload["workload"].split("/")[0], state] += workload[state]
    gone = {pod["pod"] for pod in plan["removed"]} & {full_name(pod) for pod in earlier_pods}
    tally.update((name.split("/")[0], "gone") for name in gone)
    return dict(+tally)


@needs("etcd", "openssl", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
class Controllers(TestCase):
    def start(self):
        plane = self.enterContext(ControlPlane())
        plane.spawn(
            "scheduler", [program("kube-scheduler"), f"--config={plane.scheduler_config({})}", "--secure-port=0"]
        )
        plane.spawn(
            "controllers",
            [
                program("kube-controller-manager"),
                f"--kubeconfig={plane.kubeconfig}",
                "--controllers=*,-node-lifecycle-controller",
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=1000",
                "--kube-api-burst=1000",
            ],
        )
        return plane, self.enterContext(contextlib.closing(Client(plane.port)))

    def plan(self, *texts):
        folder = self.folder()
        for i, text in enumerate(texts):
            (folder / f"{i}.json").write_text(text)
        return self.answer("plan", "-f", str(folder))

    def reach(self, api, expected, earlier_pods):
        """Runs the nodes until the cluster is as expected and stays so. Returns its pods."""
        pods, quiet = [], 0

        def look():
            nonlocal pods, quiet
            previous, pods = pods, api.call("GET", "/api/v1/pods")["items"]
            run_kubelet(api, pods)
            quiet = quiet + 1 if pods == previous and tally_of_cluster(pods, earlier_pods) == expected else 0
            return quiet == QUIET_POLLS

        with contextlib.suppress(TimeoutError):  # The assertion shows what differs.
            wait_for("the cluster to settle as planned", look)
        self.assertEqual(tally_of_cluster(pods, earlier_pods), expected)
        return pods

    def test_changes_end_as_planned(self):
        plane, api = self.start()
        ground = [obj for site, _, _ in CASES for obj in site.ground()]
        first = as_list(ground + [obj for _, objects, _ in CASES for obj in objects])
        then = as_list([obj for _, _, objects in CASES for obj in objects])

        plane.kubectl("apply", "-f", "-", stdin=first)
        pods = self.reach(api, tally_of_plan(self.plan(first), []), [])

        whole = json.loads(plane.kubectl("get", WHOLE_DUMP, "-A", "-o", "json"))["items"]
        expected = tally_of_plan(self.plan(as_list(whole), then), pods)
        for left_out in ((), ("ControllerRevision",), ("ControllerRevision", "ReplicaSet")):
            with self.subTest(left_out=left_out):
                dump = as_list([obj for obj in whole if obj["kind"] not in left_out])
                unchanged = self.plan(dump)
                self.assertEqual(unchanged["removed"], [])
                self.assertEqual(tally_of_plan(unchanged, pods), tally_of_cluster(pods, pods))
                self.assertEqual(tally_of_plan(self.plan(dump, then), pods), expected)

        plane.kubectl("apply", "-f", "-", stdin=then)
        self.reach(api, expected, pods)

"""`berth plan --do` ends where a real control plane does when the real kubectl runs the same commands."""

import json
import shlex
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from support import TestCase, needs
from what_if_cases import CASES

from full_cluster import FullCluster
from kube import as_list, full_name
from settled import controller_of, holds, is_active

DUMP = "ns,nodes,priorityclasses,pods,deploy,rs,sts,ds,jobs,controllerrevisions,pdb"


def belongs(obj, site):
    meta = obj["metadata"]
    homes = (meta.get("namespace"), meta["name"], meta.get("labels", {}).get("site"))
    return site in homes or obj["kind"] == "PriorityClass"


def pods_in(state, site):
    return [pod for pod in state["Pod"] if pod["metadata"]["namespace"] == site and is_active(pod)]


def workload_of(pod, state):
    owner = controller_of(pod)
    for replica_set in state["ReplicaSet"]:
        if replica_set["metadata"]["uid"] == owner.get("uid"):
            owner = controller_of(replica_set)
    return f"{pod['metadata']['namespace']}/{owner['kind']}/{owner['name']}" if owner else None


def counts_in_cluster(site, first, state):
    """Ready and Pending pods by workload, all that have a node, and how many of the first ones have gone."""
    counts, pods = Counter(), pods_in(state, site)
    for pod in pods:
        counts["scheduled"] += "nodeName" in pod["spec"]
        if workload := workload_of(pod, state):
            counts[workload, "ready"] += holds(pod, "Ready")
            counts[workload, "pending"] += "nodeName" not in pod["spec"]
    staying = {pod["metadata"]["uid"] for pod in pods}
    counts["gone"] = sum(pod["metadata"]["uid"] not in staying for pod in pods_in(first, site))
    return dict(+counts)


def counts_in_plan(site, first, plan):
    counts = Counter({(w["workload"], key): w[key] for w in plan["workloads"] for key in ("ready", "pending")})
    counts["scheduled"] = plan["summary"]["scheduled"]
    counts["gone"] = len({pod["pod"] for pod in plan["removed"]} & set(map(full_name, pods_in(first, site))))
    return dict(+counts)


@needs("etcd", "openssl", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
class WhatIf(TestCase):
    def command(self, case, index):
        path = self.files / f"{case.site.name}.json"
        path.write_text(as_list(case.file))
        return case.commands[index].replace("FILE", shlex.quote(str(path)))

    def run_side_by_side(self, cluster, cases, index):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda case: cluster.try_kubectl(*shlex.split(self.command(case, index))), cases))

    def test_each_command_leaves_the_same_counts(self):
        self.files = self.folder()
        cluster = self.enterContext(FullCluster())
        objects = [obj for case in CASES for obj in case.site.ground()] + [o for case in CASES for o in case.objects]
        cluster.kubectl("apply", "-f", "-", stdin=as_list(objects))
        first = cluster.settle()
        dump = json.loads(cluster.kubectl("get", DUMP, "-A", "-o", "json"))["items"]

        for index in range(max(len(case.commands) for case in CASES)):
            cases = [case for case in CASES if index < len(case.commands)]
            runs = self.run_side_by_side(cluster, cases, index)
            state = cluster.settle()
            for case, run in zip(cases, runs, strict=True):
                site = case.site.name
                with self.subTest(case.commands[index]):
                    steps = [f"--do={self.command(case, i)}" for i in range(index + 1)]
                    own_dump = as_list([obj for obj in dump if belongs(obj, site)])
                    plan = self.answer("plan", "-f", "-", *steps, stdin=own_dump)
                    self.assertEqual(run.returncode != 0, case.is_blocked and index == 0, run.stderr)
                    self.assertEqual(bool(plan["blocked"]), case.is_blocked)
                    self.assertEqual(counts_in_plan(site, first, plan), counts_in_cluster(site, first, state))

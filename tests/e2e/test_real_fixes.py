"""Each fix that has commands is run, by a shell and the real kubectl, on a real control plane."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from fix_cases import CASES, pod, reports_with_pending_pods, text_of
from support import TestCase, needs

from full_cluster import FullCluster
from kube import Client, location, program, wait_for
from settled import condition, is_active

OWNERS = [f"/apis/apps/v1/{kind}" for kind in ("deployments", "statefulsets", "daemonsets", "replicasets")]
OWNERS += ["/apis/batch/v1/jobs", "/apis/apps/v1/controllerrevisions"]
OTHERS = [f"/api/v1/{kind}" for kind in ("pods", "persistentvolumeclaims", "persistentvolumes", "nodes")]
OTHERS += ["/api/v1/limitranges", "/api/v1/resourcequotas", "/apis/storage.k8s.io/v1/storageclasses"]
OTHERS += ["/apis/scheduling.k8s.io/v1/priorityclasses"]


@needs("etcd", "openssl", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
class RealFixes(TestCase):
    def setUp(self):
        self.cluster = self.enterContext(FullCluster(node_lifecycle=False))
        self.api = self.enterContext(contextlib.closing(Client(self.cluster.port)))

    def pods(self):
        self.cluster.check_running()
        return list(filter(is_active, self.api.call("GET", "/api/v1/pods")["items"]))

    def remove_all(self, collection):
        """Returns whether there was anything."""
        group, _, kind = collection.rpartition("/")
        found = [item["metadata"] for item in self.api.call("GET", collection)["items"]]
        found = [meta for meta in found if not meta["name"].startswith("system-")]
        for meta in found:
            scope = f"/namespaces/{meta['namespace']}" if "namespace" in meta else ""
            options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
            self.api.send("DELETE", f"{group}{scope}/{kind}/{meta['name']}", options).read()
        return bool(found)

    def scheduler_sees(self, nodes):
        probe = pod("probe", nodeSelector={"no": "such-node"})
        self.api.create(probe)
        verdict = wait_for("a verdict", lambda: condition(self.api.call("GET", location(probe)), "PodScheduled"))
        self.api.remove(probe)
        return verdict["message"].startswith(f"0/{nodes} ")

    def set_up_case(self, text, summary):
        """Nodes go first, so that no pod is judged against only some of them."""
        wait_for("an empty cluster", lambda: not sum(map(self.remove_all, OWNERS + OTHERS)))
        documents = text.split("\n---\n")
        ground = [d for d in documents if not re.search(r'kind"?: "?(Pod|Job|Deployment|\w+Set)\b', d)]
        self.cluster.kubectl("apply", "--validate=false", "-f", "-", stdin="---\n" + "\n---\n".join(ground))
        wait_for("the scheduler to see the nodes", lambda: self.scheduler_sees(summary["nodes"]))
        wait_for("quotas to be counted", self.quotas_are_counted)
        rest = "---\n" + "\n---\n".join(d for d in documents if d not in ground)
        self.cluster.kubectl("apply", "--validate=false", "-f", "-", stdin=rest)

        def stands_as_planned():
            pods = self.pods()
            running = sum(p["status"]["phase"] == "Running" for p in pods)
            refused = sum(condition(p, "PodScheduled").get("status") == "False" for p in pods)
            return (running, refused, len(pods)) == (summary["scheduled"], summary["pending"], running + refused)

        wait_for("the pods to stand as berth plans", stands_as_planned)

    def nothing_terminates(self):
        return all(map(is_active, self.api.call("GET", "/api/v1/pods")["items"]))

    def quotas_are_counted(self):
        return all("used" in quota["status"] for quota in self.api.call("GET", "/api/v1/resourcequotas")["items"])

    def run_in_shell(self, command):
        path = f"{Path(program('kubectl')).parent}:{os.environ['PATH']}"
        env = {"PATH": path, "KUBECONFIG": str(self.cluster.kubeconfig), "HOME": str(self.cluster.dir)}
        run = subprocess.run(["sh", "-c", command], env=env, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, 0, f"{command}\n{run.stderr}")

    def check(self, fix, name):
        """name is that of the pod that waits, and begins with that of its workload."""
        pods = self.pods()
        apps = {p["metadata"]["labels"]["app"] for p in pods}
        app = max((app for app in apps if name.startswith(app)), key=len)

        def bound():
            own = [p for p in self.pods() if p["metadata"]["labels"]["app"] == app]
            return {p["metadata"]["uid"] for p in own if "nodeName" in p["spec"]}

        before = bound()
        for command in fix["commands"]:
            self.run_in_shell(command)
            wait_for("deleted pods to go", self.nothing_terminates)
        wait_for(f"a new pod of {app} to be bound", lambda: bound() - before)
        wait_for(f"{fix['placed']} pods of {app} to be bound", lambda: len(bound()) >= fix["placed"])

    def test_every_command(self):
        checked = 0
        for case in [*reports_with_pending_pods(), *CASES]:
            text = text_of(case)
            answer = self.answer("why", "-f", "-", stdin=text.encode())
            summary = self.answer("plan", "-f", "-", stdin=text.encode())["summary"]
            name = (answer["pod"] or answer["workloads"][0]["workload"]).split("/")[-1]
            for fix in answer["fixes"]:
                if fix["commands"]:
                    with self.subTest(case=case, fix=fix["summary"]):
                        self.set_up_case(text, summary)
                        self.check(fix, name)
                        checked += 1
        self.assertGreater(checked, 30)

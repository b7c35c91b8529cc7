"""berth reads what the real helm and kubectl print."""

import contextlib
import json
import subprocess

from support import DATA, EXAMPLE, TestCase, berth, needs, needs_control_plane

from check_decisions import same_message
from kube import Client, ControlPlane, program, wait_for
from recorder import refusal

NODES = EXAMPLE / "nodes.yaml"


@needs("helm")
class Helm(TestCase):
    def render(self, *settings):
        home = self.folder()
        argv = [program("helm"), "template", "mq", DATA / "chart", *(f"--set={setting}" for setting in settings)]
        return subprocess.run(argv, env={"HOME": str(home)}, stdout=subprocess.PIPE, check=True).stdout

    def test_a_chart_that_does_not_fit(self):
        plan = self.answer("plan", "-f", NODES, "-f", "-", "-n", "mail", stdin=self.render(), status=1)
        self.assertEqual([(w["workload"], w["ready"]) for w in plan["workloads"]], [("mail/Deployment/mq", 2)])
        self.assertIn("2 Insufficient cpu, 3 node(s) had untolerated taint(s)", plan["pods"][-1]["message"])

    def test_a_value_that_makes_it_fit(self):
        chart = self.render("tolerations[0].key=nvidia.com/gpu", "tolerations[0].operator=Exists")
        plan = self.answer("plan", "-f", NODES, "-f", "-", stdin=chart, status=0)
        self.assertIn("gpu-1", [pod["node"] for pod in plan["pods"]])

    def test_a_misspelt_value(self):
        chart = self.render("tolerations[0].key=gpu", "tolerations[0].effect=NoShedule")
        self.assert_refused(berth("plan", "-f", NODES, "-f", "-", stdin=chart), "NoShedule", "NoSchedule")


def run_example(plane):
    """Runs the example with no kubelet, until its last replica is Pending. Returns kube-scheduler's message."""
    plane.kubectl("apply", "-f", EXAMPLE)
    plane.spawn("scheduler", [program("kube-scheduler"), f"--config={plane.scheduler_config({})}", "--secure-port=0"])
    flags = [
        f"--kubeconfig={plane.kubeconfig}",
        "--controllers=statefulset-controller",
        "--leader-elect=false",
        "--secure-port=0",
    ]
    plane.spawn("controllers", [program("kube-controller-manager"), *flags])
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}

    def stand_in_for_kubelets():
        plane.check_running()
        for pod in api.call("GET", "/api/v1/pods")["items"]:
            if verdict := refusal(pod["status"]):
                return verdict["message"]
            if "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                api.call("PATCH", f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}/status", ready)
        return None

    with contextlib.closing(Client(plane.port)) as api:
        return wait_for("a Pending replica", stand_in_for_kubelets)


@needs_control_plane
@needs("kubectl", "kube-controller-manager")
class Kubectl(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plane = cls.enterClassContext(ControlPlane())
        cls.message = run_example(cls.plane)

    def assert_last_replica_is_pending(self, plan):
        self.assertEqual((plan["summary"]["scheduled"], plan["summary"]["pending"]), (2, 1))
        self.assertEqual(plan["pods"][-1]["pod"], "default/zk-2")
        self.assertTrue(same_message(plan["pods"][-1]["message"], self.message), self.message)
        self.assertEqual(plan["removed"], [])

    def test_the_example_ends_as_on_a_real_cluster(self):
        self.assert_last_replica_is_pending(self.answer("plan", "-f", EXAMPLE, status=1))

    def test_dumps(self):
        for kinds in ["nodes,pods", "nodes,all", "nodes,all,controllerrevisions,namespaces,priorityclasses,events"]:
            for output in [["-oyaml"], ["-ojson"], ["-oyaml", "--show-managed-fields"]]:
                with self.subTest(kinds=kinds, output=output):
                    plan = self.answer("plan", "-f", "-", stdin=self.plane.kubectl("get", kinds, "-A", *output))
                    self.assert_last_replica_is_pending(plan)
                    self.assertEqual(len(plan["pods"]), 1)

    def test_typed_lists_whose_items_name_no_kind(self):
        lists = "".join(self.plane.kubectl("get", "--raw", f"/api/v1/{kind}") for kind in ["nodes", "pods"])
        self.assert_last_replica_is_pending(self.answer("plan", "-f", "-", stdin=lists))

    def test_applying_the_same_manifest_over_a_dump_changes_nothing(self):
        dump = self.plane.kubectl("get", "nodes,all,controllerrevisions", "-A", "-oyaml")
        plan = self.answer("plan", "-f", "-", "-f", EXAMPLE / "zookeeper.yaml", stdin=dump)
        self.assert_last_replica_is_pending(plan)
        self.assertEqual(len(plan["pods"]), 1)

    def test_kubectl_reads_the_yaml_that_berth_writes(self):
        written = berth("validate", "-f", EXAMPLE, "-o", "yaml").stdout
        wrapped = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: answer}\n" + written
        read = json.loads(self.plane.kubectl("label", "--local", "-f", "-", "a=b", "-ojson", stdin=wrapped))
        self.assertEqual(read["objects"], self.answer("validate", "-f", EXAMPLE)["objects"])

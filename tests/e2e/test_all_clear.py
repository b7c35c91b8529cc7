"""No false all-clear: what is lost, or what berth cannot see, is said."""

from audit_objects import job, node, pod, template, workload
from support import TestCase, berth

from kube import as_list, make

STORED = {"namespace": "default", "uid": "1"}


class AllClear(TestCase):
    def notes(self, objects, *args, status):
        answer = self.answer(*args, "-f", "-", stdin=as_list([node("n1"), *objects]), status=status)
        return [(note["subject"], note["message"], note["badNews"]) for note in answer["notes"]]

    def test_why_tells_of_a_pod_that_its_node_refuses(self):
        [(_, message, is_bad)] = self.notes([pod("big", cpu="9", nodeName="n1")], "why", status=1)
        self.assertRegex(message, r"default/big is removed and not replaced \(NodeAdmission: OutOfcpu")
        self.assertTrue(is_bad)

    def test_why_on_a_workload_tells_of_its_own_losses_only(self):
        objects = [job("once", backoff_limit=0, cpu="9", nodeName="n1"), workload("web")]
        [(subject, message, _)] = self.notes(objects, "why", "job/once", status=1)
        self.assertEqual(subject, "default/Job/once")
        self.assertIn("OutOfcpu", message)
        self.assertEqual(self.notes(objects, "why", "deploy/web", status=0), [])

    def test_a_toleration_from_a_newer_cluster(self):
        tainted = node("n1")
        tainted["spec"] = {"taints": [{"key": "sla", "value": "950", "effect": "NoSchedule"}]}
        newer = pod("p", STORED, tolerations=[{"key": "sla", "operator": "Gt", "value": "950"}])
        run = berth("plan", "-f", "-", stdin=as_list([tainted, newer]))
        self.assertEqual(run.returncode, 1)
        self.assertRegex(run.stderr, r"spec.tolerations\[0\].operator: is newer than Kubernetes 1.34")

    def test_a_quota_whose_pods_the_dump_lacks(self):
        for used, pods, is_noted in [
            ({"requests.cpu": "100m"}, [], True),
            ({"requests.cpu": "0", "pods": "0"}, [], False),
            ({"requests.cpu": "100m", "pods": "1"}, [pod("a", STORED)], False),
            ({"pods": "2"}, [pod("a", STORED)], True),
        ]:
            with self.subTest(used=used):
                quota = make("v1", "ResourceQuota", "q", STORED, spec={"hard": {"pods": "9"}}, status={"used": used})
                subjects = [note[0] for note in self.notes([quota, *pods, workload("web")], "plan", status=0)]
                self.assertEqual(subjects, ["default/ResourceQuota/q"] if is_noted else [])

    def test_a_custom_resource_that_makes_or_scales_pods(self):
        for kind, spec, warning in [
            ("Rollout", {"replicas": 50, "template": template("web")}, "Rollout w.*no pod is made"),
            ("Cluster", {"groups": [{"template": template("web")}]}, "Cluster w.*no pod is made"),
            ("ScaledObject", {"scaleTargetRef": {"name": "web"}}, "ScaledObject w.*does not run autoscalers"),
            ("Certificate", {"names": ["a"], "containers": "none"}, r"\A\Z"),
        ]:
            with self.subTest(kind):
                run = berth(
                    "plan", "-f", "-", stdin=as_list([node("n1"), make("example.com/v1", kind, "w", spec=spec)])
                )
                self.assertEqual(run.returncode, 0)
                self.assertRegex(run.stderr, warning)

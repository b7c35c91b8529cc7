"""The fixes that `berth why` finds. test_real_fixes.py runs their commands on a real cluster."""

import json

from fix_cases import CASES, node, owned_by, pod, reports_with_pending_pods, text_of, web, workload
from support import TestCase, berth

HOSTS = "the anti-affinity over kubernetes.io/hostname"

# The start of each fix's summary, in order.
EXPECTED = {
    "cordon": ["Uncordon n1"],
    "pressure": ["Clear the condition DiskPressure on n1"],
    "bare-pod-taint": [
        "Let pod web tolerate the taint team=a:NoSchedule",
        "Remove the taint team=a:NoSchedule from n1",
    ],
    "taint-and-label": [
        "Let Deployment web tolerate the taint storage=ssd:NoSchedule, and label n1 with storage=ssd",
        "Remove the taint storage=ssd:NoSchedule from n1, and label n1 with storage=ssd",
        "Let Deployment web tolerate the taint storage=ssd:NoSchedule, and drop the nodeSelector storage=ssd",
        "Remove the taint storage=ssd:NoSchedule from n1, and drop the nodeSelector storage=ssd",
    ],
    "node-affinity": ["Make the required node affinity preferred", "Label n1 with gen=4, and remove the label spot"],
    "architecture": ["Drop the nodeSelector kubernetes.io/arch=arm64"],
    "pod-affinity": ["Make the required pod affinity preferred"],
    "others-anti-affinity": ["Add 1 node like n1", f"Make {HOSTS} preferred in Deployment default/cache"],
    "one-on-each-node": ["Add 7 nodes like n1", f"Make {HOSTS} preferred in Deployment web, and roll it out with"],
    "many-replicas": ["Add 5 nodes like n1", "Lower the cpu request of container main in Deployment web to 190m,"],
    "host-port": ["Drop the host port 8080", "Add 1 node like n1"],
    "gate": ["Remove the scheduling gate example.com/wait from pod web"],
    "gate-and-taint": [
        "Remove the scheduling gate example.com/wait from pod web, and let pod web tolerate",
        "Remove the scheduling gate example.com/wait from pod web, and remove the taint",
    ],
    "bare-pod-too-large": ["Lower the cpu request of container main in pod web to 2700m", "Give n1 6234m"],
    "sidecar": ["Lower the cpu request of container main in Deployment web to 3500m", "Give n1 4500m"],
    "devices": ["Lower the nvidia.com/gpu request of container main in Deployment web to 2", "Give n1 4 "],
    "priority": ["Add 1 node like n1", "Give Deployment web the priority class high", "Delete pod default/batch"],
    "quota": ["Raise requests.cpu in quota team to 2"],
    "default-class": ["Make fast the default StorageClass"],
    "missing-class": ["Create the StorageClass fsat"],
    "missing-claim": ["Create the claim data, and create a default StorageClass"],
    "rollout-anti-affinity": ["Allow maxUnavailable 1 in the rollout of Deployment web", "Add 1 node"],
    "init-container-request": ["Lower the cpu request of init container migrate in Deployment api to 500m", "Add 2"],
    "limits-only": ["Add 1 node", "Lower the memory request of container pool in Deployment pool to 2Gi"],
    "limit-range-default": [
        "Add 1 node",
        "Lower the cpu request of container web and container proxy in Deployment web to 330m,",
    ],
    "max-pods": ["Raise maxPods on worker-1 to 6", "Add 1 node"],
    "toleration-wrong-value": ["Have gpu-1 advertise 1 nvidia.com/gpu", "Drop the request for nvidia.com/gpu"],
    "spread-tainted-node": [
        "Set nodeTaintsPolicy: Honor",
        "Raise maxSkew over kubernetes.io/hostname to 3",
        "Let Deployment web tolerate",
        "Make the spread over kubernetes.io/hostname ScheduleAnyway",
        "Remove the taint",
    ],
}


def documents(*objects):
    return "\n---\n".join(map(json.dumps, objects)).encode()


class Fixes(TestCase):
    def fixes(self, case, *name):
        return self.answer("why", *name, "-f", "-", stdin=text_of(case).encode(), status=1)["fixes"]

    def fix(self, case, start, *name):
        return next(fix for fix in self.fixes(case, *name) if fix["summary"].startswith(start))

    def test_each_kind_of_fix(self):
        for case, expected in EXPECTED.items():
            with self.subTest(case):
                found = [fix["summary"] for fix in self.fixes(case)]
                self.assertEqual(len(found), len(expected), found)
                self.assertEqual([text[: len(start)] for text, start in zip(found, expected, strict=True)], expected)

    def test_every_report_has_a_fix_and_plan_agrees_with_each(self):
        for case in [*reports_with_pending_pods(), *CASES]:
            fixes = self.fixes(case)
            with self.subTest(case):
                self.assertTrue(fixes[0]["complete"])
            for fix in fixes:
                with self.subTest(case=case, fix=fix["summary"]):
                    self.assertNotEqual(bool(fix["commands"]), bool(fix["steps"]))
                    if fix["preview"] and fix["complete"]:
                        steps = [word for step in fix["preview"] for word in ("--do", step)]
                        plan = self.answer("plan", "-f", "-", *steps, stdin=text_of(case).encode())
                        self.assertEqual(plan["summary"]["pending"], 0)

    def test_an_ordered_set_needs_its_pending_pod_deleted(self):
        fix = self.fix("ordered-set", "Lower the cpu request of container main in StatefulSet web to 2")
        self.assertEqual(fix["commands"][1:], ["kubectl delete pod web-0 -n default"])

    def test_what_is_immutable_gets_manifest_lines(self):
        for case, start, words, lines in [
            ("job", "Lower", "A Job's template cannot be changed", 'cpu: "4"'),
            ("bare-pod-too-large", "Lower", "delete the pod and create it again", "cpu: 2700m"),
            ("absent-owner", "Drop", "ReplicaSet web-1, which is not in the input", "disk: null"),
        ]:
            with self.subTest(case):
                fix = self.fix(case, start)
                self.assertEqual((fix["commands"], fix["preview"]), ([], []))
                self.assertIn(words, fix["steps"][0])
                self.assertIn(lines, fix["manifest"])

    def test_side_effects(self):
        self.assertEqual(self.fix("priority", "Give")["effects"]["lost"], ["default/batch"])
        self.assertEqual(self.fix("movable", "Move", "web")["effects"]["evicted"], ["default/batch"])
        effects = self.fix("rollout-anti-affinity", "Allow")["effects"]
        self.assertEqual((effects["restarted"], effects["lowestReady"]), (3, 2))
        cluster = documents(node("n1", unschedulable=True), pod("a"), pod("b"))
        (fix,) = self.answer("why", "a", "-f", "-", stdin=cluster)["fixes"]
        self.assertEqual((fix["node"], fix["effects"]["alsoPlaced"]), ("n1", ["default/b"]))

    def test_a_fix_that_places_only_some_says_so(self):
        cluster = documents(node("n1", unschedulable=True), web(3, "3"))
        fix = self.answer("why", "-f", "-", stdin=cluster)["fixes"][0]
        self.assertEqual((fix["summary"], fix["complete"], fix["placed"], fix["desired"]), ("Uncordon n1", False, 1, 3))
        self.assertIn("only 1 of 3 are placed", berth("why", "-f", "-", stdin=cluster).stdout)

    def test_hints_name_the_likely_mistake(self):
        self.assertIn("DaemonSet default/gpu-plugin", self.fixes("toleration-wrong-value")[0]["steps"][0])
        self.assertIn("fast exists", self.fixes("missing-class")[0]["caveats"][0])

    def test_nothing_is_tried_for_a_pod_that_fits(self):
        answer = self.answer("why", "a", "-f", "-", stdin=documents(node("n1"), pod("a")), status=0)
        self.assertEqual((answer["fixes"], answer["fixSearch"]["trials"]), ([], 0))

    def test_a_pod_that_only_has_to_wait_needs_no_fix(self):
        leaving = pod("old", "4", nodeName="n1")
        leaving["metadata"]["deletionTimestamp"] = "2020-01-01T00:00:00Z"
        answer = self.answer("why", "a", "-f", "-", stdin=documents(node("n1"), leaving, pod("a")), status=1)
        self.assertEqual((answer["fixes"], answer["fixSearch"]["resolvesItself"]), ([], True))

    def test_a_pod_that_its_controller_removes_gets_no_search(self):
        surplus = owned_by("ReplicaSet", "web", pod("web", "5"))
        owner = workload("ReplicaSet", "web", replicas=0)
        owner["metadata"]["uid"] = surplus["metadata"]["ownerReferences"][0]["uid"]
        text = berth("why", "pod/web", "-f", "-", stdin=documents(node("n1"), owner, surplus)).stdout
        self.assertIn("its controller removes this pod", text)

    def test_without_controllers_only_nodes_and_pods_can_change(self):
        cluster = documents(node("n1", taints=[("team", "a")]), pod("a", "5"), web())
        fixes = self.answer("why", "a", "--scheduler-only", "-f", "-", stdin=cluster)["fixes"]
        self.assertRegex(fixes[0]["summary"], "^Let pod a tolerate .* and lower the cpu request .* to 4$")

    def test_no_command_names_a_pod_that_berth_made_up(self):
        batch = workload("Deployment", "batch", cpu="3")
        steps = ["--do", "add nodes --like n1", "--do", "label node n1-new-1 disk-"]
        cluster = documents(node("n1", {"disk": "ssd"}), batch, web(0, "2", nodeSelector={"disk": "ssd"}))
        fixes = self.answer("why", "-f", "-", *steps, "--do", "scale deploy web --replicas 1", stdin=cluster)["fixes"]
        self.assertNotEqual(fixes, [])
        self.assertNotIn("batch-", json.dumps([fix["commands"] for fix in fixes]))

    def test_a_long_search_is_cut_short_and_says_so(self):
        cluster = documents(node("n1"), *(pod(f"p{i}", f"{5000 + i}m") for i in range(300)))
        pods = self.answer("why", "-f", "-", stdin=cluster)["pods"]
        self.assertNotEqual(pods[0]["fixes"], [])
        self.assertEqual((pods[-1]["fixes"], pods[-1]["fixSearch"]["cutShort"]), ([], True))

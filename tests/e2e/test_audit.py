"""The scenarios of `berth audit`, and its flags and reports."""

import random
import re
import shlex

from audit_objects import HOST, ZONE, AuditCase, apart, as_input, budget, job, node, pod, spread, tolerates, workload
from support import ROOT, berth

from kube import make

NODES = [node("n1", "a"), node("n2", "a"), node("n3", "b"), node("n4", "b")]
HEALTHY = [
    *NODES,
    workload("web", 4, topologySpreadConstraints=spread("web", ZONE) + spread("web", HOST)),
    budget("web", "web", maxUnavailable=1),
    workload("agent", kind="DaemonSet"),
    job("batch"),
    pod("static", {"annotations": {"kubernetes.io/config.mirror": "x"}}, nodeName="n1"),
]
IGNORE = "berth/audit-ignore"


def rolling(surge, unavailable):
    return {"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}


def prefers(key, value):
    preference = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    wishes = [{"weight": 100, "preference": preference}]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}


def priority_class(name, value):
    return make("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


def quota(pods):
    return make("v1", "ResourceQuota", "pods", spec={"hard": {"pods": str(pods)}})


class Scenarios(AuditCase):
    def expect(self, objects, expected):
        """`expected` maps every id to its severity and to words that the finding has."""
        found = self.findings(objects)
        self.assertEqual(sorted(found), sorted(expected))
        for id, (severity, words) in expected.items():
            with self.subTest(id):
                self.assertEqual(found[id]["severity"], severity)
                self.assertIn(words, f"{found[id]['message']}: {found[id]['cause']}")
                if found[id]["do"]:
                    self.assert_plan_shows(objects, found[id])
        return found

    def assert_plan_shows(self, objects, finding, step=None):
        """A fresh plan has undone nothing, so this also holds the audit's many undos to account."""
        plan = self.answer("plan", "-f", "-", "--do", step or finding["do"], stdin=as_input(objects))
        (done,) = plan["steps"]
        if finding["rule"] == "drain-hangs":
            self.assertNotEqual(plan["blocked"], [])
            if not step:
                self.assertIn(finding["cause"], [blockage["reason"] for blockage in plan["blocked"]])
            return
        if finding["rule"] == "never-settles":
            self.assertIn(finding["subject"], [note["subject"] for note in plan["notes"] if note["badNews"]])
            return
        (change,) = (row for row in done["workloads"] if row["workload"] == finding["subject"])
        left = re.search(r"leaves (\d+) of (\d+) pods Ready(?: and (\d+) Pending)?", finding["message"])
        if left and not step:
            self.assertEqual([change[key] for key in ("ready", "desired", "pending")], [*map(int, left.groups("0"))])
        elif left:
            self.assertTrue(change["ready"] < change["readyBefore"] or change["pending"] > 0 or change["reason"])
        else:
            self.assertEqual(change["lowestReady"], 0)

    def test_a_sound_cluster_has_no_finding(self):
        audit = self.audit(HEALTHY, status=0)
        self.assertEqual(audit["findings"], [])
        counts = {"scenarios": 12, "nodeLosses": 4, "zoneLosses": 2, "drains": 4, "rollouts": 2}
        self.assertEqual({key: audit["summary"][key] for key in counts}, counts)

    def test_outages(self):
        objects = [
            *NODES,
            workload("solo", 1),
            workload("huddle", affinity=prefers(HOST, "n2")),
            workload("local", affinity=prefers(ZONE, "b")),
        ]
        found = self.expect(
            objects,
            {
                "single-replica:Deployment/solo": ("info", "it has one replica"),
                "all-on-one-node:Deployment/huddle": ("warning", "losing node n2 takes it down"),
                "all-in-one-zone:Deployment/local": ("warning", "all 2 of its Ready pods"),
            },
        )
        huddle = found["all-on-one-node:Deployment/huddle"]
        self.assertEqual((huddle["nodes"], huddle["zones"], len(huddle["steps"])), (["n2"], ["a"], 3))

    def test_no_room_for_a_replacement_is_one_finding(self):
        objects = [*NODES, workload("web", 4, settings=rolling(0, 1), affinity=apart("web"))]
        found = self.expect(objects, {"no-spare-node:Deployment/web": ("warning", "on n2 and 2 more")})
        self.assertEqual(found["no-spare-node:Deployment/web"]["nodes"], ["n1", "n2", "n3", "n4"])

    def test_no_room_outside_a_zone(self):
        objects = [*NODES, workload("web", nodeSelector={ZONE: "a"})]
        self.expect(objects, {"no-spare-zone:Deployment/web": ("error", "losing zone a leaves 0 of 2")})

    def test_the_gravest_scenario_comes_first(self):
        objects = [*NODES, workload("db", 2, "StatefulSet", nodeSelector={ZONE: "b"}, affinity=prefers(ZONE, "b"))]
        found = self.expect(objects, {"not-replaced:StatefulSet/db": ("error", "losing zone b leaves 0 of 2")})
        self.assertEqual(found["not-replaced:StatefulSet/db"]["do"], f"fail nodes -l {ZONE}=b")

    def test_pods_that_nothing_replaces(self):
        by_zone = {name: spread(name, ZONE) for name in ("db", "stays")}
        objects = [
            *NODES,
            workload("db", 4, "StatefulSet", topologySpreadConstraints=by_zone["db"]),
            workload("stays", 4, topologySpreadConstraints=by_zone["stays"], tolerations=[{"operator": "Exists"}]),
            pod("bare"),
            job("once", backoff_limit=0),
        ]
        self.expect(
            objects,
            {
                "not-replaced:StatefulSet/db": ("info", "stays Terminating"),
                "not-replaced:Deployment/stays": ("warning", "never evicted"),
                "dead-node-toleration:Deployment/stays": ("warning", "for ever"),
                "pod-lost:Pod/bare": ("warning", "no controller"),
                "pod-lost:Job/once": ("warning", "backoffLimit"),
            },
        )

    def test_a_drain_hangs_when_the_first_replacement_finds_no_room(self):
        objects = [node("n1"), node("n2"), workload("web", 4, settings=rolling(0, 1), cpu="2")]
        self.expect(
            [*objects, budget("guard", "web", maxUnavailable=1)],
            {"drain-hangs:Deployment/web": ("error", "guard"), "no-spare-node:Deployment/web": ("warning", "cpu")},
        )

    def test_rollouts(self):
        def app(name, replicas, settings, **spec):
            return workload(name, replicas, settings=settings, topologySpreadConstraints=spread(name, ZONE), **spec)

        objects = [
            *NODES,
            app("stuck", 4, rolling(1, 0), affinity=apart("stuck")),
            app("recreate", 2, {"strategy": {"type": "Recreate"}}),
            app("hasty", 2, rolling(0, "100%")),
            workload("manual", kind="DaemonSet", settings={"updateStrategy": {"type": "OnDelete"}}),
        ]
        self.expect(
            objects,
            {
                "rollout-stuck:Deployment/stuck": ("error", "anti-affinity"),
                "no-spare-node:Deployment/stuck": ("warning", "3 of 4"),
                "rollout-outage:Deployment/recreate": ("warning", "Recreate"),
                "rollout-outage:Deployment/hasty": ("warning", "maxUnavailable is 100%"),
            },
        )

    def test_quota_leaves_no_room_for_a_surge(self):
        found = self.findings([*NODES, quota(2), workload("web")])
        self.assertIn("exceeded quota", found["rollout-stuck:Deployment/web"]["cause"])

    def test_a_bystander_is_preempted(self):
        objects = [
            node("n1"),
            node("n2", labels={"low": "yes"}),
            priority_class("high", 1000),
            workload("vip", 1, settings=rolling(0, 1), cpu="3", priorityClassName="high", affinity=prefers(HOST, "n1")),
            workload("low", 1, settings=rolling(0, 1), cpu="3", nodeSelector={"low": "yes"}),
        ]
        finding = self.findings(objects)["preempted:Deployment/low"]
        self.assertEqual((finding["severity"], finding["nodes"]), ("error", ["n1"]))
        self.assert_plan_shows(objects, finding)

    def test_a_pinned_workload_loops_on_its_lost_node(self):
        brief = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
        objects = [*NODES, workload("pinned", nodeName="n1", tolerations=[brief | {"tolerationSeconds": 0}])]
        self.assert_plan_shows(objects, self.findings(objects)["never-settles:Deployment/pinned"])

    def test_no_scenario_is_blamed_for_what_was_broken(self):
        objects = [
            *NODES,
            workload("crowd", 6, affinity=apart("crowd")),
            workload("refused", priorityClassName="absent"),
            pod("gated", schedulingGates=[{"name": "wait"}]),
        ]
        self.expect(
            objects,
            {
                "pending-now:Deployment/crowd": ("error", "2 pods fit no node"),
                "broken-now:Deployment/refused": ("error", "absent"),
            },
        )

    def test_the_only_zone_is_a_note(self):
        audit = self.audit([node("n1", "a"), node("n2", "a"), workload("web")], status=0)
        self.assertEqual(audit["summary"]["zoneLosses"], 0)
        self.assertIn("all nodes are in zone a", audit["notes"][0]["message"])

    def test_every_step_shows_its_finding_in_a_random_cluster(self):
        rng = random.Random(1)
        objects = [node(f"n{i}", "abc"[i % 3], cpu=str(rng.randint(3, 5))) for i in range(5)]
        for i in range(7):
            name, kind = f"app{i}", rng.choice(["Deployment", "Deployment", "StatefulSet"])
            rule = {"affinity": apart(name, rng.choice([HOST, ZONE]))} if rng.random() < 0.4 else {}
            objects.append(workload(name, rng.randint(1, 3), kind, cpu=rng.choice(["500m", "1", "2"]), **rule))
            if rng.random() < 0.4:
                objects.append(budget(name, name, minAvailable=rng.randint(1, 2)))
        findings = [finding for finding in self.findings(objects).values() if finding["do"]]
        self.assertGreater(len(findings), 5)
        for finding in findings:
            with self.subTest(finding["id"]):
                self.assert_plan_shows(objects, finding)
                self.assert_plan_shows(objects, finding, finding["steps"][-1])


class Gate(AuditCase):
    OBJECTS = (
        *NODES,
        workload("solo", 1),
        workload("other", 1, metadata={"namespace": "dev"}),
        workload("typo", 4, tolerations=tolerates("unreachable")),
    )
    SOLO = "single-replica:default/Deployment/solo"
    OTHER = "single-replica:dev/Deployment/other"
    TYPO = "toleration-typo:default/Deployment/typo:unreachable"

    def ignored(self, objects, *flags):
        return sorted(finding["id"] for finding in self.audit(objects, *flags)["ignored"])

    def text(self, *flags):
        return berth("audit", "-f", "-", *flags, stdin=as_input(list(self.OBJECTS)))

    def test_ids_depend_on_neither_seed_nor_order(self):
        for seed, objects in enumerate([self.OBJECTS, self.OBJECTS[::-1]]):
            audit = self.audit(list(objects), "--seed", str(seed), status=1)
            self.assertEqual([finding["id"] for finding in audit["findings"]], [self.TYPO, self.SOLO, self.OTHER])

    def test_ignore_flag(self):
        for pattern, expected in {
            "single-replica": [self.SOLO, self.OTHER],
            self.TYPO: [self.TYPO],
            "toleration-typo:default/Deployment/typo": [self.TYPO],
            "*:dev/*": [self.OTHER],
            "single-replica:default/Deployment/sol": [],
        }.items():
            self.assertEqual(self.ignored(list(self.OBJECTS), "--ignore", pattern), expected)
        self.audit(list(self.OBJECTS), "--ignore", "single-replica,toleration-typo", status=0)

    def test_ignore_annotation(self):
        objects = [
            *NODES,
            node("n5", "b", taints=["CriticalAddonOnly"], annotations={IGNORE: "taint-typo"}),
            workload("solo", 1, metadata={"annotations": {IGNORE: "pod-lost, single-replica"}}),
            workload("other", 1, metadata={"namespace": "dev"}),
            make("v1", "Namespace", "dev", {"annotations": {IGNORE: "*"}}),
            pod("bare", {"annotations": {IGNORE: "pod-lost"}}),
            pod("slip", {"annotations": {IGNORE: "pod-lots"}}),
        ]
        audit = self.audit(objects)
        self.assertEqual([finding["id"] for finding in audit["findings"]], ["pod-lost:default/Pod/slip"])
        self.assertEqual(audit["summary"]["ignored"], 4)
        self.assertIn("did you mean pod-lost?", audit["notes"][0]["message"])

    def test_fail_on(self):
        for severity, status in {"info": 1, "warning": 1, "error": 0, "never": 0}.items():
            self.assertEqual(len(self.audit(list(self.OBJECTS), "--fail-on", severity, status=status)["findings"]), 3)

    def test_bad_flags(self):
        self.assert_refused(self.text("--ignore", "single-replicas:x"), "did you mean single-replica")
        self.assert_refused(self.text("--ignore", "nonsense"), '"nonsense"', "drain-hangs")
        self.assert_refused(self.text("--fail-on", "fatal"), '"fatal"')

    def test_the_table_has_a_command_that_runs(self):
        table = self.text().stdout
        self.assertIn(f"Id: {self.TYPO}", table)
        self.assertIn("Tried 13 scenarios", table)
        self.assertIn("3 findings: 0 errors, 1 warning and 2 info", table)
        words = shlex.split(re.search("See: berth (.*)", table)[1])
        self.assertIn("solo", berth(*words, stdin=as_input(list(self.OBJECTS))).stdout)

    def test_wide_and_yaml_list_what_is_ignored(self):
        self.assertNotIn(self.SOLO, self.text("--ignore", "single-replica").stdout)
        for output in ("wide", "yaml"):
            self.assertIn(self.SOLO, self.text("--ignore", "single-replica", "-o", output).stdout)

    def test_the_docs_list_every_rule(self):
        rules = self.text("--ignore", "nonsense").stderr.split("the rules are ")[1].splitlines()[0].split(", ")
        documented = re.findall(
            r"^\| `([a-z]+(?:-[a-z]+)*)` \| (?:error|warning|info)",
            (ROOT / "docs/reference/audit.md").read_text(),
            re.M,
        )
        self.assertEqual(documented, rules)
